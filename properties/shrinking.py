"""From a lattice that shows a fault to the smallest one that does."""

import json
from collections.abc import Callable, Iterator

from hypothesis import strategies as st

from harness.model.result import Rows
from harness.properties.case import turned
from harness.properties.drawing import search
from harness.properties.strategies import grids

Shows = Callable[[Rows], bool]

# Hypothesis stops at a local minimum, so it is offered the smallest shapes and the lowest piles first.
_LADDER = (
    ((1, 1), 16),
    ((1, 2), 4),
    ((2, 1), 4),
    ((1, 2), 8),
    ((2, 1), 8),
    ((1, 3), 4),
    ((3, 1), 4),
    ((2, 2), 4),
    ((2, 2), 8),
    ((2, 3), 8),
    ((3, 2), 8),
    ((3, 3), 8),
)
_TRIES = 130
_LOW_PILE = 40
_MOST_CELLS_WRITTEN = 25


def size(rows: Rows) -> tuple[int, int]:
    """The order in which lattices count as smaller: by cells, then by grains."""
    return len(rows) * len(rows[0]), sum(map(sum, rows))


def is_large_and_even(rows: Rows) -> bool:
    return size(rows)[0] > _MOST_CELLS_WRITTEN and min(map(min, rows)) == max(map(max, rows))


def written(rows: Rows) -> str:
    cells, grains = size(rows)
    if is_large_and_even(rows):
        return f"{len(rows)}x{len(rows[0])} cells of {rows[0][0]:,} grains each"
    if cells > _MOST_CELLS_WRITTEN:
        return f"{len(rows)}x{len(rows[0])} cells with {grains:,} grains in all"
    return json.dumps(rows, separators=(",", ":"))


def smallest(known: Rows, shows: Shows, seed: int) -> Rows:
    """The smallest lattice that Hypothesis finds and shrinks, or else `known` pared down."""
    for shape, highest in _LADDER:
        if shape[0] * shape[1] > size(known)[0]:
            break
        lattices = grids(shape, st.integers(0, highest)).map(lambda grid: tuple(map(tuple, grid)))
        if found := search(lattices, shows, _TRIES, seed):
            return pare(found, shows)
    pared = pare(known, shows)
    # A fault that shows for only some numbers of grains stops the halving early.
    lowered = (_lowered(pared, most) for most in range(min(max(map(max, pared)), _LOW_PILE)))
    return next((pare(rows, shows) for rows in lowered if shows(rows)), pared)


def _lowered(rows: Rows, most: int) -> Rows:
    return tuple(tuple(min(value, most) for value in row) for row in rows)


def pare(rows: Rows, shows: Shows, tries: int = 3_000) -> Rows:
    """Cut rows, columns and grains for as long as the fault still shows, within `tries` attempts."""
    seen = {rows}
    while True:
        for smaller in _reductions(rows):
            if smaller in seen:
                continue
            if len(seen) > tries:
                return rows
            seen.add(smaller)
            if shows(smaller):
                rows = smaller
                break
        else:
            return rows


def _steps(amount: int) -> Iterator[int]:
    while amount:
        yield amount
        amount //= 2


def _reductions(rows: Rows) -> Iterator[Rows]:
    height, width = len(rows), len(rows[0])
    for cut in _steps(max(height, width) - 1):
        for down, right in ((cut, cut), (cut, 0), (0, cut)):
            if down < height and right < width:
                for top, left in ((0, 0), (down, right), (down // 2, right // 2)):
                    yield tuple(row[left : left + width - right] for row in rows[top : top + height - down])
    highest = max(map(max, rows))
    for cut in _steps(highest):
        yield _lowered(rows, highest - cut)
    if is_large_and_even(rows):
        # With a few grains less here and there, it would be harder to read and no easier to debug.
        return
    for r, row in enumerate(rows):
        for c, value in enumerate(row):
            for cut in _steps(value):
                yield (*rows[:r], (*row[:c], value - cut, *row[c + 1 :]), *rows[r + 1 :])
    # No smaller, but with the piles nearer the top left, which may let another cut through.
    yield from (image for image in (turned(rows, turn) for turn in (1, 2, 3)) if image > rows)
