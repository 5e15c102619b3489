"""Guessing the odometer: from final heights it is the solution of a Poisson problem."""

import numpy as np
from numpy.typing import NDArray

from harness.model.engine import kernels
from harness.model.engine.kernels import Field
from harness.model.engine.pile import Pile
from harness.model.lattice import Lattice

# Heights up to here are sampled, since their texture decides the final pattern. Only the rest is averaged.
_TEXTURE = 31
# Toppling is vectorised and untoppling is not, so the guess is made to err low: heights are raised by
# this over the side of what toppled. On a wide pile a guess that is too high costs more, so there it is doubled.
_MARGIN = 18
_WIDE = 900
# So many cells are transformed at a time, so that they stay in the processor's cache.
_BLOCK = 1 << 15


def _sine_transform(field: Field) -> None:
    """Apply it in place, along both axes. Doing so twice multiplies by (rows + 1) * (columns + 1) / 4.

    SciPy has one, but it leaves a pool of threads on which any later fork of the caller's process may deadlock.
    """
    for lines in (field, field.T):
        count, length = lines.shape
        step = max(_BLOCK // length, 1)
        padded = np.zeros((min(step, count), 2 * (length + 1)))
        for first in range(0, count, step):
            block = lines[first : first + step]
            padded[: len(block), 1 : length + 1] = block
            block[:] = np.fft.rfft(padded[: len(block)]).imag[:, 1:-1]


def counts_that_remove(grains: Field) -> Lattice:
    """The toppling counts, rounded, that take `grains` from each cell. `grains` is used up."""
    down, right = (4 * np.sin(np.arange(1, n + 1) * (np.pi / 2 / (n + 1))) ** 2 for n in grains.shape)
    _sine_transform(grains)
    grains /= (down[:, None] + right) * ((len(down) + 1) * (len(right) + 1) / 4)
    _sine_transform(grains)
    counts: Lattice = np.rint(grains).astype(np.int64)
    return counts


def lower_bound(start: Lattice) -> Lattice:
    """No cell ends above 3, so every cell topples at least this often."""
    return np.maximum(counts_that_remove(start - 3.0), 0)


def _positions(side: int, other_side: int) -> Field:
    """Where cells lie in a lattice of another side, counted from the sink so that both sinks coincide."""
    return np.arange(1, side + 1) * ((other_side + 1) / (side + 1))


def halved(start: Lattice) -> Lattice:
    """A lattice of half the side whose result looks like that of `start`, at half the size."""
    rows, columns = start.shape
    shape = rows // 2, columns // 2
    # Sampling at random keeps the mean of stripes and chequers. The result does not depend on it.
    picks = np.random.default_rng(0).integers(0, 4, shape, dtype=np.int8)
    down, right = ((_positions(half, side) - 1).astype(np.intp) for half, side in zip(shape, start.shape, strict=True))
    half: Lattice = np.minimum(start[down[:, None] + (picks >> 1), right + (picks & 1)], _TEXTURE)
    if start.max() > _TEXTURE:
        piles = np.zeros((shape[0] + 2, shape[1] + 2))
        excess = np.maximum(start - _TEXTURE, 0)
        kernels.gather(excess, piles, _positions(rows, shape[0]), _positions(columns, shape[1]))
        area = (shape[0] + 1) * (shape[1] + 1) / ((rows + 1) * (columns + 1))
        half += np.rint(piles[1:-1, 1:-1] * area).astype(np.int64)
    return half


def from_half(start: Lattice, half_start: Lattice, half: Pile) -> Lattice:
    """The odometer that would leave `start` with the final heights of `half`, enlarged and slightly raised."""
    guess = np.zeros_like(start)
    toppled = half.odometer > 0
    if not toppled.any():
        return guess
    # Only the box that toppled is solved, so a small pile costs little on a large lattice.
    box, places = [], []
    for axis in (0, 1):
        used = np.flatnonzero(toppled.any(axis=1 - axis)) + 1
        positions = _positions(start.shape[axis], toppled.shape[axis])
        first, last = np.searchsorted(positions, (used[0] - 2, used[-1] + 2))
        box.append(slice(first, last))
        places.append(positions[first:last])
    window, narrowest = tuple(box), min(map(len, places))
    margin = _MARGIN * (2 if narrowest > _WIDE else 1) / narrowest
    # Where nothing toppled, the fine lattice keeps its own texture and only gains what the half gained.
    leaving = _enlarged(toppled, places)
    leaving *= start[window]
    leaving += _enlarged(np.where(toppled, -margin, half_start) - half.heights, places)
    guess[window] = np.maximum(counts_that_remove(leaving), 0)
    return guess


def _enlarged(values: NDArray[np.generic], places: list[Field]) -> Field:
    """`values` interpolated at these positions down and across."""
    field = np.pad(values.astype(np.float64), 1, mode="edge")
    for axis, positions in enumerate(places):
        before, share = positions.astype(np.intp), np.expand_dims(positions % 1, 1 - axis)
        field = field.take(before, axis) * (1 - share) + field.take(before + 1, axis) * share
    return field
