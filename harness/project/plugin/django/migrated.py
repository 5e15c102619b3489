"""A copy of a test database as its migrations left it, from which later sessions start.

What follows the migrations, such as making the models' permissions, is still done in each session.
"""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import FrameType
from typing import Any
from urllib.parse import quote

from ..messages import Migrated
from . import internals
from .internals import is_in_memory

# What belongs to the database itself, or to the connection that the tests go on using. Django sets the time zone.
_NOT_COPIED = """
    SELECT datacl IS NOT NULL OR datconnlimit <> -1 OR shobj_description(oid, 'pg_database') IS NOT NULL
        OR EXISTS (SELECT FROM pg_db_role_setting WHERE setdatabase = pg_database.oid)
        OR EXISTS (SELECT FROM pg_settings WHERE source = 'session' AND name <> 'TimeZone')
        OR pg_my_temp_schema() <> 0
    FROM pg_database WHERE datname = current_database()
"""
_NOT_COPIED_BY_SQLITE = """
    SELECT EXISTS (SELECT 1 FROM sqlite_temp_master)
        OR EXISTS (SELECT 1 FROM pragma_database_list WHERE name NOT IN ('main', 'temp'))
"""


def _imports(module: Any) -> Iterator[str]:
    """Yield the names of all that it may import."""
    yield module.__name__.rpartition(".")[0]
    for node in ast.walk(ast.parse(Path(module.__file__).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                yield (base := resolve_name("." * node.level + (node.module or ""), module.__package__))
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _declaring_modules(migrations: list[Any]) -> Iterator[str]:
    """Yield the names of those that shape the database without any of their functions being called."""
    apps = import_module("django.apps").apps
    yield from (type(each).__module__ for each in (*migrations, *apps.get_app_configs()))
    yield import_module("django.conf").settings.SETTINGS_MODULE
    # An app without migrations gets its tables straight from its models, and from those that they refer to.
    if set(map(internals.app_label, apps.get_models())) - {each.app_label for each in migrations}:
        yield from (model.__module__ for model in apps.get_models())


def _class_of(thing: Any) -> type:
    """Asked in this way, a lazy object is not woken."""
    kind: type = thing if issubclass(type(thing), type) else type(thing)
    return kind


def can_be_copied(connection: Any) -> bool:
    """With several databases, the migrations of one may write in another."""
    databases = import_module("django.db").connections.settings.values()
    is_known = connection.vendor == "postgresql" or is_in_memory(connection)
    return is_known and sum(not each["TEST"].get("MIRROR") for each in databases) == 1


def _copy(connection: Any, name: str) -> bool:
    """Return False if the migrations have done something that a copy would lack. SQLite's `name` is a file."""
    with connection.cursor() as cursor:
        cursor.execute(_NOT_COPIED_BY_SQLITE if is_in_memory(connection) else _NOT_COPIED)
        if cursor.fetchone()[0]:
            return False
    if is_in_memory(connection):
        with closing(connection.Database.connect(name)) as file:
            connection.connection.backup(file)
    else:
        internals.copy_on_server(connection, name)
    return True


@contextmanager
def _from_template(connection: Any, name: str) -> Iterator[None]:
    settings = connection.settings_dict["TEST"]
    before, settings["TEMPLATE"] = settings.get("TEMPLATE"), name
    try:
        yield
    finally:
        settings["TEMPLATE"] = before


def _fill(connection: Any, name: str) -> None:
    connection.ensure_connection()
    with closing(connection.Database.connect(f"file:{quote(name)}?mode=ro&immutable=1", uri=True)) as file:
        file.backup(connection.connection)


class MigratedCopy:
    """`folder` is the project's. The copy `is_unaffected` by a mutant whose lines the migrations do not run."""

    def __init__(self, folder: str, made: Migrated | None) -> None:
        self._folder, self.made = folder + os.sep, made
        self.is_unaffected = False

    def _files_behind(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the project's files among these modules, and among all that those import."""
        waiting, files = list(names), set()
        while waiting:
            module = sys.modules.get(waiting.pop())
            file = getattr(module, "__file__", None) or ""
            if file.startswith(self._folder) and file.endswith(".py") and file not in files:
                files.add(file)
                waiting += _imports(module)
        return tuple(sorted(file.removeprefix(self._folder) for file in files))

    def _digest(self, files: Iterable[str]) -> str:
        return hashlib.sha256(b"\0".join(Path(self._folder, file).read_bytes() for file in files)).hexdigest()

    def using(self, connection: Any) -> AbstractContextManager[None]:
        """In this block the test database is made from the copy, unless a mutant may change the migrations."""
        copy = self.made
        if not copy or not (self.is_unaffected or self._digest(copy.files) == copy.digest):
            return nullcontext()
        if is_in_memory(connection):
            return internals.before_migrating(connection, lambda: _fill(connection, copy.name))
        return _from_template(connection, copy.name)

    @contextmanager
    def making(self, connection: Any, name: str) -> Iterator[None]:
        """In this block the test database is copied under that name, as soon as it is migrated."""
        tracer, called = sys.gettrace(), set[str]()
        classes: dict[int, type] = {}

        def note_call(frame: FrameType, event: str, argument: object) -> None:
            called.add(module := frame.f_globals.get("__name__", ""))
            # `loaddata` uses a real model, with its defaults, although none of its module's code runs.
            if module in internals.MODEL_USERS and frame.f_code.co_name == "__init__":
                classes.update({id(kind): kind for kind in map(_class_of, frame.f_locals.values())})

        def copy(migrations: list[Any]) -> None:
            sys.settrace(tracer)
            # It fails if something else is still connected, and then each session runs the migrations.
            with suppress(import_module("django.db").Error, connection.Database.Error):
                if _copy(connection, name):
                    modules = [each.__module__ for each in classes.values()]
                    files = self._files_behind([*called, *modules, *_declaring_modules(migrations)])
                    self.made = Migrated(name, files, self._digest(files))

        with internals.after_migrating(copy):
            sys.settrace(note_call)
            try:
                yield
            finally:
                sys.settrace(tracer)
