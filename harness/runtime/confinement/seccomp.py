"""Seccomp's user notification: chosen system calls of a thread, and of all that it starts, wait for our answer."""

import ctypes
import errno
import fcntl
import select
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from harness.runtime.confinement.libc import give_up_new_privileges, syscall
from harness.runtime.syscalls import AUDIT_ARCH, NAMES, NUMBERS

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF_0000, 0x7FC0_0000
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_MODE_FILTER = 1
# TSYNC_ESRCH changes nothing here, but kernels that refuse it (before 5.7) cannot let a call go on either.
_SPEC_ALLOW, _NEW_LISTENER, _TSYNC_ESRCH, _WAIT_KILLABLE = 1 << 2, 1 << 3, 1 << 4, 1 << 5
_RECEIVE, _SEND, _SET_FLAGS = 0xC050_2100, 0xC018_2101, 0x4008_2104
_CONTINUE = _SYNC_WAKE_UP = 1
_NOTIFICATION, _RESPONSE = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")


class Condition(NamedTuple):
    """That the low half of this argument has one of these bits."""

    argument: int
    bits: int


class Call(NamedTuple):
    thread: int
    name: str
    arguments: tuple[int, ...]


def _program(watched: Mapping[str, Condition | None]) -> Iterator[tuple[int, int, int, int]]:
    """Classic BPF: an operation, how far to jump if true and if false, and an operand."""
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    yield from [(_LOAD, 0, 0, _ARCH_AT), (_JUMP_IF_EQUAL, 1, 0, AUDIT_ARCH), allow, (_LOAD, 0, 0, _NUMBER_AT)]
    for name, condition in watched.items():
        if name in NUMBERS:
            block = [notify]
            if condition:
                load = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * condition.argument)
                block = [load, (_JUMP_IF_ANY_BIT, 0, 1, condition.bits), notify, allow]
            yield (_JUMP_IF_EQUAL, 0, len(block), NUMBERS[name])
            yield from block
    yield allow


def install(watched: Mapping[str, Condition | None]) -> int | None:
    """Filter the calling thread. Gives the descriptor to `answer` on, or None if this system cannot."""
    if not NUMBERS:
        return None
    steps = [struct.pack("=HBBI", *step) for step in _program(watched)]
    code = ctypes.create_string_buffer(b"".join(steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    for optional in (_WAIT_KILLABLE, 0):
        with suppress(OSError):
            give_up_new_privileges()
            flags = _SPEC_ALLOW | _NEW_LISTENER | _TSYNC_ESRCH | optional
            return syscall(NUMBERS["seccomp"], _SET_MODE_FILTER, flags, program)
    return None


def answer(listener: int, may: Callable[[Call], bool]) -> None:
    """Until no filtered process is left."""
    with suppress(OSError):
        fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        try:
            notification = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION.size))
        except (FileNotFoundError, InterruptedError):
            # The caller was killed or interrupted meanwhile.
            continue
        cookie, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        error, flags = (0, _CONTINUE) if may(Call(thread, NAMES[number], tuple(arguments))) else (-errno.EACCES, 0)
        with suppress(FileNotFoundError):
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(cookie, 0, error, flags))
