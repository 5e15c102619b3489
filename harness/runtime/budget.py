"""How much a step may use before it counts as hung or out of memory."""

import math
import signal
from dataclasses import dataclass, replace
from types import FrameType

MIB = 1 << 20
# A mutant that sleeps costs a wall-clock limit in every test, and after this many there is little left to learn.
MOST_STALLS = 2
# Likewise for one that costs a new process in every one of hundreds of tests.
MOST_LOSSES = 25


class OverBudget(BaseException):
    """Raised inside code that has used up its budget. No `except Exception` swallows it."""


@dataclass(frozen=True)
class Budget:
    """CPU seconds decide, since a busy machine does not change them. The wall clock is a distant backstop.

    `idle` is for deadlocks: time at a stretch in which every thread waits with no time limit.
    `written` is bytes written or printed since the worker started.
    """

    cpu: float
    wall: float
    memory: int
    idle: float = math.inf
    written: float = math.inf

    @classmethod
    def after(cls, cpu: float, wall: float, memory: int) -> "Budget":
        """The budget for a call that took the unmutated code this long."""
        return cls(1 + 10 * cpu, 20 + 50 * wall, memory, idle=2 + 10 * wall)

    def as_backstop(self) -> "Budget":
        """For the supervisor of a worker with a `CpuTimer`, whose exception may be swallowed or never raised."""
        return replace(self, cpu=0.25 + 1.5 * self.cpu)


def on_cpu_timer(number: int, frame: FrameType | None) -> None:
    raise OverBudget("ran past its CPU budget")


class CpuTimer:
    """In a worker, raises OverBudget once its block has used this much CPU time, and again until it ends."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, self._seconds, 0.1)

    def __exit__(self, *exception: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
