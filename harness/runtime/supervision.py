"""A worker watched from outside: what it and its children have used, whether they are deadlocked, and its budget."""

import math
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import psutil

from harness.runtime.budget import MIB, Budget
from harness.runtime.processes import handles_signal
from harness.runtime.syscalls import NAMES, as_int

COUNTS_WRITES = hasattr(psutil.Process, "io_counters")
# Whoever waits for a signal has most likely set a timer.
_ALWAYS_TIMED = {"nanosleep", "clock_nanosleep", "restart_syscall", "pause", "rt_sigsuspend", "rt_sigtimedwait"}
# The argument that holds the time limit: a pointer that may be null, or milliseconds that may be negative.
_TIMEOUT_POINTER = {"futex": 3, "futex_waitv": 3, "select": 4, "pselect6": 4, "ppoll": 2, "epoll_pwait2": 3}
_TIMEOUT_NUMBER = {"poll": 2, "epoll_wait": 3, "epoll_pwait": 3}
_FUTEX_IS_PRIVATE = 128
_TICK = 0.05
# Threads that all wait for each other's locks never go on. They are not looked at in one instant, so this is not 0.
_LOCKED_SECONDS = 0.12
_supervisor: int | None = None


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
                    waits += [Wait.UNTIMED] if handles_signal(pid, signal.SIGALRM) else []
            except (OSError, psutil.AccessDenied):
                return Wait.NONE
    return min(waits, default=Wait.UNTIMED)


class Cause(Enum):
    CPU = auto()
    DEADLOCK = auto()
    WALL_CLOCK = auto()
    WRITES = auto()
    MEMORY = auto()
    DEATH = auto()


@dataclass
class WorkerLost(Exception):
    """The worker died or passed a limit, and must not be asked again. `detail` completes "it ..."."""

    cause: Cause
    detail: str

    @property
    def is_hang(self) -> bool:
        return self.cause not in (Cause.MEMORY, Cause.DEATH)


class Process(Protocol):
    @property
    def exitcode(self) -> int | None: ...

    def join(self, timeout: float | None = None) -> None: ...


class Link(Protocol):
    def send(self, message: Any, /) -> None: ...

    def recv(self) -> Any: ...

    def fileno(self) -> int: ...


def describe_signal(number: int) -> str:
    return f"was killed by signal {number} ({signal.strsignal(number)})"


def remember_supervisor(pid: int) -> None:
    global _supervisor
    _supervisor = pid


def leave_if_orphaned() -> None:
    """A supervisor killed outright cannot stop its workers, so they look for themselves."""
    if _supervisor is not None and os.getppid() != _supervisor:
        raise SystemExit(1)


class Worker:
    """`family` lists the worker and all that it started. `inherited` is memory that is not held against it."""

    def __init__(self, process: Process, channel: Link, family: Callable[[], list[int]], inherited: int = 0) -> None:
        self.channel = channel
        self.peak_memory = 0
        self.written = 0
        self._process, self.family, self._inherited = process, family, inherited
        self._readable = select.poll()
        self._readable.register(channel, select.POLLIN)
        self._looked = time.monotonic()
        self.on_wait: Callable[[float], None] = lambda seconds: None

    def send(self, message: object) -> None:
        try:
            self.channel.send(message)
        except OSError:
            raise self.death() from None

    def receive(self, budget: Budget) -> Any:
        """The worker's next message, if it comes within the budget."""
        self._wait(budget, lambda: bool(self._readable.poll(_TICK * 1000)))
        if not self._readable.poll(0):
            raise self.death()
        try:
            return self.channel.recv()
        except (EOFError, OSError):
            raise self.death() from None

    def wait_for_exit(self, budget: Budget) -> int:
        def has_ended() -> bool:
            self._process.join(_TICK)
            return self._process.exitcode is not None

        self._wait(budget, has_ended)
        assert self._process.exitcode is not None
        return self._process.exitcode

    def _wait(self, budget: Budget, is_ready: Callable[[], bool]) -> None:
        """Until `is_ready`, which waits for one tick at most, or until the worker has ended."""
        waited = idle = locked = 0.0
        first: Usage | None = None
        last: Usage | None = None
        while True:
            ready = is_ready()
            if time.monotonic() - self._looked >= _TICK:
                family = self.family()
                usage = self._look(family, budget)
                first = first or usage
                if not ready and usage.cpu - first.cpu > budget.cpu:
                    raise WorkerLost(Cause.CPU, "ran past its CPU budget")
                wait, last = wait_of(family) if last and usage.cpu == last.cpu else Wait.NONE, usage
                idle = idle + _TICK if wait >= Wait.UNTIMED else 0
                locked = locked + _TICK if wait is Wait.LOCK else 0
            if ready or self._process.exitcode is not None:
                return
            # Counting ticks leaves out any time for which the machine was suspended.
            waited += _TICK
            self.on_wait(waited)
            if idle > budget.idle or (locked > _LOCKED_SECONDS and math.isfinite(budget.idle)):
                raise WorkerLost(Cause.DEADLOCK, "was deadlocked")
            if waited > budget.wall:
                raise WorkerLost(Cause.WALL_CLOCK, "stalled past its wall-clock limit")

    def _look(self, family: list[int], budget: Budget) -> Usage:
        self._looked = time.monotonic()
        leave_if_orphaned()
        usage = usage_of(family)
        self.written = max(self.written, usage.written)
        if usage.resident > self.peak_memory:
            self.peak_memory = max(self.peak_memory, usage.resident if len(family) == 1 else memory_of(family))
        if self.peak_memory - self._inherited > budget.memory:
            raise WorkerLost(Cause.MEMORY, "ran out of memory")
        if self.written > budget.written:
            raise WorkerLost(Cause.WRITES, f"wrote or printed more than {budget.written // MIB:,.0f} MiB")
        return usage

    def death(self) -> WorkerLost:
        self._process.join(1)
        code = self._process.exitcode
        if code is None:
            return WorkerLost(Cause.DEATH, "closed its connection to the audit")
        if code == -signal.SIGXFSZ:
            return WorkerLost(Cause.WRITES, "wrote a file past the size limit")
        if code == -signal.SIGVTALRM:
            return WorkerLost(Cause.CPU, "ran past its CPU budget")
        if code == -signal.SIGALRM:
            return WorkerLost(Cause.WALL_CLOCK, "ran past its timeout")
        return WorkerLost(
            Cause.DEATH, describe_signal(-code) if code < 0 else f"ended its process with exit code {code}"
        )
