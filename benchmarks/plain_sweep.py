"""The yardstick: a plain compiled sweep that topples in bulk, in place. `plain_sweep.py START.npy OUT.npy`."""

import sys

import numpy as np

from harness.model.engine.compiled import compiled
from harness.model.lattice import Lattice


@compiled
def sweep_until_stable(grid: Lattice) -> None:
    """`grid` has a border, which is the sink."""
    unstable = True
    while unstable:
        unstable = False
        for r in range(1, grid.shape[0] - 1):
            for c in range(1, grid.shape[1] - 1):
                if grid[r, c] >= 4:
                    share = grid[r, c] >> 2
                    grid[r, c] &= 3
                    grid[r - 1, c] += share
                    grid[r + 1, c] += share
                    grid[r, c - 1] += share
                    grid[r, c + 1] += share
                    unstable = True


def stabilize(start: Lattice) -> Lattice:
    grid = np.pad(start, 1)
    sweep_until_stable(grid)
    return grid[1:-1, 1:-1]


if __name__ == "__main__":
    np.save(sys.argv[2], stabilize(np.load(sys.argv[1])))
