"""The exercises of docs/lesson.md. Replace each `raise`; answers.py has one way to do it."""

import numpy as np  # noqa: F401
from hypothesis import strategies as st


def never_gains(start, result):
    """Toppling makes no new grains."""
    raise NotImplementedError("exercise 1")


def grains_balance(start, result):
    """Every grain stays on the lattice, or is counted in `result.sink_loss`."""
    raise NotImplementedError("exercise 2")


def cells_balance(start, result):
    """A cell loses four grains each time it topples, and gains one each time a neighbour does."""
    raise NotImplementedError("exercise 3")


def in_two_stages(stabilize, start):
    """Adding the grains half at a time gives the same heights as adding them all at once."""
    raise NotImplementedError("exercise 4")


def one_cell():
    """A weak strategy, to start from."""
    return st.integers(0, 7).map(lambda height: [[height]])


@st.composite
def rectangles(draw):
    """1 to 4 rows, all of the same length from 1 to 4, with heights from 0 to 9."""
    rows, columns = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    raise NotImplementedError(f"exercise 5: return {rows} rows of {columns} heights")
