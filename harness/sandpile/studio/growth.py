"""One frame of the Growth view. The page holds the pile, so the server keeps nothing between frames."""

import numpy as np

from harness.errors import UsageError
from harness.model.engine.pile import Pile
from harness.model.lattice import Lattice
from harness.sandpile.large.proven import Stabilization, certified, stabilize

MOST_SIDE = 600
MOST_GRAINS = 100_000
# Up to here, toppling on from the last frame is quicker than guessing afresh.
_FEW_GRAINS = 5_000
_MARGIN = 6


def _topple(start: Lattice) -> Stabilization:
    pile = Pile(start)
    pile.topple()
    return certified(start, pile.heights.astype(np.int64), pile.odometer)


def _around_the_sand(start: Lattice) -> tuple[slice, ...]:
    occupied = (np.flatnonzero(start.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(max(at[0] - _MARGIN, 0), at[-1] + _MARGIN + 1) if len(at) else slice(None) for at in occupied)


def next_frame(heights: bytes, rows: int, columns: int, grains: int) -> tuple[Lattice, int]:
    """The certified heights and sink loss, after `grains` fall on the centre of a pile given as a byte a cell."""
    cells = np.frombuffer(heights, np.uint8)
    if len(cells) != rows * columns or cells.max() > 3:
        raise UsageError(f"the pile must be {rows}x{columns} bytes, each from 0 to 3")
    start = cells.reshape(rows, columns).astype(np.int64)
    start[rows // 2, columns // 2] += grains
    if grains > _FEW_GRAINS:
        result = stabilize(start)
        return result.heights, result.sink_loss
    window = _around_the_sand(start)
    result = _topple(start[window])
    # If no grain left the window, the cells around it had no part in the result.
    if result.sink_loss and result.heights.shape != start.shape:
        result = _topple(start)
        return result.heights, result.sink_loss
    start[window] = result.heights
    return start, result.sink_loss
