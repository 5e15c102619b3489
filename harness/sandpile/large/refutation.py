"""Why a claimed result is wrong: another start or convention that it would be right for, and its wrong cells."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness.model.lattice import Lattice
from harness.model.result import Cell
from harness.properties.certificate import real_counts
from harness.sandpile.large.facts import Cause, Refutation, WrongCell
from harness.sandpile.large.proven import Stabilization, certify
from harness.sandpile.large.starting import Start

# Off every axis of symmetry, so that a result and its mirror image do not pass alike.
_PLACES = ((0.31, 0.43), (0.58, 0.71))
_MOST_CELLS_TRIED, _MOST_CELLS_LISTED = 20, 100
_TURNS: dict[str, Callable[[Lattice], Lattice]] = {
    "flipped upside down": np.flipud,
    "flipped left to right": np.fliplr,
    "transposed, with its rows read as columns": np.transpose,
    "turned half round": lambda rows: np.rot90(rows, 2),
    "turned a quarter to the left": np.rot90,
    "turned a quarter to the right": lambda rows: np.rot90(rows, -1),
    "flipped about its other diagonal": lambda rows: np.rot90(rows, 2).T,
}


class Screen:
    """A quick test that rules out nearly every wrong result, for when there are many guesses to certify.

    A cell's count is a weighted sum of the grains that each cell has lost, and must be a whole number. The weights,
    which are the Green's function, are found once for a few cells.
    """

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


def _is_result(start: Lattice, final: Lattice, screen: Screen) -> bool:
    return screen.passes(start, final) and bool(certify(start, final))


def _moved(start: Start, final: Lattice, screen: Screen) -> Iterator[Cause]:
    """For a start that is one pile on an even lattice, the other cells that this pile may have stood on."""
    rest = np.full_like(start.lattice, start.lattice.min())
    if len(piles := np.argwhere(start.lattice != rest)) != 1 or final.shape != rest.shape:
        return
    here = (int(piles[0][0]), int(piles[0][1]))
    grains = int(start.lattice[here] - rest[here])
    cells = sorted(screen.cells_for(grains, rest, final), key=lambda cell: np.abs(np.subtract(cell, here)).sum())
    for row, column in cells[:_MOST_CELLS_TRIED]:
        moved = rest.copy()
        moved[row, column] += grains
        if (row, column) != here and certify(moved, final):
            advice = f" If that was meant, give --at {row},{column}." if start.added else ""
            told = f"with the grains on cell ({row},{column}), not on ({here[0]},{here[1]})"
            yield Cause("other-cell", told, advice)


def _rearranged(start: Start, final: Lattice, screen: Screen) -> Iterator[Cause]:
    yield from _moved(start, final, screen)
    for how, turn in _TURNS.items():
        if (image := turn(final)).shape == start.lattice.shape and _is_result(start.lattice, image, screen):
            yield Cause("turned", f"when it is {how}")


def _causes(start: Start, final: Lattice, screen: Screen) -> Iterator[Cause]:
    if final.max() <= 3:
        yield from _rearranged(start, final, screen)
    if final.min() < 1 or final.max() > 4:
        return
    from_one, advice = "with heights counted from 1", " Here stable heights are 0 to 3, so subtract 1 from each."
    starts = [start.lattice, *[start.lattice - 1] * bool(start.lattice.min())]
    if final.shape == start.lattice.shape and any(_is_result(each, final - 1, screen) for each in starts):
        yield Cause("heights-from-1", from_one, advice)
    for other in _rearranged(start, final - 1, screen):
        yield Cause(f"heights-from-1+{other.kind}", f"{from_one}, and {other.condition}", advice + other.advice)


def cause_of(start: Start, final: Lattice, screen: Screen) -> Cause | None:
    return next(_causes(start, final, screen), None)


def refutation(start: Start, final: Lattice, truth: Stabilization | None, cause: Cause | None) -> Refutation:
    told = Refutation(int(start.lattice.sum()), int(final.sum()), cause)
    if not truth:
        return told
    wrong = np.argwhere(final != truth.heights)
    cells = [
        WrongCell(r, c, int(final[r, c]), int(truth.heights[r, c])) for r, c in wrong[:_MOST_CELLS_LISTED].tolist()
    ]
    return told._replace(right_grains=int(truth.heights.sum()), wrong_count=len(wrong), wrong_cells=cells)
