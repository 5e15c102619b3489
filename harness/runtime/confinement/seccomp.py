"""Seccomp's user notification: chosen system calls of a thread, and of all that it starts, wait for our answer."""

import ctypes
import fcntl
import os
import select
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from harness.runtime.syscalls import AUDIT_ARCH, NAMES, NUMBERS, give_up_new_privileges, syscall

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _NOTIFY = 0x7FFF_0000, 0x7FC0_0000
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_MODE_FILTER = 1
# TSYNC_ESRCH changes nothing here, but kernels that refuse it (before 5.7) cannot let a call go on either.
_SPEC_ALLOW, _NEW_LISTENER, _TSYNC_ESRCH, _WAIT_KILLABLE = 1 << 2, 1 << 3, 1 << 4, 1 << 5
_RECEIVE, _SEND, _IS_VALID, _SET_FLAGS = 0xC050_2100, 0xC018_2101, 0x8008_2102, 0x4008_2104
_CONTINUE = _SYNC_WAKE_UP = 1
_NOTIFICATION, _RESPONSE = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")


class Condition(NamedTuple):
    """That the low half of this argument has one of these bits or, if it `is_exact`, just these."""

    argument: int
    bits: int
    is_exact: bool = False


class Call(NamedTuple):
    """A system call that waits for its answer. One that is made for another processor has no `name`."""

    thread: int
    name: str
    arguments: tuple[int, ...]
    listener: int
    cookie: int

    @property
    def is_waiting(self) -> bool:
        """False once its caller has been killed."""
        try:
            fcntl.ioctl(self.listener, _IS_VALID, struct.pack("=Q", self.cookie))
        except FileNotFoundError:
            return False
        return True


def _program(watched: Mapping[str, Condition | None]) -> Iterator[tuple[int, int, int, int]]:
    """Classic BPF: an operation, how far to jump if true and if false, and an operand."""
    allow, notify = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)
    yield from [(_LOAD, 0, 0, _ARCH_AT), (_JUMP_IF_EQUAL, 1, 0, AUDIT_ARCH), notify, (_LOAD, 0, 0, _NUMBER_AT)]
    for name, condition in watched.items():
        if name in NUMBERS:
            block = [notify]
            if condition:
                load = (_LOAD, 0, 0, _ARGUMENTS_AT + 8 * condition.argument)
                jump = _JUMP_IF_EQUAL if condition.is_exact else _JUMP_IF_ANY_BIT
                block = [load, (jump, 0, 1, condition.bits), notify, allow]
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


def answer(listener: int, decide: Callable[[Call], int | None]) -> None:
    """Answer until no filtered process is left. `decide` gives None to let a call go on, or else its errno."""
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
        cookie, thread, _, number, architecture, _, *arguments = _NOTIFICATION.unpack(notification)
        name = NAMES[number] if architecture == AUDIT_ARCH else ""
        error = decide(Call(thread, name, tuple(arguments), listener, cookie))
        with suppress(FileNotFoundError):
            fcntl.ioctl(listener, _SEND, _RESPONSE.pack(cookie, 0, -(error or 0), _CONTINUE if error is None else 0))
    os.close(listener)
