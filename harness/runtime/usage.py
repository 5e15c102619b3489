"""What a family of processes has used, and whether it is deadlocked."""

import os
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum, auto
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.runtime.syscalls import NAMES, as_int

COUNTS_WRITES = hasattr(psutil.Process, "io_counters")
# Whoever waits for a signal has most likely set a timer.
_ALWAYS_TIMED = {"nanosleep", "clock_nanosleep", "restart_syscall", "pause", "rt_sigsuspend", "rt_sigtimedwait"}
# The argument that holds the time limit: a pointer that may be null, or milliseconds that may be negative.
_TIMEOUT_POINTER = {
    "futex": 3,
    "futex_waitv": 3,
    "select": 4,
    "pselect6": 4,
    "ppoll": 2,
    "epoll_pwait2": 3,
}
_TIMEOUT_NUMBER = {"poll": 2, "epoll_wait": 3, "epoll_pwait": 3}

_FUTEX_IS_PRIVATE = 128


class Wait(IntEnum):
    """What can end a thread's wait. The later ones leave it less hope."""

    NONE = auto()
    """It is running, or has a time limit."""
    UNTIMED = auto()
    """Something from outside, such as an answer or a signal."""
    LOCK = auto()
    """Only another thread of its process."""


class Usage(NamedTuple):
    """`resident` counts a page that forks share once for each, so it is only an upper bound."""

    cpu: float = 0
    resident: int = 0
    written: int = 0


def usage_of(pids: Sequence[int]) -> Usage:
    cpu, resident, written = 0.0, 0, 0
    for pid in pids:
        with suppress(psutil.Error, OSError), (process := psutil.Process(pid)).oneshot():
            cpu += sum(process.cpu_times()[:4])
            resident += process.memory_info().rss
            written += process.io_counters().write_chars if COUNTS_WRITES else 0
    return Usage(cpu, resident, written)


def _own_memory(process: psutil.Process) -> int:
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:
        # macOS tells it of another process only to root. This counts shared pages too.
        return process.memory_info().rss
    return int(getattr(memory, "pss", memory.uss))


def memory_of(pids: Sequence[int]) -> int:
    """With shared pages counted once, where the system tells. This is slow, for the kernel looks at every page."""
    total = 0
    for pid in pids:
        with suppress(psutil.Error, OSError):
            total += _own_memory(psutil.Process(pid))
    return total


def _wait_in(syscall: str) -> Wait:
    number, *words = syscall.split()
    if number in ("running", "-1"):
        return Wait.NONE
    name, arguments = NAMES.get(int(number)), [int(word, 16) for word in words]
    # Where there is no call `pause`, it is a `ppoll` of nothing.
    if name in _ALWAYS_TIMED or (name == "ppoll" and arguments[1] == 0):
        return Wait.NONE
    if name in _TIMEOUT_POINTER and arguments[_TIMEOUT_POINTER[name]] != 0:
        return Wait.NONE
    if name in _TIMEOUT_NUMBER and as_int(arguments[_TIMEOUT_NUMBER[name]]) >= 0:
        return Wait.NONE
    return Wait.LOCK if name == "futex" and arguments[1] & _FUTEX_IS_PRIVATE else Wait.UNTIMED


def _handles_alarms(pid: int) -> bool:
    [handled] = re.findall(r"^SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text(errors="replace"), re.MULTILINE)
    return bool(int(handled, 16) >> (signal.SIGALRM - 1) & 1)


def wait_of(pids: Sequence[int]) -> Wait:
    """Return that of the thread with the most hope, or `NONE` where the system does not tell."""
    if not NAMES:
        return Wait.NONE
    waits = []
    for pid in pids:
        # A process that has ended waits for nothing.
        with suppress(psutil.NoSuchProcess):
            try:
                if psutil.Process(pid).memory_info().rss:
                    threads = os.listdir(f"/proc/{pid}/task")
                    waits += [_wait_in(Path(f"/proc/{pid}/task/{each}/syscall").read_text()) for each in threads]
                    # A timer's handler may raise an exception in a thread that waits for a lock.
                    waits += [Wait.UNTIMED] if _handles_alarms(pid) else []
            except (OSError, psutil.AccessDenied):
                return Wait.NONE
    return min(waits, default=Wait.UNTIMED)
