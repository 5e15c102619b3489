"""Its strategies make plain lists, without the code under test."""

import copy

from hypothesis import given
from hypothesis import strategies as st
from sandpile import add, grains, is_stable, lost, stabilize

SHAPES = st.tuples(st.integers(1, 6), st.integers(1, 6))


def grids_of(shape):
    rows, columns = shape
    return st.lists(st.lists(st.integers(0, 9), min_size=columns, max_size=columns), min_size=rows, max_size=rows)


GRIDS = SHAPES.flatmap(grids_of)
PAIRS = SHAPES.flatmap(lambda shape: st.tuples(grids_of(shape), grids_of(shape)))


def transposed(grid):
    return [list(column) for column in zip(*grid, strict=True)]


@given(GRIDS)
def test_the_result_is_stable(grid):
    assert is_stable(stabilize(grid)[0])


@given(GRIDS)
def test_only_a_stable_grid_stays_as_it_is(grid):
    assert (stabilize(grid)[0] == grid) == is_stable(grid)


@given(GRIDS)
def test_grains_stay_or_are_lost_at_the_edge(grid):
    final, topplings = stabilize(grid)
    assert grains(final) + lost(topplings) == grains(grid)


@given(GRIDS)
def test_the_start_is_kept(grid):
    before = copy.deepcopy(grid)
    stabilize(grid)
    assert grid == before


@given(GRIDS)
def test_turning_commutes_with_toppling(grid):
    assert stabilize(transposed(grid))[0] == transposed(stabilize(grid)[0])


@given(GRIDS)
def test_mirroring_commutes_with_toppling(grid):
    assert stabilize(grid[::-1])[0] == stabilize(grid)[0][::-1]


@given(PAIRS)
def test_sand_may_be_added_before_or_after(pair):
    first, second = pair
    assert add(first, second) == add(stabilize(first)[0], second)


@given(PAIRS)
def test_addition_commutes(pair):
    assert add(*pair) == add(*pair[::-1])
