"""All our uses of the standard library's private names. It imports nothing of ours, so that a script can load it."""

import _signal
import _socket
import gc
import os
import posix
import sys
from types import FrameType
from typing import Any

PlainSocket = _socket.socket
"""Unlike `socket.socket`, this class cannot be patched by a test that forbids the network."""
plain_signal: Any = _signal
"""The module behind `signal`, without its slow conversions to enums, and out of the reach of tests' patches."""
OS_NAMESPACES = vars(os), vars(posix)
"""Each has the functions of `os` that are written in C."""
frame_above = sys._getframe
"""With 0 it returns the frame that calls it, with 1 that frame's caller, and so on."""
CALLING_FOR_OTHERS = ("_collections_abc", "_colorize")
"""These read the environment on behalf of whoever calls them."""
WRITING_FROM_C = ("_dbm", "_gdbm", "_tkinter")
"""These can write a file without an audit event."""
URANDOM_IN_RANDOM = "_urandom"
"""The name under which `random` keeps `os.urandom`, for its `SystemRandom`."""
MODULE_OF_LOCKS = "_thread"


def variables() -> dict[str, str]:
    """Return the environment. Asked in this way, it does not count as the tests' reading."""
    found = {os.fsdecode(name): os.fsdecode(value) for name, value in vars(os.environ)["_data"].items()}
    found.pop("PYTEST_CURRENT_TEST", None)
    return found


def variable_read_in(frame: FrameType) -> str:
    """Return its name if this frame is the one that looks up an environment variable."""
    is_lookup = frame.f_code.co_name == "__getitem__" and frame.f_globals is vars(os)
    return str(frame.f_locals["key"]) if is_lookup else ""


def yielded_in(paused_with: object) -> list[object]:
    """Given what a tracer gets as an async generator pauses, return the value that it yields, or none if it awaits."""
    return gc.get_referents(paused_with)[:1] if type(paused_with).__name__ == "async_generator_wrapped_value" else []


def is_failed_import(case: object) -> bool:
    """unittest makes a failing test of a module that it cannot import."""
    return type(case).__name__ == "_FailedTest"
