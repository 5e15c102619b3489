"""All our uses of Django's private names. It imports nothing of ours, so that a script can load it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

# The server may still be working for a process that was killed.
_DISCONNECT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = current_user AND (datname = %s OR strpos(query, %s) = 1)
"""
# Any use of a model makes an instance or a query set.
MODEL_USERS = ("django.db.models.base", "django.db.models.query")


def name_for_tests(connection: Any) -> str:
    return str(connection.creation._get_test_db_name())


def is_in_memory(connection: Any) -> bool:
    """Return whether its test database is SQLite's, as it is by default."""
    return bool(connection.vendor == "sqlite" and connection.creation.is_in_memory_db(name_for_tests(connection)))


def has_no_database(connection: Any) -> bool:
    """Such a connection serves only to make and drop databases."""
    return bool(connection.alias == import_module("django.db.backends.base.base").NO_DB_ALIAS)


def drop(connection: Any, name: str) -> None:
    quoted = connection.ops.quote_name(name)
    with connection._nodb_cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_DISCONNECT, [name, f"CREATE DATABASE {quoted}"])
        cursor.execute(f"DROP DATABASE IF EXISTS {quoted}")


def copy_on_server(connection: Any, name: str) -> None:
    """Copy its PostgreSQL database, to which nothing may be connected meanwhile."""
    connection.close()
    # Django has pools since 5.1.
    getattr(connection, "close_pool", lambda: None)()
    source, target = map(connection.ops.quote_name, (connection.settings_dict["NAME"], name))
    with connection._nodb_cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {target} TEMPLATE {source}")


def app_label(model: Any) -> str:
    return str(model._meta.app_label)


def wrap_connecting(connect: Callable[..., Any]) -> None:
    """`connect(method, connection)` is called whenever Django connects to a database."""
    _wrap(import_module("django.db.backends.base.base").BaseDatabaseWrapper, "connect", connect)


def wrap_creating(create: Callable[..., Any]) -> None:
    """`create(method, creation, ...)` is called to make each test database."""
    _wrap(import_module("django.db.backends.base.creation").BaseDatabaseCreation, "create_test_db", create)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: wrapper(method, *arguments, **options))


@contextmanager
def before_migrating(connection: Any, call: Callable[[], None]) -> Iterator[None]:
    """In this block `migrate` makes the call just before it looks at which migrations are left to run."""
    prepare = connection.prepare_database

    def call_and_prepare() -> None:
        call()
        prepare()

    connection.prepare_database = call_and_prepare
    try:
        yield
    finally:
        del connection.prepare_database


@contextmanager
def after_migrating(call: Callable[[list[Any]], None]) -> Iterator[None]:
    """In this block `migrate` makes the call with the migrations that it has run, before it tells any app."""
    command: Any = import_module("django.core.management.commands.migrate")
    emit = command.emit_post_migrate_signal

    def call_and_emit(*arguments: Any, **options: Any) -> None:
        call([migration for migration, _ in options["plan"]])
        emit(*arguments, **options)

    command.emit_post_migrate_signal = call_and_emit
    try:
        yield
    finally:
        command.emit_post_migrate_signal = emit
