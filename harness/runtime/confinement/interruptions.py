"""Undoing a side effect of the monitor: a signal can interrupt a call that waits for it, even `mkdir`.

The kernel then reports EINTR for a call that it has not begun. Python repeats only those calls that can fail in that
way without us, so the others are repeated here. This runs in the tests' process, and needs no library.
"""

import _signal
import _socket
import errno
import os
import posix
import socket
from collections.abc import Callable
from functools import update_wrapper, wraps
from types import BuiltinFunctionType
from typing import Any

_NOT_REPEATED_BY_PYTHON = (
    *("mkdir", "rmdir", "remove", "unlink", "rename", "replace", "link", "symlink", "readlink", "truncate"),
    *("chmod", "chown", "lchown", "utime", "setxattr", "removexattr", "kill", "killpg"),
)
_ALL_SIGNALS = _signal.valid_signals()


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
        before = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())
        try:
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _ALL_SIGNALS)
            return method(self, address)
        finally:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, before)

    return held


def hide_interruptions() -> None:
    for name in _NOT_REPEATED_BY_PYTHON:
        function = getattr(posix, name)
        vars(os)[name] = vars(posix)[name] = repeated = _Repeated(function)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in functions:
                functions.add(repeated)
    for name in ("bind", "connect", "connect_ex"):
        setattr(socket.socket, name, _with_signals_held(getattr(_socket.socket, name)))
