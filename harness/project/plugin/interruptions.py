"""Undoing a side effect of the monitor: a signal can interrupt a call that waits for it, even `mkdir`.

The kernel then reports EINTR for a call that it has not begun. Python repeats only those calls that can fail in that
way without us, so the others are repeated here. C code, such as SQLite, is safe from a repeating timer only, whose
signal is made to restart calls.
"""

import errno
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import update_wrapper, wraps
from types import BuiltinFunctionType
from typing import Any

from ...runtime.confinement.policy import WAKE_UP
from .python_internals import OS_NAMESPACES, PlainSocket, plain_signal

_NOT_REPEATED_BY_PYTHON = (
    *("mkdir", "rmdir", "remove", "unlink", "rename", "replace", "link", "symlink", "readlink", "truncate"),
    *("chmod", "chown", "lchown", "utime", "setxattr", "removexattr", "kill", "killpg"),
)
_SIGNAL_OF_TIMER = signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF
_ALL_SIGNALS = plain_signal.valid_signals()


class _Repeated:
    """A built-in function, repeated when it is interrupted. Like that, it is no method when a class holds it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        while True:
            try:
                return self._function(*arguments, **options)
            except InterruptedError as error:
                if error.errno != errno.EINTR:
                    raise

    def __reduce__(self) -> str:
        return self._function.__name__

    def __repr__(self) -> str:
        return repr(self._function)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """pyfakefs and others replace only what `inspect` takes for a function."""
        return BuiltinFunctionType


def _with_signals_held(method: Callable[..., Any]) -> Callable[..., Any]:
    """A connection cannot be tried again, since Python takes an interrupted one to be under way."""

    @wraps(method)
    def held(self: Any, address: Any, /) -> Any:
        before = plain_signal.pthread_sigmask(plain_signal.SIG_BLOCK, ())
        try:
            plain_signal.pthread_sigmask(plain_signal.SIG_BLOCK, _ALL_SIGNALS)
            return method(self, address)
        finally:
            plain_signal.pthread_sigmask(plain_signal.SIG_SETMASK, before)

    return held


def _restarting(set_timer: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(set_timer)
    def set_restarting_timer(which: int, seconds: float, interval: float = 0.0, /) -> Any:
        # Only the main thread may set a handler.
        with suppress(ValueError, IndexError):
            if repeats := bool(seconds and interval):
                plain_signal.signal(WAKE_UP, _do_nothing)
            plain_signal.siginterrupt(_SIGNAL_OF_TIMER[which], not repeats)
        return set_timer(which, seconds, interval)

    return set_restarting_timer


def _do_nothing(number: int, frame: object) -> None:
    """Being interrupted is enough for Python to run the handlers that are due."""


def hide_interruptions() -> None:
    signal.setitimer = _restarting(signal.setitimer)
    public, posix = OS_NAMESPACES
    for name in _NOT_REPEATED_BY_PYTHON:
        function = posix[name]
        public[name] = posix[name] = repeated = _Repeated(function)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in functions:
                functions.add(repeated)
    for name in ("bind", "connect", "connect_ex"):
        setattr(socket.socket, name, _with_signals_held(getattr(PlainSocket, name)))
