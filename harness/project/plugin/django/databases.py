"""Django's test databases, of which each worker has its own: pytest-django adds our suffix to their names."""

import hashlib
import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from ....runtime.confinement.journal import Access, Journal
from ..messages import Migrated, Setup
from . import internals
from .migrated import MigratedCopy, can_be_copied

FOLDER = "databases"
"""In the lasting folder, it has a file for each database that was made, so that the audit can drop it."""
_ENGINES = {"postgresql": "django.db.backends.postgresql", "mysql": "django.db.backends.mysql"}
# PostgreSQL cuts a name off after 63 bytes, and that of a copy has one more.
_LONGEST_NAME = 62


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if isinstance(value, str | int)}


def _shortened(name: str, suffix: str) -> str:
    """A digest stands for what is cut out, since two databases' names may differ only there."""
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    ending = f"_{hashlib.sha256(name.encode()).hexdigest()[:8]}_{suffix}"
    return name.encode()[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending


class DjangoDatabases:
    """A pytest plugin. Each session gets its databases anew, and connections to them count as private."""

    def __init__(
        self, setup: Setup, journal: Journal, migrated: Migrated | None = None, *, makes_copy: bool = False
    ) -> None:
        self._suffix, self._folder, self._journal = setup.database_suffix, Path(setup.lasting, FOLDER), journal
        self.copy = MigratedCopy(setup.copy, migrated)
        self._makes_copy, self._is_installed = makes_copy, False
        self._names: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        if fixturedef.argname != "django_db_setup" or "django.db" not in sys.modules or self._is_installed:
            return
        self._is_installed = True
        internals.wrap_creating(self._create)
        if self._suffix:
            internals.wrap_connecting(self._connect)
            if psycopg := sys.modules.get("psycopg"):
                self._watch_pools(psycopg.Connection)

    def _connect(self, connect: Callable[[Any], Any], connection: Any) -> Any:
        if not internals.has_no_database(connection) and connection.settings_dict["NAME"] not in self._names:
            return connect(connection)
        with self._journal.private_connection():
            return connect(connection)

    def _watch_pools(self, kind: Any) -> None:
        """A pool connects in threads of its own."""
        real = kind.connect.__func__

        def connect(cls: type, *arguments: Any, **options: Any) -> Any:
            if options.get("dbname") not in self._names:
                return real(cls, *arguments, **options)
            with self._journal.private_connection():
                return real(cls, *arguments, **options)

        kind.connect = classmethod(connect)

    def _create(self, create: Callable[..., Any], creation: Any, *arguments: Any, **options: Any) -> Any:
        connection, name = creation.connection, internals.name_for_tests(creation.connection)
        if internals.is_in_memory(connection):
            with self._in_memory(connection):
                return create(creation, *arguments, **options)
        if connection.vendor not in _ENGINES or not self._suffix or self._suffix not in name:
            return create(creation, *arguments, **options)
        name = connection.settings_dict["TEST"]["NAME"] = _shortened(name, self._suffix)
        if options.get("keepdb"):
            self._journal.add(Access.USUAL_DATABASE, name)
        try:
            with self._prepared(connection, name):
                return create(creation, *arguments, **options)
        except BaseException:
            self._journal.add(Access.USUAL_DATABASE, name)
            raise

    def _in_memory(self, connection: Any) -> AbstractContextManager[None]:
        if self._makes_copy and can_be_copied(connection):
            return self.copy.making(connection, str(self._folder.with_name("migrated.sqlite3")))
        return self.copy.using(connection)

    def _prepared(self, connection: Any, name: str) -> AbstractContextManager[None]:
        self._claim(connection, name)
        if not (self._makes_copy and can_be_copied(connection)):
            return self.copy.using(connection)
        self._claim(connection, f"{name}m")
        return self.copy.making(connection, f"{name}m")

    def _claim(self, connection: Any, name: str) -> None:
        """Drop what an earlier session has left, and note how to reach the server."""
        internals.drop(connection, name)
        settings = connection.settings_dict
        note = _plain(settings) | {"ENGINE": _ENGINES[connection.vendor], "OPTIONS": _plain(settings["OPTIONS"])}
        self._names.add(name)
        self._folder.mkdir(parents=True, exist_ok=True)
        if not (file := self._folder / quote(name, safe="")).exists():
            file.write_text(json.dumps(note), "utf-8")
