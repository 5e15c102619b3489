"""The audit's cases before they have a cap: lattices that Hypothesis draws, each with the runs to make on it.

Hypothesis draws only the lattices. It repeats the choices that it made early on, so whatever must have a share, such as
a family, a kind of run or a tight cap, is dealt in turn.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import cycle, islice
from random import Random

from hypothesis import strategies as st

from harness.model import presets
from harness.model.result import Rows
from harness.properties import strategies
from harness.properties.case import Case
from harness.properties.drawing import draw

# A case's cost is its topplings, and every mutant pays it.
MOST_TOPPLINGS = 64


def roomy_cap(needed: int) -> int:
    """A mutant may rightly need more topplings than the unmutated code does."""
    return 2 * needed + 8


class CapRule(Enum):
    """Where the cap stands in relation to the topplings that the unmutated code needs."""

    ROOMY = "roomy"
    EXACT = "exact"
    ONE_SHORT = "one short"
    HALFWAY = "halfway"


@dataclass(frozen=True)
class Draft:
    """The cap of its `case` is the most that it may be given."""

    family: str
    case: Case
    cap_rule: CapRule = CapRule.ROOMY

    def capped(self, needed: int) -> Case:
        caps = {
            CapRule.ROOMY: min(roomy_cap(needed), self.case.cap),
            CapRule.EXACT: needed,
            CapRule.ONE_SHORT: max(needed - 1, 0),
            CapRule.HALFWAY: needed // 2,
        }
        return replace(self.case, cap=caps[self.cap_rule])

    def on(self, start: Sequence[Sequence[int]]) -> "Draft":
        """The same runs and cap rule, on another lattice."""
        initial, added = _split(start, (1,))
        return replace(self, case=replace(self.case, initial=initial, added=added))


def plain(start: Sequence[Sequence[int]]) -> Draft:
    """Every run, with room to finish."""
    return Draft("shrunk", Case(*_split(start, (2,)), MOST_TOPPLINGS, other_seed=1, turn=7, staged=True, pauses=(1, 1)))


def _split(start: Sequence[Sequence[int]], halves: Sequence[int]) -> tuple[Rows, Rows]:
    """`start` as initial + added, where the cells take turns to hold 0, 1 or 2 halves initially."""
    share = cycle(halves)
    initial = tuple(tuple(height * next(share) // 2 for height in row) for row in start)
    added = tuple(
        tuple(height - held for height, held in zip(row, first, strict=True))
        for row, first in zip(start, initial, strict=True)
    )
    return initial, added


def with_every_run(start: Sequence[Sequence[int]], cap: int, chance: Random) -> Case:
    seed = chance.randrange(100)
    return Case(
        *_split(start, chance.choices((0, 1, 2), k=3)),
        cap,
        seed,
        other_seed=seed + chance.randint(1, 5),
        turn=chance.randint(1, 7),
        staged=True,
        pauses=(chance.randrange(4), chance.randrange(4)),
    )


@st.composite
def _presets(pick: st.DrawFn) -> strategies.Grid:
    side = 2 * pick(st.integers(4, 32)) + 1
    grains = pick(st.integers(1, 10)) * 10 ** pick(st.sampled_from((1, 0, 2, 4)))
    added = presets.additions(pick(st.sampled_from(presets.Preset)), side, side, grains, seed=pick(st.integers(0, 99)))
    grid: strategies.Grid = (added + pick(st.integers(0, 3))).tolist()
    return grid


FAMILIES = {
    "tiny": strategies.near_thresholds(strategies.shapes(max_side=3)),
    "strip": strategies.near_thresholds(strategies.strips()),
    "boundary pile": strategies.boundary_piles(strategies.shapes(min_side=2, max_side=6)),
    "dense": strategies.dense(strategies.shapes(min_side=2, max_side=3)),
    "ends full": strategies.ending_full(strategies.shapes(min_side=2, max_side=3)),
    "preset": _presets(),
}
_ROUND = ("tiny", "strip", "boundary pile", "tiny", "dense", "ends full", "strip", "tiny", "boundary pile", "tiny")
_FAMILY_ROTA = (*_ROUND, "preset", *_ROUND * 4)
# Its length is no multiple of three, so each rule meets each kind of run.
_CAP_ROTA = (*CapRule, *[CapRule.ROOMY] * 16, CapRule.EXACT, *[CapRule.ROOMY] * 8)


def shares(count: int) -> Counter[str]:
    return Counter(islice(cycle(_FAMILY_ROTA), count))


def draft_of(family: str, start: strategies.Grid, number: int, seed: int) -> Draft:
    """Return case `number` of an audit. It has one kind of extra run, which nearly halves what every mutant must do."""
    every = with_every_run(start, MOST_TOPPLINGS, Random(f"{seed} {number}"))
    bare = Case(every.initial, every.added, every.cap, every.seed)
    kinds = (
        replace(bare, other_seed=every.other_seed, pauses=every.pauses),
        replace(bare, turn=every.turn),
        replace(bare, staged=True),
    )
    return Draft(family, bare if family == "preset" else kinds[number % 3], _CAP_ROTA[number % len(_CAP_ROTA)])


def draw_drafts(count: int, seed: int) -> list[Draft]:
    drawn = ((name, start) for name, share in shares(count).items() for start in draw(FAMILIES[name], share, seed))
    return [draft_of(family, start, number, seed) for number, (family, start) in enumerate(drawn)]
