"""A lattice in the form that the kernels work on, and the two ways to move it toward its result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise

import numpy as np

from harness.model.engine import kernels
from harness.model.lattice import Lattice

_INSIDE = np.s_[1:-1, 1:-1]
# Below this a band's round is over before another thread has woken up.
_LEAST_BAND_CELLS = 60_000
_LEAST_BAND_ROWS = 96


class Pile:
    """`start` after each cell has toppled as often as `odometer` says, whether or not that was legal."""

    def __init__(self, start: Lattice, odometer: Lattice | None = None) -> None:
        self._reserve = np.pad(start, 1)
        self._odometer = np.zeros_like(self._reserve)
        if odometer is not None:
            self._apply(odometer)
            # A wild guess digs holes too deep for a byte. Taking topplings back fills them.
            while (grains := self._reserve[_INSIDE]).min() < -kernels.MOST_HELD:
                self._apply(-(np.maximum(-grains, 0) // 4))
        self._heights: kernels.Bytes = np.zeros(self._reserve.shape, np.int8)
        self._tally = np.zeros_like(self._heights)
        self._active, self._touched, self._reserved = (np.zeros(len(self._heights), np.bool_) for _ in range(3))
        self._reserved[1:-1] = True

    def _apply(self, counts: Lattice) -> None:
        self._odometer[_INSIDE] += counts
        grains = self._reserve[_INSIDE]
        grains -= 4 * counts
        grains[1:] += counts[:-1]
        grains[:-1] += counts[1:]
        grains[:, 1:] += counts[:, :-1]
        grains[:, :-1] += counts[:, 1:]

    @property
    def heights(self) -> kernels.Bytes:
        """A view, which is whole once `topple` has returned."""
        return self._heights[_INSIDE]

    @property
    def odometer(self) -> Lattice:
        return self._odometer[_INSIDE]

    def topple(self, on_round: Callable[[], None] = lambda: None) -> None:
        """Topple until no cell is unstable."""
        with ThreadPoolExecutor() as threads:
            for number in count():
                kernels.settle(self._heights, self._reserve, self._reserved, self._active)
                rows = np.flatnonzero(self._active[1:-1]) + 1
                if not len(rows):
                    return
                first, *others = self._bands(rows, number)
                running = [threads.submit(self._round, *band) for band in others]
                self._round(*first)
                for (top, _), future in zip(others, running, strict=True):
                    future.result()
                    # The resting rows may have gained more than a byte should hold.
                    self._reserved[top - 2 : top] = True
                on_round()

    def _bands(self, rows: np.ndarray, number: int) -> list[tuple[int, int]]:
        """Equal shares of the active rows, with two resting rows between so that no row has two writers."""
        height, width = self._heights.shape
        bands = min(os.cpu_count() or 1, len(rows) // _LEAST_BAND_ROWS, len(rows) * width // _LEAST_BAND_CELLS)
        # The seams move from round to round, or they would never topple.
        shift = (-16, 8, -8, 16)[number % 4]
        seams = [int(rows[len(rows) * band // bands + shift]) for band in range(1, bands)]
        return [(top + 1, bottom - 1) for top, bottom in pairwise([0, *seams, height])]

    def _round(self, top: int, bottom: int) -> None:
        kernels.sweep(self._heights, self._tally, self._active, self._touched, top, bottom)
        kernels.book(self._tally, self._odometer, self._touched, top, bottom)

    def untopple(self, passes: int, on_round: Callable[[], None]) -> kernels.Flags | None:
        """Undo excess topplings of a stable pile, for the cost of about `passes` passes over it.

        Returns None if that made it the true result, and otherwise cells that are still too far on.
        """
        heights, odometer = self._heights.ravel(), self._odometer.ravel()
        inside = np.zeros(len(heights), np.int8)
        work = passes * np.count_nonzero(odometer)
        while True:
            suspects = np.flatnonzero(odometer).astype(np.int32)
            again = kernels.untopple(heights, odometer, self._heights.shape[1], suspects, inside)
            if again < 0:
                return None
            work -= len(suspects)
            # What toppled most in excess mostly lies within the last set, so only that is searched again.
            while again > 0 and work > 0:
                work -= again
                again = kernels.untopple(heights, odometer, self._heights.shape[1], suspects[:again], inside)
                on_round()
            if again > 0:
                inside[suspects[:again]] = 1
                return inside.reshape(self._heights.shape)[_INSIDE] > 0
