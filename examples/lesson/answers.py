"""Answers to the exercises in mine.py."""

import numpy as np
from hypothesis import strategies as st


def never_gains(start, result):
    """Toppling makes no new grains."""
    return result.heights.sum() <= start.sum()


def grains_balance(start, result):
    """Every grain stays on the lattice, or is counted in `result.sink_loss`."""
    return result.heights.sum() + result.sink_loss == start.sum()


def cells_balance(start, result):
    """A cell loses four grains each time it topples, and gains one each time a neighbour does."""
    counts = np.pad(result.odometer, 1)
    received = counts[:-2, 1:-1] + counts[2:, 1:-1] + counts[1:-1, :-2] + counts[1:-1, 2:]
    assert (result.heights == start - 4 * result.odometer + received).all(), "the counts do not give the heights"


def in_two_stages(stabilize, start):
    """Adding the grains half at a time gives the same heights as adding them all at once."""
    first = start // 2
    return stabilize(stabilize(first).heights + start - first).heights == stabilize(start).heights


def one_cell():
    """A weak strategy, to start from."""
    return st.integers(0, 7).map(lambda height: [[height]])


@st.composite
def rectangles(draw):
    """1 to 4 rows, all of the same length from 1 to 4, with heights from 0 to 9."""
    rows, columns = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    return [[draw(st.integers(0, 9)) for _ in range(columns)] for _ in range(rows)]
