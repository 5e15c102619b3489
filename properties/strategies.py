"""Hypothesis strategies for lattices, as lists of rows.

Every integer is drawn from a range below 100. Hypothesis mixes larger constants from whatever local
modules happen to be imported into wider ranges, and the same seed would then draw other lattices.
"""

from hypothesis import strategies as st

Grid = list[list[int]]
Shape = tuple[int, int]

# A fault in a comparison shows only at a threshold or just under it.
_TELLING_HEIGHTS = st.sampled_from((0, 3, 4, 7, 8, 2, 5))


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


def strips(max_length: int = 9) -> st.SearchStrategy[Shape]:
    """The shapes 1×N and N×1."""
    return st.tuples(st.integers(2, max_length), st.booleans()).map(
        lambda drawn: (drawn[0], 1) if drawn[1] else (1, drawn[0])
    )
