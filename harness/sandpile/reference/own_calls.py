"""What a user's invariant is given: a result, or a `stabilize` that runs the code under test."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from harness.model import reference
from harness.model.lattice import as_lattice, as_rows, whole_number
from harness.model.result import Result, Rows, Schedule
from harness.properties.form import is_grid
from harness.properties.shrinking import written
from harness.runtime.budget import OverBudget
from harness.sandpile.reference.loader import LoadedStabilizer, OutOfWork
from harness.sandpile.reference.observation import Crash


def _as_array(rows: object) -> object:
    # A mutant's rows may be ragged, and it is for the user's invariant to notice that.
    with suppress(ValueError):
        return np.array(rows)
    return rows


@dataclass(frozen=True, eq=False)
class FinalState:
    """The grids are arrays, as from `harness.stabilize`."""

    heights: Any
    odometer: Any
    topplings: int
    sink_loss: int

    @classmethod
    def of(cls, result: Result) -> "FinalState":
        return cls(_as_array(result.heights), _as_array(result.odometer), result.topplings, result.sink_loss)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FinalState) and all(map(np.array_equal, vars(self).values(), vars(other).values()))


def told_call(start: Rows, result: Result) -> str:
    is_sound = is_grid(result.heights, (len(start), len(start[0])))
    heights = written(result.heights) if is_sound else f"{result.heights!r:.60}"
    return f"{written(start)} gives {heights} with a sink loss of {result.sink_loss!r:.20}"


@lru_cache(maxsize=4096)
def _needed(start: Rows) -> int:
    if not (result := reference.stabilize(start)).complete:
        raise OverBudget(f"asked for more than {reference.DEFAULT_CAP:,} topplings")
    return result.topplings


class Abandoned(BaseException):
    """The stabilizer gave no result: it had this `crash`, or else it reached its cap."""

    def __init__(self, crash: Crash | None) -> None:
        self.crash = crash


class Stabilize:
    """It keeps its `calls`, and whether one of them was `abandoned`."""

    def __init__(self, stabilizer: LoadedStabilizer) -> None:
        self._stabilizer = stabilizer
        self.calls: list[tuple[Rows, Result]] = []
        self.abandoned: Abandoned | None = None

    def __call__(self, lattice: object, *, schedule: str = "queue", seed: int = 0) -> FinalState:
        start, order, seed = as_rows(as_lattice(lattice)), Schedule(schedule), whole_number(seed, "the seed")
        cap = 2 * _needed(start) + 8
        self._stabilizer.limit(60 * cap + 4 * len(start) * len(start[0]) + 200)
        try:
            result = self._stabilizer(start, order, cap, seed)
        except (Exception, SystemExit, OutOfWork) as error:
            self.abandoned = Abandoned(Crash.of(error))
            raise self.abandoned from None
        if result.complete is not True:
            self.abandoned = Abandoned(None)
            raise self.abandoned
        self.calls.append((start, result))
        return FinalState.of(result)
