"""The audit's cases as Hypothesis draws them: in families with fixed shares, and with no cap yet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import cycle, islice

from hypothesis import strategies as st

from harness.model import presets
from harness.model.lattice import as_rows
from harness.model.result import Rows
from harness.properties import strategies
from harness.properties.case import Case
from harness.properties.drawing import draw

# A case's cost is its topplings, and every mutant pays it.
MOST_TOPPLINGS = 64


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
            CapRule.ROOMY: min(2 * needed + 8, self.case.cap),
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


_SEEDS = st.integers(0, 99)
_PAUSES = st.tuples(st.integers(0, 3), st.integers(0, 3))
_CAP_RULES = st.sampled_from((*CapRule, *[CapRule.ROOMY] * 6))


@st.composite
def _lattice_drafts(pick: st.DrawFn, family: str, lattices: st.SearchStrategy[strategies.Grid]) -> Draft:
    initial, added = _split(pick(lattices), pick(st.tuples(*[st.sampled_from((2, 1, 0))] * 3)))
    seed = pick(_SEEDS)
    case = Case(initial, added, MOST_TOPPLINGS, seed)
    # Each case asks for one kind of extra run, which nearly halves what every mutant must do.
    extra = pick(st.sampled_from(("reseeded", "turned", "staged")))
    if extra == "reseeded":
        case = replace(case, other_seed=seed + pick(st.integers(1, 5)), pauses=pick(_PAUSES))
    elif extra == "turned":
        case = replace(case, turn=pick(st.integers(1, 7)))
    else:
        case = replace(case, staged=True)
    return Draft(family, case, pick(_CAP_RULES))


@st.composite
def _preset_drafts(pick: st.DrawFn) -> Draft:
    side = 2 * pick(st.integers(4, 32)) + 1
    grains = pick(st.integers(1, 10)) * 10 ** pick(st.sampled_from((1, 0, 2, 4)))
    seed = pick(_SEEDS)
    initial = presets.filled(side, side, pick(st.integers(0, 3)))
    added = presets.additions(pick(st.sampled_from(presets.Preset)), side, side, grains, seed=seed)
    return Draft("preset", Case(as_rows(initial), as_rows(added), MOST_TOPPLINGS, seed), pick(_CAP_RULES))


_LATTICES = {
    "tiny": strategies.near_thresholds(strategies.shapes(max_side=3)),
    "strip": strategies.near_thresholds(strategies.strips()),
    "boundary pile": strategies.boundary_piles(strategies.shapes(min_side=2, max_side=6)),
    "dense": strategies.dense(strategies.shapes(min_side=2, max_side=4)),
}
FAMILIES = {name: _lattice_drafts(name, lattices) for name, lattices in _LATTICES.items()}
FAMILIES["preset"] = _preset_drafts()

# Left to itself Hypothesis favours whichever family it tried first, so each gets a share of its own.
_ROUND = ("tiny", "strip", "boundary pile", "tiny", "dense", "tiny", "strip", "tiny")
_ROTA = (*_ROUND, "preset", *_ROUND * 4)


def shares(count: int) -> Counter[str]:
    return Counter(islice(cycle(_ROTA), count))


def draw_drafts(count: int, seed: int) -> list[Draft]:
    return [draft for family, share in shares(count).items() for draft in draw(FAMILIES[family], share, seed)]
