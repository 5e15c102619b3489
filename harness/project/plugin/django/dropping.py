"""Dropping a test database. As a script, it drops those of the notes that it is given, and runs no project's code."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

ENGINES = {"postgresql": "django.db.backends.postgresql", "mysql": "django.db.backends.mysql"}
# The server may still be working for a process that was killed.
_DISCONNECT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = current_user AND (datname = %s OR strpos(query, %s) = 1)
"""


def drop(connection: Any, name: str) -> None:
    quoted = connection.ops.quote_name(name)
    with connection._nodb_cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_DISCONNECT, [name, f"CREATE DATABASE {quoted}"])
        cursor.execute(f"DROP DATABASE IF EXISTS {quoted}")


def main(notes: list[Path]) -> None:
    databases = {unquote(note.name): json.loads(note.read_bytes()) for note in notes}
    import_module("django.conf").settings.configure(DATABASES={"default": {}, **databases})
    for name in databases:
        drop(import_module("django.db").connections[name], name)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
