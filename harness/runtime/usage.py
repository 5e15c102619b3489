"""What a family of processes has used, and whether it is deadlocked."""

import os
from collections.abc import Sequence
from contextlib import suppress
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


def memory_of(pids: Sequence[int]) -> int:
    """With shared pages counted once. This is slow, for the kernel looks at every page."""
    total = 0
    for pid in pids:
        with suppress(psutil.Error, OSError):
            memory = psutil.Process(pid).memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total


def _will_wake(syscall: str) -> bool:
    number, *words = syscall.split()
    if number in ("running", "-1"):
        return True
    name, arguments = NAMES.get(int(number)), [int(word, 16) for word in words]
    # This is `pause`, where there is no such call.
    if name == "ppoll" and arguments[1] == 0:
        return True
    if name in _TIMEOUT_POINTER:
        return arguments[_TIMEOUT_POINTER[name]] != 0
    if name in _TIMEOUT_NUMBER:
        return as_int(arguments[_TIMEOUT_NUMBER[name]]) >= 0
    return name in _ALWAYS_TIMED


def waits_for_ever(pids: Sequence[int]) -> bool:
    """Whether every thread is in a wait with no time limit. False where the system does not tell."""
    if not NAMES:
        return False
    for pid in pids:
        # A process that has ended waits for nothing.
        with suppress(psutil.NoSuchProcess):
            try:
                if psutil.Process(pid).memory_info().rss:
                    threads = os.listdir(f"/proc/{pid}/task")
                    if any(_will_wake(Path(f"/proc/{pid}/task/{each}/syscall").read_text()) for each in threads):
                        return False
            except (OSError, psutil.AccessDenied):
                return False
    return True
