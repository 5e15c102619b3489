"""The settings of the process and of Python's own libraries that a test can change for the tests after it."""

import _signal
import _socket
import gc
import os
import sys
from collections.abc import Callable
from contextvars import copy_context
from locale import LC_ALL, setlocale
from os import getcwd
from random import getstate
from threading import active_count
from typing import Any

from .line_tracer import has_children

_SIGNALS = sorted(_signal.valid_signals())
_OF_SYS = ("excepthook", "displayhook", "breakpointhook", "dont_write_bytecode", "tracebacklimit")
# Python has this limit since 3.10.7.
_most_digits = getattr(sys, "get_int_max_str_digits", int)


def variables() -> dict[bytes, bytes]:
    """Return the environment. Asked in this way, it does not count as the tests' reading."""
    found = dict(vars(os.environ)["_data"])
    found.pop(b"PYTEST_CURRENT_TEST", None)
    return found


def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def _of_decimal(decimal: Any) -> object:
    context = decimal.getcontext()
    return context.prec, context.rounding, context.Emin, context.Emax, context.clamp, dict(context.traps)


def _of_logging(logging: Any) -> object:
    loggers = (each for each in (logging.root, *logging.root.manager.loggerDict.values()) if hasattr(each, "level"))
    settings = [(each, each.level, each.disabled, each.propagate, *each.handlers, *each.filters) for each in loggers]
    # A logger that has merely been asked for changes nothing.
    return logging.root.manager.disable, [each for each in settings if each[1:] != (0, False, True)]


def _of_numpy(numpy: Any) -> object:
    return numpy.geterr(), {name: repr(value) for name, value in numpy.get_printoptions().items()}


_OF_LIBRARIES: dict[str, Callable[[Any], object]] = {
    "csv": lambda csv: (csv.field_size_limit(), csv.list_dialects()),
    "decimal": _of_decimal,
    "numpy": _of_numpy,
    "time": lambda time: time.tzname,
    "warnings": lambda warnings: (warnings.showwarning, warnings.formatwarning),
}
_OF_BUSY_LIBRARIES: dict[str, Callable[[Any], object]] = {
    "logging": _of_logging,
    "numpy.random": lambda random: (state := random.get_state())[1].tobytes() + bytes(str(state[2:]), "ascii"),
}


def _settings() -> object:
    return (
        (variables(), getcwd(), _umask(), setlocale(LC_ALL), _socket.getdefaulttimeout()),
        (gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), sys.getswitchinterval()),
        (_most_digits(), list(map(vars(sys).get, _OF_SYS)), sys.path[:], list(sys.argv)),
        [read(sys.modules[name]) for name, read in _OF_LIBRARIES.items() if name in sys.modules],
    )


def _working_state() -> object:
    """What libraries change in the course of their usual work."""
    return (
        (active_count(), has_children(), list(map(_signal.getsignal, _SIGNALS)), sys.meta_path[:]),
        (getstate(), {name: id(value) for name, value in copy_context().items()}),
        [read(sys.modules[name]) for name, read in _OF_BUSY_LIBRARIES.items() if name in sys.modules],
    )


def interpreter_state(*, trusts_libraries: bool = False) -> object:
    """Return a value that equals the last one unless a setting has changed. What cannot be read equals nothing."""
    try:
        return _settings(), trusts_libraries or _working_state()
    except Exception:
        return object()
