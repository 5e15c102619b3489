"""Proof that claimed heights are the true stabilization of a lattice, without stabilizing it.

The heights fix the odometer, as the one solution of a Poisson problem. Floats only propose that
solution: the proof is its check in exact integers, and the burning test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.model.lattice import Lattice
from harness.model.limits import MAX_GRAINS
from harness.properties.burning import burn
from harness.properties.finding import listed

_REFINEMENTS = 3
_BLOCK_CELLS = 1 << 18
# No true count comes near this, and below it the equation cannot wrap around in 64 bits.
_MOST_COUNT = 1_000 * MAX_GRAINS


class Fault(StrEnum):
    """Each is named for the invariant that it breaks."""

    UNSTABLE = "stability"
    UNREACHABLE = "odometer"
    OVER_TOPPLED = "least-action"


@dataclass(frozen=True, eq=False)
class Certificate:
    """True if the claim is proved, and then it holds the counts. Otherwise `fault` and `reason` say why not."""

    reason: str
    fault: Fault | None = None
    odometer: Lattice | None = None
    topplings: int | None = None
    sink_loss: int | None = None

    @property
    def passed(self) -> bool:
        return self.fault is None

    def __bool__(self) -> bool:
        return self.passed


def _cells(flags: NDArray[np.bool_]) -> str:
    first = [divmod(int(index), flags.shape[1]) for index in np.flatnonzero(flags)[:6]]
    return listed(first, int(np.count_nonzero(flags)))


def _sine_transform(field: NDArray[np.float64]) -> None:
    """The orthonormal type-I transform along both axes, in place. It is its own inverse."""
    for view in (field, field.T):
        length = view.shape[1]
        step = max(_BLOCK_CELLS // length, 1)
        for top in range(0, len(view), step):
            block = view[top : top + step]
            spectrum = np.fft.rfft(np.pad(block, ((0, 0), (1, 0))), 2 * length + 2)
            block[:] = spectrum.imag[:, 1:-1] * -np.sqrt(2 / (length + 1))


def real_counts(to_remove: Lattice) -> NDArray[np.float64]:
    """Return the topplings that would take so many grains from each cell, if fractions of a toppling were allowed."""
    field = to_remove.astype(np.float64)
    down, right = (4 * np.sin(np.pi * np.arange(1, n + 1) / (2 * n + 2)) ** 2 for n in field.shape)
    _sine_transform(field)
    field /= np.add.outer(down, right)
    _sine_transform(field)
    return field


def _nearest_counts(to_remove: Lattice) -> Lattice:
    field = real_counts(to_remove)
    return np.rint(field, out=field).astype(np.int64)


def _unexplained(start: Lattice, heights: Lattice, odometer: Lattice) -> Lattice:
    """The heights that the counts give, less the claimed ones."""
    gap = start - heights
    gap -= 4 * odometer
    gap[1:] += odometer[:-1]
    gap[:-1] += odometer[1:]
    gap[:, 1:] += odometer[:, :-1]
    gap[:, :-1] += odometer[:, 1:]
    return gap


def _recover(start: Lattice, heights: Lattice) -> Lattice:
    odometer = np.zeros_like(start)
    # Huge counts leave the first solution a little off, and what it leaves over is small and exact.
    for _ in range(_REFINEMENTS):
        gap = _unexplained(start, heights, odometer)
        if not gap.any() or not (correction := _nearest_counts(gap)).any():
            break
        odometer += correction
    return odometer


def _unburnt(heights: Lattice, odometer: Lattice, burner: Callable[..., Any]) -> NDArray[np.bool_]:
    flags: NDArray[np.int8] = np.pad((odometer > 0).astype(np.int8, order="C"), 1)
    grains = np.pad(np.minimum(heights, 4, out=np.empty(heights.shape, np.int8), casting="unsafe"), 1)
    flat: list[Any] = [grains.ravel(), flags.ravel(), np.empty(flags.size, np.int32)]
    if burner is burn:
        # The interpreter indexes a memoryview several times faster than an array.
        flat = [array.data for array in flat]
    burner(flat[0], flat[1], flags.shape[1], flat[2])
    return flags[1:-1, 1:-1] > 0


def prove(
    start: Lattice, heights: Lattice, odometer: Lattice | None = None, burner: Callable[..., Any] = burn
) -> Certificate:
    """Judge `heights`, and `odometer` if one is claimed. `burner` may be a compiled `burning.burn`."""
    if (unstable := (heights < 0) | (heights > 3)).any():
        reason = f"the result is not stable: these cells hold a height outside 0-3: {_cells(unstable)}"
        return Certificate(reason, Fault.UNSTABLE)
    return prove_so_far(start, heights, odometer, burner)


def prove_so_far(
    start: Lattice, heights: Lattice, odometer: Lattice | None = None, burner: Callable[..., Any] = burn
) -> Certificate:
    """Judge heights that may still be unstable, though none is negative: whether they lie on the way to the result.

    The burning test needs no stability to show that no cell has toppled more often than it will have in the end.
    """
    unreachable = "no whole number of topplings gives these heights"
    if odometer is None:
        odometer = _recover(start, heights)
    else:
        unreachable = "the claimed topplings do not give these heights"
    if _unexplained(start, heights, odometer).any() or odometer.max() > _MOST_COUNT:
        return Certificate(unreachable, Fault.UNREACHABLE)
    if (negative := odometer < 0).any():
        return Certificate(
            f"{unreachable}: these cells would need a negative count: {_cells(negative)}", Fault.UNREACHABLE
        )
    if (unburnt := _unburnt(heights, odometer, burner)).any():
        reason = f"whole topplings give these heights, but these cells toppled too often: {_cells(unburnt)}"
        return Certificate(reason, Fault.OVER_TOPPLED)
    edges = (odometer[0], odometer[-1], odometer[:, 0], odometer[:, -1])
    return Certificate(
        "the result is stable, whole topplings give it, and no cell toppled too often",
        odometer=odometer,
        topplings=sum(odometer.sum(axis=1).tolist()),
        sink_loss=sum(int(edge.sum()) for edge in edges),
    )
