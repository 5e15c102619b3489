"""Scenarios in which the two sides of the edited comparison meet, found by the secant method."""

import ast
import math
from collections.abc import Callable, Iterator, Sequence

from harness.project.explain.holes import LONGEST, Hole, holes_of
from harness.project.explain.variation import diverse
from harness.project.plugin.calls.messages import Scenario

_MOST_SEEDS, _MOST_HOLES, _MOST_STEPS, _LARGEST = 6, 8, 8, 1e13
# A small step may be lost to rounding, as in `seconds // 60`.
_FIRST_STEPS = (1, 100, 100_000)
Gap = Callable[[Scenario], float | None]
"""The comparison's left side minus its right, in a scenario that reaches it."""


def _size(hole: Hole) -> int | float | None:
    """Return what can be moved about it: a number itself, or else a length."""
    if isinstance(hole.value, bool) or hole.kind in (ast.Dict, ast.Set):
        return None
    if isinstance(hole.value, str | bytes):
        return len(hole.value)
    return hole.value if isinstance(hole.value, int | float) else len(hole.elements)


def _with_size(seed: Scenario, hole: Hole, size: float) -> Scenario | None:
    if isinstance(hole.value, int | float):
        text = repr(float(round(size, 9)) if isinstance(hole.value, float) else round(size))
    elif 0 <= size <= LONGEST:
        text = hole.resized(round(size))
    else:
        return None
    return seed._replace(code=hole.filled(seed.code, text), test="")


def _by_moving(seed: Scenario, hole: Hole, size: float, gap_of: Gap) -> Iterator[Scenario]:
    def gap_at(size: float) -> float | None:
        moved = _with_size(seed, hole, size) if abs(size) < _LARGEST else None
        gap = moved and gap_of(moved)
        return gap if gap is not None and math.isfinite(gap) else None

    if (gap := gap_at(size)) is None:
        return
    others = ((size + step, gap_at(size + step)) for first in _FIRST_STEPS for step in (first, -first))
    other, other_gap = next((each for each in others if each[1] not in (None, gap)), (size, None))
    slope = None
    for _ in range(_MOST_STEPS):
        if other_gap is None or other_gap == gap or other == size:
            break
        slope = (other_gap - gap) / (other - size)
        guess = size - gap / slope
        other, other_gap, size = size, gap, guess if isinstance(hole.value, float) else round(guess)
        # It may be past another check that comes first, and so be out of reach by just one step.
        if not (gap := gap_at(size)):
            break
    # A mutant may have moved the boundary by one, of the input or of what is compared.
    for step in (0, 1, -1, 1 / slope, -1 / slope) if slope else ():
        yield from filter(None, [abs(size + step) < _LARGEST and _with_size(seed, hole, size + step)])


def with_sides_equal(seeds: Sequence[Scenario], gap_of: Gap) -> Iterator[Scenario]:
    """Each has one literal changed. The seeds whose sides are nearest go first."""
    gaps = {seed: abs(gap) for seed in seeds if (gap := gap_of(seed)) is not None and holes_of(seed.code)}
    for seed in diverse(sorted(gaps, key=lambda each: (not each.fixtures, gaps[each])))[:_MOST_SEEDS]:
        for hole in holes_of(seed.code)[::-1][:_MOST_HOLES]:
            if (size := _size(hole)) is not None:
                yield from _by_moving(seed, hole, size, gap_of)
