"""A quick test that rules out nearly every wrong result, for when there are many guesses to certify.

A cell's count is a weighted sum of the grains that each cell has lost, and must be a whole number. The weights, which
are the Green's function, are found once for a few cells.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness.model.lattice import Lattice
from harness.model.result import Cell
from harness.properties.certificate import real_counts

# Off every axis of symmetry, so that a result and its mirror image do not pass alike.
_PLACES = ((0.31, 0.43), (0.58, 0.71))


class Screen:
    def __init__(self, shape: tuple[int, ...], grains: int) -> None:
        self._shape, self._tolerance = shape, 1e-6 + 1e-12 * grains

    def _weights_of(self, down: float, across: float) -> NDArray[np.float64]:
        one_grain = np.zeros(self._shape, np.int64)
        one_grain[int(down * self._shape[0]), int(across * self._shape[1])] = 1
        return real_counts(one_grain)

    @cached_property
    def _weights(self) -> list[NDArray[np.float64]]:
        return [self._weights_of(*place) for place in _PLACES]

    def _is_whole(self, counts: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(np.abs(counts - np.rint(counts)) <= self._tolerance)

    def passes(self, start: Lattice, final: Lattice) -> bool:
        return all(self._is_whole(np.vdot(weights, start - final)) for weights in self._weights)

    def cells_for(self, grains: int, rest: Lattice, final: Lattice) -> list[Cell]:
        """Return the cells on which `grains` may have been added to `rest`."""
        fits = [self._is_whole(np.vdot(weights, rest - final) + grains * weights) for weights in self._weights]
        return [(row, column) for row, column in np.argwhere(np.logical_and.reduce(fits)).tolist()]
