"""Values kept between audits, in SQLite. Losing one costs only time, so no trouble with the file is an error."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from logging import getLogger
from pathlib import Path
from typing import TypeVar

import msgspec

FILE_NAME = "harness-cache.sqlite"
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (key TEXT, version TEXT, used REAL, value BLOB, PRIMARY KEY (key, version));
"""
_MOST_DAYS, _MOST_VERSIONS, _MOST_BYTES = 30, 8, 512 << 20
_SECONDS_BETWEEN_SAVES = 0.5
_PRUNING = """
DELETE FROM entries WHERE rowid IN (
    SELECT rowid FROM (
        SELECT rowid, used,
            row_number() OVER (PARTITION BY key ORDER BY used DESC) AS newer,
            sum(length(value)) OVER (ORDER BY used DESC, rowid) AS bytes
        FROM entries
    ) WHERE used < ? OR newer > ? OR bytes > ?
)
"""
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")
T = TypeVar("T")
_log = getLogger(__name__)


class Cache:
    """A key may have several versions, as on several branches. With no `folder` it keeps nothing.

    It connects anew each time, since a connection must not cross a fork.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder, self._saved = folder, 0.0
        self._file = folder and folder / FILE_NAME
        self._pending: list[tuple[str, str, float, bytes]] = []
        self.problem: str | None = None

    @property
    def is_on(self) -> bool:
        return self._file is not None

    def _execute(
        self, statement: str, rows: Iterable[tuple[object, ...]], *, writes: bool = True
    ) -> list[tuple[str, bytes]]:
        if not self._file or not (writes or os.path.exists(self._file)):
            return []
        try:
            if not self._file.parent.exists():
                self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
                (self._file.parent / ".gitignore").write_text("*\n")
            with closing(sqlite3.connect(self._file, timeout=30)) as database, database:
                if writes:
                    database.executescript(_SCHEMA)
                elif not database.execute("SELECT name FROM sqlite_master").fetchall():
                    return []
                return [found for row in rows for found in database.execute(statement, row)]
        except (sqlite3.Error, OSError) as error:
            if isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                cause = getattr(error, "strerror", None) or error
                self.problem = f"The cache could not be {'written' if writes else 'read'} at {self._file}: {cause}"
            else:
                _log.info("The cache is damaged (%s), and is made anew", error)
                with suppress(OSError):
                    self._file.unlink()
            return []

    def get_version(self, keys: Iterable[str], version: str, kind: type[T]) -> Iterator[tuple[str, T]]:
        """Yield each key that has this version, with its value."""
        query = "SELECT key, value FROM entries WHERE key = ? AND version = ?"
        for key, packed in self._execute(query, ((key, version) for key in keys), writes=False):
            try:
                value = msgspec.msgpack.decode(zlib.decompress(packed), type=kind)
            except (zlib.error, msgspec.DecodeError, TypeError):
                continue
            yield key, value

    def put(self, key: str, version: str, value: object) -> None:
        """It is kept from the next `save` on."""
        if self._file:
            with suppress(UnicodeEncodeError):
                self._pending.append((key, version, time.time(), zlib.compress(msgspec.msgpack.encode(value), 1)))

    def save(self) -> None:
        if self._pending:
            self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", self._pending)
        self._pending, self._saved = [], time.monotonic()

    def save_soon(self) -> None:
        """Save now or at a later call. One transaction for each mutant would take longer than some mutants do."""
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def mark_used(self, entries: Iterable[tuple[str, str]]) -> None:
        rows = [(time.time(), *entry) for entry in entries]
        self._execute("UPDATE entries SET used = ? WHERE key = ? AND version = ?", rows)

    def prune(self) -> None:
        self._execute(_PRUNING, [(time.time() - _MOST_DAYS * 86_400, _MOST_VERSIONS, _MOST_BYTES)])
