"""How long calls take, and so which lattices are within reach and when a call has hung."""

import math
from dataclasses import replace
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.shrinking import size
from harness.runtime.budget import Budget
from harness.sandpile.check.caller import MEMORY
from harness.sandpile.check.truth import Truth

LONGEST_CALL = 2.5
LONGEST_FAMILY = 3.0
# Any call is taken to need this many seconds, so that a pause to compile or to load is never called a hang.
GRACE = 0.7
FIRST_CALL = Budget(cpu=15, wall=30, memory=MEMORY)
_TINY_WORK = 5_000
_TINY_CELLS = 9


def work(start: Rows, truth: Truth) -> int:
    """The steps of the slowest sound method: a pass over the lattice for each grain and each toppling."""
    cells, grains = size(start)
    return cells * (1 + grains + truth.topplings)


class _Timing(NamedTuple):
    work: int
    seconds: float


class Pace:
    def __init__(self) -> None:
        self._quickest, self._longest = float("inf"), 0.0
        self._hardest: _Timing | None = None

    def begin_family(self) -> None:
        self._hardest = None

    def record(self, work: int, seconds: float) -> None:
        if seconds:
            self._quickest, self._longest = min(self._quickest, seconds), max(self._longest, seconds)
            self._hardest = max(self._hardest or _Timing(0, 0), _Timing(work, seconds))

    def estimate(self, work: int) -> float:
        """Seconds beyond what every call costs, such as starting a program."""
        return (self._hardest.seconds - self._quickest) * work / self._hardest.work if self._hardest else 0

    @property
    def budget(self) -> Budget:
        # A stabilizer may pause to show each toppling, so sleep is limited only by the wall clock.
        return replace(Budget.after(GRACE + self._longest, self._longest, MEMORY), idle=math.inf)

    @property
    def short_budget(self) -> Budget:
        """For the many calls of shrinking and diagnosis, where running out of time is never the verdict."""
        return Budget(0.2 + 4 * self._longest, 1 + 8 * self._longest, MEMORY)

    def is_tiny(self, start: Rows, truth: Truth) -> bool:
        """Whether no right stabilizer could use up its budget on this lattice."""
        needed = work(start, truth)
        foretold = self._hardest is not None and 200 * self.estimate(needed) < self.budget.cpu
        return needed <= _TINY_WORK or (size(start)[0] <= _TINY_CELLS and foretold)
