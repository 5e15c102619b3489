"""How much a step may use before it counts as hung or out of memory."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType

MIB = 1 << 20


class OverBudget(BaseException):
    """Raised inside code that has used up its budget. No `except Exception` swallows it."""


@dataclass(frozen=True)
class Budget:
    """CPU seconds decide, since a busy machine does not change them. The wall clock catches sleepers."""

    cpu: float
    wall: float
    memory: int

    @classmethod
    def after(cls, cpu: float, wall: float, memory: int, *, hung_before: bool = False) -> "Budget":
        """The budget for a step that took the unmutated code this long.

        A mutant that has hung once is already detected. Its other steps can then only add kills, so
        they get less slack, or an endless loop would cost a full budget for each of them.
        """
        if hung_before:
            return cls(0.02 + 4 * cpu, 5 + 20 * wall, memory)
        return cls(1 + 10 * cpu, 20 + 50 * wall, memory)

    @property
    def hard_cpu(self) -> float:
        """When the supervisor steps in, because the timer's exception was swallowed or never raised."""
        return 0.25 + 1.5 * self.cpu


def _out_of_time(number: int, frame: FrameType | None) -> None:
    raise OverBudget("ran past its CPU budget")


@contextmanager
def cpu_timer(seconds: float) -> Iterator[None]:
    """Raise OverBudget inside the block once it has used this much CPU time, and again until it ends."""
    if signal.getsignal(signal.SIGPROF) is not _out_of_time:
        signal.signal(signal.SIGPROF, _out_of_time)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
