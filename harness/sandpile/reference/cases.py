"""The cases of an audit, ours or the user's, and what the report says of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.model.result import Result, Rows
from harness.properties.deep import deep_drafts
from harness.properties.drafts import Draft, draw_drafts
from harness.properties.shrinking import size, written
from harness.sandpile.reference.own_lattices import own_drafts
from harness.sandpile.reference.settings import ReferenceSettings
from harness.wording import counted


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
            return cls(*own_drafts(settings.lattices, settings.examples, settings.seed), settings.lattices)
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
