"""The cases of an audit, ours or from the user's Hypothesis strategy, and what the report says of them."""

import inspect
import reprlib
import sys
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from hypothesis.errors import Unsatisfiable
from hypothesis.strategies import SearchStrategy

from harness.errors import UsageError, describe
from harness.model.errors import ModelError
from harness.model.lattice import as_lattice, as_rows
from harness.model.reference import stabilize
from harness.model.result import Result, Rows
from harness.properties.deep import deep_drafts
from harness.properties.drafts import MOST_TOPPLINGS, CapRule, Draft, draw_drafts, roomy_cap, with_every_run
from harness.properties.drawing import draw
from harness.properties.shrinking import size, written
from harness.runtime.budget import MIB, Budget
from harness.runtime.supervision import WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.reference.own_imports import Neighbours
from harness.sandpile.reference.settings import ReferenceSettings
from harness.wording import counted

# Every mutant makes six runs on each lattice.
_MOST_CELLS, _MOST_TOPPLINGS = 10_000, 30_000


def _strategy(name: str, neighbours: Neighbours) -> SearchStrategy[object]:
    found = neighbours.find()
    # `@st.composite` gives a function that returns the strategy.
    if inspect.isfunction(found):
        with neighbours.visible():
            found = found()
    if not isinstance(found, SearchStrategy):
        raise UsageError(f"{name} must be a Hypothesis strategy or a function that returns one, not {found!r:.60}")
    return found


def _checked(drawn: object, name: str) -> Rows:
    try:
        start = as_rows(lattice := as_lattice(drawn))
    except ModelError as error:
        raise UsageError(f"{name} drew {reprlib.repr(drawn)}, which is no lattice: {error}") from None
    if lattice.size > _MOST_CELLS or not stabilize(start, cap=_MOST_TOPPLINGS).complete:
        raise UsageError(
            f"{name} drew {written(start)}; a lattice may have {_MOST_CELLS:,} cells and need "
            f"{_MOST_TOPPLINGS:,} topplings, since every mutant is run on it"
        )
    return start


def _draw(name: str, count: int, seed: int, channel: Channel) -> None:
    """Send the lattices, or why there are none."""
    # Hypothesis draws constants of the loaded modules too, and which of ours are loaded depends on the command.
    for module in [each for each in sys.modules if each.partition(".")[0] in ("harness", "__main__")]:
        del sys.modules[module]
    try:
        neighbours = Neighbours(name, "--lattices")
        strategy = _strategy(name, neighbours)
        with neighbours.visible():
            # A strategy may fill the same array again and again.
            drawn, first, again = (draw(strategy.map(deepcopy), many, seed) for many in (count, 8, 8))
        if [_checked(each, name) for each in first] != [_checked(each, name) for each in again]:
            raise UsageError(f"{name} draws other lattices each time; take all chance from Hypothesis's own draws")
        answer: list[Rows] | str = [_checked(each, name) for each in drawn]
    except UsageError as error:
        answer = str(error)
    except Unsatisfiable:
        answer = f"{name} drew no lattice: its filters reject them all, or they are too large for Hypothesis"
    except BaseException as error:
        answer = f"drawing from {name} raised {describe(error)}"
    channel.send(answer)


def _own_drafts(name: str, count: int, seed: int) -> tuple[list[Draft], list[Draft]]:
    """Return each lattice with every run and room to finish, and each again under a tight cap.

    A strategy cannot choose the cap, so it must not get the blame for a fault that only a cap shows.
    """
    with forked(lambda channel: _draw(name, count, seed, channel)) as worker:
        try:
            starts: list[Rows] | str = worker.receive(Budget(cpu=30 + count / 5, wall=120 + count, memory=1024 * MIB))
        except WorkerLost as lost:
            starts = f"drawing from {name} {lost.detail}"
    if isinstance(starts, str):
        raise UsageError(starts)
    chance, tight = Random(seed), (CapRule.ONE_SHORT, CapRule.EXACT)
    cases = [with_every_run(start, roomy_cap(_MOST_TOPPLINGS), chance) for start in starts]
    # A quarter turn would give the strategy credit for a shape that it never drew.
    cases = [replace(case, turn=chance.randint(1, 3)) for case in cases]
    short = [replace(case, cap=MOST_TOPPLINGS, is_followed=True) for case in cases]
    return [Draft(name, case) for case in cases], [Draft(name, case, tight[at % 2]) for at, case in enumerate(short)]


def _shape(start: Rows) -> str:
    return f"{len(start)}x{len(start[0])}"


@dataclass(frozen=True)
class Cases:
    """Every mutant meets the `drawn` ones, and a survivor then the `further` ones. A `strategy` is the user's."""

    drawn: Sequence[Draft]
    further: Sequence[Draft]
    strategy: str | None

    @classmethod
    def of(cls, settings: ReferenceSettings) -> "Cases":
        if settings.lattices:
            return cls(*_own_drafts(settings.lattices, settings.examples, settings.seed), settings.lattices)
        return cls(draw_drafts(settings.examples, settings.seed), deep_drafts(settings.seed), None)

    @cached_property
    def every(self) -> list[Draft]:
        return [*self.drawn, *self.further]

    def examples_until(self, case: int) -> tuple[int, int] | None:
        """Return the number of this case's lattice and of the last. Ours come by family, so they have no order."""
        return (case % len(self.drawn) + 1, len(self.drawn)) if self.strategy else None

    def described(self, results: Sequence[Result]) -> tuple[str, ...]:
        """`results` are the original's, for all the cases. A short report gives only the first sentence."""
        starts = sorted((draft.case.start for draft in self.drawn), key=size)
        drawn, further = results[: len(starts)], results[len(starts) :]
        told = (
            f"{sum(each.topplings > 0 for each in drawn):,} toppled, "
            f"{sum(each.sink_loss > 0 for each in drawn):,} lost grains over the edge, "
            f"{sum(len(start) != len(start[0]) for start in starts):,} not square"
        )
        if self.strategy:
            return (
                f"{self.strategy} drew {counted(len(starts), 'lattice')} ({len(set(starts)):,} different), "
                f"{_shape(starts[0])} to {_shape(starts[-1])}, "
                f"with heights up to {max(max(map(max, start)) for start in starts):,}: {told}. "
                f"The middle one by size is {written(starts[len(starts) // 2])}",
                f"The longest run took {counted(max(each.topplings for each in drawn), 'toppling')}",
                "A mutant that survives those meets each again under a tight cap",
            )
        families = Counter(draft.family for draft in self.drawn)
        return (
            f"Hypothesis drew {counted(len(starts), 'case')}, and what survives those meets {len(further)} deep cases",
            "Drawn: " + ", ".join(f"{count:,} {family}" for family, count in families.items()),
            f"{told}, {sum(not each.complete for each in drawn):,} hit the cap, the largest {_shape(starts[-1])}",
            f"The deepest case took {max(run.topplings for run in further):,} topplings, "
            f"with counts up to {max(max(map(max, run.odometer)) for run in further):,} "
            f"and up to {max(run.peak for run in further):,} cells waiting",
        )
