"""The private names of Django and of the standard library that we use are still there, and do what we expect."""

import asyncio
import inspect
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import unittest
from importlib.util import find_spec

from harness.project.plugin import python_internals

IN_DJANGO = """
from contextlib import nullcontext
import django
from django.conf import settings
settings.configure(
    INSTALLED_APPS=["django.contrib.contenttypes"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "unused"}},
)
django.setup()
from django.contrib.contenttypes.models import ContentType
from django.db import connections
from harness.project.plugin.django import internals

connection, seen = connections["default"], []
def noting(word):
    return lambda method, *arguments, **options: (seen.append(word), method(*arguments, **options))[1]

assert internals.is_in_memory(connection) and "memory" in internals.name_for_tests(connection)
assert internals.app_label(ContentType) == "contenttypes"
assert {ContentType.__init__.__module__, type(ContentType.objects.all()).__module__} == set(internals.MODEL_USERS)
internals.wrap_creating(noting("create"))
internals.wrap_connecting(noting("connect"))
with internals.before_migrating(connection, lambda: seen.append("before")):
    with internals.after_migrating(lambda migrations: seen.append(migrations[0].app_label)):
        connection.creation.create_test_db(verbosity=0)
assert [each for each in seen if each != "connect"] == ["create", "before", "contenttypes"] and "connect" in seen, seen
# SQLite cannot connect without a database, so the connection stands in for its own cursor.
type(connection).cursor, type(connection).close = lambda own: nullcontext(own), lambda own: None
with connection._nodb_cursor() as other:
    assert internals.has_no_database(other) and not internals.has_no_database(connection)
"""


def test_those_of_django(tmp_path):
    done = subprocess.run([sys.executable, "-c", IN_DJANGO], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_those_of_the_standard_library(monkeypatch):
    monkeypatch.setenv("PLAIN", "value")
    assert python_internals.variables()["PLAIN"] == "value"
    assert python_internals.frame_above(0) is inspect.currentframe()
    assert socket.socket.__base__ is python_internals.PlainSocket
    assert python_internals.plain_signal.valid_signals() == signal.valid_signals()
    assert all(hasattr(python_internals.plain_signal, name) for name in ("pthread_sigmask", "siginterrupt", "signal"))
    assert [each["mkdir"] for each in python_internals.OS_NAMESPACES] == [os.mkdir] * 2
    assert os.environ.get.__globals__["__spec__"].name in python_internals.CALLING_FOR_OTHERS
    assert sys.version_info < (3, 13) or all(map(find_spec, python_internals.CALLING_FOR_OTHERS))
    assert sys.stdlib_module_names.issuperset(python_internals.WRITING_FROM_C)
    [broken] = unittest.TestLoader().loadTestsFromName("no_such_module")
    assert python_internals.is_failed_import(broken)
    assert not python_internals.is_failed_import(unittest.FunctionTestCase(print))


def test_those_by_which_calls_are_compared(monkeypatch):
    async def numbers():
        await asyncio.sleep(0)
        yield 7

    async def collect():
        return [each async for each in numbers()]

    def note(frame, event, value):
        if event == "return" and frame.f_code is numbers.__code__:
            yielded.extend(python_internals.yielded_in(value))
        elif event == "return":
            read.append(python_internals.variable_read_in(frame))

    yielded, read = [], []
    sys.setprofile(note)
    try:
        asyncio.run(collect())
        os.getenv("PLAIN")
    finally:
        sys.setprofile(None)
    assert (yielded, "PLAIN" in read) == ([7], True)
    assert type(threading.Lock()).__module__ == python_internals.MODULE_OF_LOCKS
    monkeypatch.setattr(random, python_internals.URANDOM_IN_RANDOM, lambda size: b"\1" * size)
    assert random.SystemRandom().randbytes(8) == b"\1" * 8
