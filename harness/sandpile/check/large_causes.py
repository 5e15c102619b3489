"""The causes that one wrong result on a large lattice can show by itself."""

from collections.abc import Iterator

import numpy as np

from harness.model.lattice import Lattice, as_rows
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.truth import sweep, truth_of, truth_so_far

_WIDEN = "Let the window grow whenever a cell on its edge topples."


def _bounds(cells: Lattice, margin: int = 0) -> tuple[slice, slice]:
    (top, left), (bottom, right) = np.argwhere(cells).min(axis=0), np.argwhere(cells).max(axis=0)
    rows, columns = cells.shape
    return (
        slice(max(top - margin, 0), min(bottom + margin + 1, rows)),
        slice(max(left - margin, 0), min(right + margin + 1, columns)),
    )


def _named(window: tuple[slice, slice]) -> str:
    rows, columns = window
    return f"rows {rows.start}-{rows.stop - 1} and columns {columns.start}-{columns.stop - 1}"


def _window_as_sink(start: Lattice, heights: Lattice) -> Iterator[Diagnosis]:
    # The window's outermost cells may happen to end as they began.
    for window in (_bounds(start - heights, margin) for margin in (0, 1, 2)):
        part = start[window]
        if part.size < start.size and np.array_equal(truth_of(as_rows(part)).heights, heights[window]):
            yield Diagnosis(
                "window",
                f"It works in too small a window. Its result is what {_named(window)} give alone, "
                f"as if grains that leave them fell off the lattice. {_WIDEN}",
            )
            return


def _sweeps_to(start: Lattice, heights: Lattice, topplings: int) -> int | None:
    """Return after how many sweeps of all cells at once the lattice looks so, if it ever does."""
    for in_bulk in (True, False):
        now, done, sweeps = start.copy(), 0, 0
        while done < topplings and (more := int(sweep(now, in_bulk=in_bulk).sum())):
            done, sweeps = done + more, sweeps + 1
        if np.array_equal(now, heights):
            return sweeps
    return None


def _stopped(start: Lattice, heights: Lattice, odometer: Lattice) -> Diagnosis:
    topplings, window = int(odometer.sum()), _bounds(odometer)
    sweeps = _sweeps_to(start, heights, topplings)
    is_round = sweeps is not None and any(each % 10 == 0 or each.bit_count() == 1 for each in (sweeps, sweeps - 1))
    if heights[window].max() < 4 and not is_round:
        return Diagnosis(
            "window",
            f"It works in too small a window. It topples rightly within {_named(window)}, "
            f"and leaves unstable cells outside them. {_WIDEN}",
        )
    after = f"exactly {sweeps:,} sweeps" if sweeps else f"{topplings:,} topplings"
    return Diagnosis(
        "sweep-limit" if sweeps else "stops-early",
        f"Every toppling that it did was right, but it stopped after {after}, as a loop with a limit would. "
        "Loop until the lattice is stable or, if the limit is meant, return `complete=False` beside `heights`.",
    )


def causes(start: Lattice, heights: Lattice) -> list[Diagnosis]:
    """`heights` are wrong."""
    if np.array_equal(start, heights):
        row, column = np.argwhere(start > 3)[0]
        told = f"It never looks at cell ({row},{column}), as if it worked in too small a window. Look at every cell."
        return [Diagnosis("window", told)]
    if heights.max() > 3 and (so_far := truth_so_far(as_rows(start), as_rows(heights))):
        return [_stopped(start, heights, np.array(so_far.odometer))]
    return list(_window_as_sink(start, heights))
