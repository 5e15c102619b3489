"""Three invariants, each stronger than the last. docs/lesson.md tries them in turn."""

import numpy as np


def never_gains(start, result):
    return result.heights.sum() <= start.sum()


def grains_balance(start, result):
    return result.heights.sum() + result.sink_loss == start.sum()


def cells_balance(start, result):
    counts = np.pad(result.odometer, 1)
    received = counts[:-2, 1:-1] + counts[2:, 1:-1] + counts[1:-1, :-2] + counts[1:-1, 2:]
    assert (result.heights == start - 4 * result.odometer + received).all(), "the counts do not give the heights"
