"""Hypothesis strategies for lattices, as lists of rows.

Our own cases draw every integer from a range below 100. Hypothesis mixes larger constants from whatever local
modules happen to be imported into wider ranges, and the same seed would then draw other lattices.
"""

from hypothesis import strategies as st

from harness.model.lattice import whole_number
from harness.model.limits import MAX_GRAINS, MAX_SIDE

Grid = list[list[int]]
Shape = tuple[int, int]

# A fault in a comparison shows only at a threshold or just under it.
_TELLING_HEIGHTS = st.sampled_from((0, 3, 4, 7, 8, 2, 5))
_PATCH_SIDE = 8


def shapes(*, min_side: int = 1, max_side: int = 6, square: bool = False) -> st.SearchStrategy[Shape]:
    """(rows, columns) pairs."""
    side = st.integers(min_side, max_side)
    return side.map(lambda length: (length, length)) if square else st.tuples(side, side)


def grids(shape: Shape, heights: st.SearchStrategy[int]) -> st.SearchStrategy[Grid]:
    """Lattices of one shape, with every cell drawn on its own."""
    rows, columns = shape
    cells = st.lists(heights, min_size=rows * columns, max_size=rows * columns)
    return cells.map(lambda flat: [flat[at : at + columns] for at in range(0, len(flat), columns)])


def near_thresholds(shape: st.SearchStrategy[Shape]) -> st.SearchStrategy[Grid]:
    """Heights at and around 4 and 8."""
    return shape.flatmap(lambda drawn: grids(drawn, _TELLING_HEIGHTS))


def dense(shape: st.SearchStrategy[Shape]) -> st.SearchStrategy[Grid]:
    """No room to spare anywhere, so avalanches cross the lattice."""
    return shape.flatmap(lambda drawn: grids(drawn, st.sampled_from((3, 4, 2, 5, 6))))


@st.composite
def boundary_piles(draw: st.DrawFn, shape: st.SearchStrategy[Shape]) -> Grid:
    """One pile, in a corner or on an edge of an evenly filled lattice."""
    rows, columns = draw(shape)
    fill = draw(st.integers(0, 3))
    grid = [[fill] * columns for _ in range(rows)]
    last_row, last_column = rows - 1, columns - 1
    boundary = [(r, c) for r in (0, rows // 2, last_row) for c in (0, columns // 2, last_column)]
    del boundary[4]
    row, column = draw(st.sampled_from(boundary))
    grid[row][column] = draw(st.integers(4, 24))
    return grid


@st.composite
def ending_full(draw: st.DrawFn, shape: st.SearchStrategy[Shape]) -> Grid:
    """Lattices that end nearly full, where every cell could topple once too often and leave no negative height.

    Few random lattices end so, and so these are built from their result. When every cell topples once, each loses just
    the grains that it sends over the edge. Adding those grains to a nearly full lattice brings about such a round.
    """
    rows, columns = draw(shape)
    result = draw(grids((rows, columns), st.sampled_from((3, 2))))
    rounds = draw(st.integers(2, 3))
    return [
        [height + rounds * sum((r == 0, r == rows - 1, c == 0, c == columns - 1)) for c, height in enumerate(row)]
        for r, row in enumerate(result)
    ]


def strips(max_length: int = 9) -> st.SearchStrategy[Shape]:
    """The shapes 1×N and N×1."""
    return st.tuples(st.integers(2, max_length), st.booleans()).map(
        lambda drawn: (drawn[0], 1) if drawn[1] else (1, drawn[0])
    )


def placed(patch: Grid, shape: Shape, anchor: tuple[int, int]) -> Grid:
    """`patch` on an empty lattice. `anchor` gives its place down and across: 0 first, 1 in the middle, 2 last."""
    (rows, columns), width = shape, len(patch[0])
    top, left = (rows - len(patch)) * anchor[0] // 2, (columns - width) * anchor[1] // 2
    grid = [[0] * columns for _ in range(rows)]
    for offset, row in enumerate(patch):
        grid[top + offset][left : left + width] = row
    return grid


def lattices(
    *, min_side: int = 1, max_side: int | None = None, square: bool = False, max_height: int = 24
) -> st.SearchStrategy[Grid]:
    """Lattices that bring out faults, as lists of rows: heights around 4 and 8, dense ones, and piles on edges.

    `max_side` defaults to five more than `min_side`. Hypothesis cannot draw every cell of a large lattice,
    so past 8×8 the sand lies in a patch, at a corner, on an edge or in the middle.
    """
    min_side = whole_number(min_side, "min_side", 1, MAX_SIDE)
    max_side = min_side + 5 if max_side is None else whole_number(max_side, "max_side", min_side, MAX_SIDE)
    max_height = whole_number(max_height, "max_height", 0, MAX_GRAINS)
    return _patched(shapes(min_side=min_side, max_side=max_side, square=square), max_height)


@st.composite
def _patched(draw: st.DrawFn, shape: st.SearchStrategy[Shape], max_height: int) -> Grid:
    rows, columns = draw(shape)
    inner = min(rows, _PATCH_SIDE), min(columns, _PATCH_SIDE)
    kinds = (kind(st.just(inner)) for kind in (near_thresholds, dense, boundary_piles))
    drawn = draw(st.one_of(*kinds, grids(inner, st.integers(0, max_height))))
    patch = [[min(height, max_height) for height in row] for row in drawn]
    if inner == (rows, columns):
        return patch
    return placed(patch, (rows, columns), draw(st.tuples(st.integers(0, 2), st.integers(0, 2))))
