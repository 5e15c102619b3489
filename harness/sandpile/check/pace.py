"""How long calls take, and so which lattices are within reach and when a call has run too long."""

from bisect import bisect_left, insort
from collections import defaultdict
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.shrinking import size
from harness.runtime.budget import Budget
from harness.sandpile.check.caller import MEMORY, Timing

FIRST_CALL = Budget(cpu=15, wall=60, memory=MEMORY)
# A pause to compile or to load is no hang.
PATIENCE = 15.0
_GRACE, _MARGIN = 2.0, 6
# CPU time does not grow on a busy machine. The wall clock only has to bound code that sleeps.
_WALL_PER_CPU = 5
_TINY_WORK, _MOST_CHEAP_WORK = 5_000, 5_000_000


def work(start: Rows) -> int:
    """A pass over the lattice for each grain. Within one family, the time of a sound method grows about as fast."""
    cells, grains = size(start)
    return cells * (1 + grains)


def cost(timing: Timing) -> float:
    return max(timing.cpu, timing.wall / _WALL_PER_CPU)


class _Passed(NamedTuple):
    work: int
    timing: Timing


class Pace:
    """All times leave out what every call takes, such as starting a program. `spent` is the cost so far."""

    def __init__(self) -> None:
        self._start_up: Timing | None = None
        self._passed: defaultdict[str, list[_Passed]] = defaultdict(list)
        self.spent = 0.0

    @property
    def start_up(self) -> Timing:
        return self._start_up or Timing(0, 0)

    def note_start_up(self, at_most: Timing) -> None:
        self._start_up = Timing(*map(min, self._start_up or at_most, at_most))

    def record(self, family: str, work: int, timing: Timing) -> None:
        self.note_start_up(timing)
        insort(self._passed[family], _Passed(work, timing))
        # What a program takes to start varies too.
        self.spent += max(cost(timing.less(self.start_up)) - cost(self.start_up) / 2, 0)

    def knows(self, family: str) -> bool:
        return bool(self._passed[family])

    def expected(self, family: str, work: int, neighbours: int = 2) -> Timing:
        """By the slowest of the nearest lattices that have passed, in this family if any have."""
        passed = self._passed[family] or sorted(each for own in self._passed.values() for each in own)
        stop = min(bisect_left(passed, (work,)) + 1, len(passed))
        near = passed[max(stop - neighbours, 0) : stop]
        scaled = [[seconds * max(work / each.work, 1) for seconds in each.timing.less(self.start_up)] for each in near]
        return Timing(*map(max, [0, 0], *scaled)) if scaled else Timing(0, 0)

    def _budget(self, grace: float, expected: Timing, least_wall: float) -> Budget:
        cpu = grace + 3 * self.start_up.cpu + _MARGIN * expected.cpu
        wall = least_wall + 10 * self.start_up.wall + _MARGIN * max(expected.wall, _WALL_PER_CPU * expected.cpu)
        return Budget(cpu, wall, MEMORY)

    def budget(self, family: str, work: int) -> Budget:
        return self._budget(_GRACE, self.expected(family, work), 20) if self._start_up else FIRST_CALL

    def patient_budget(self, family: str, work: int) -> Budget:
        """For the call whose running out of time would be the verdict."""
        return self._budget(PATIENCE, self.expected(family, work), 20) if self._start_up else FIRST_CALL

    def short_budget(self, family: str, work: int, *, may_stall: bool) -> Budget:
        """For the many calls of shrinking and diagnosis."""
        return self._budget(0.2, self.expected(family, work), 1 if may_stall else 20)

    def within(self, budget: Budget, seconds: float) -> Budget:
        """Cut down to cost no more than this."""
        most = self._budget(_GRACE + seconds, Timing(0, 0), 20 + _WALL_PER_CPU * seconds)
        return Budget(min(budget.cpu, most.cpu), min(budget.wall, most.wall), MEMORY) if self._start_up else budget

    def is_cheap(self, family: str, work: int, *, in_memory: bool) -> bool:
        """Whether no right stabilizer could use up a patient budget on such a lattice. Only time is foretold."""
        is_foretold = not in_memory and any(self._passed.values()) and 20 * cost(self.expected(family, work)) < PATIENCE
        return work <= _TINY_WORK or (work <= _MOST_CHEAP_WORK and is_foretold)
