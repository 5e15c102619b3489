"""Stabilizers as people write them, for docs/check.md. The last one is wrong."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.int64]


def in_place(grid: Grid) -> None:
    while (times := grid // 4).any():
        grid %= 4
        grid[1:] += times[:-1]
        grid[:-1] += times[1:]
        grid[:, 1:] += times[:, :-1]
        grid[:, :-1] += times[:, 1:]


class Sandpile:
    """Changes an attribute."""

    def __init__(self, rows: int, columns: int) -> None:
        self.grid: Grid = np.zeros((rows, columns), dtype=np.int64)

    def relax(self) -> None:
        in_place(self.grid)


def relax_padded(grid: Grid) -> None:
    """The outer ring is the sink."""
    in_place(grid[1:-1, 1:-1])


def forgiving(grid: Grid) -> Grid:
    while (grid >= 4).any():
        row, column = np.argwhere(grid >= 4)[0]
        grid[row, column] -= 4
        for neighbour in (row - 1, column), (row, column + 1), (row + 1, column), (row, column - 1):
            with suppress(IndexError):
                grid[neighbour] += 1
    return grid
