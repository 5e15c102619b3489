"""The inner loops. Every array has a border of one cell, which stands for the sink."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.model.engine.compiled import compiled

Bytes = NDArray[np.int8]
Counts = NDArray[np.int64]
Field = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]

# Heights are bytes, so that one vector instruction serves many cells. In a round a cell that may topple
# gains at most 4, and one that rests gains at most 1 a sweep, so from MOST_HELD none can pass 127.
MOST_HELD = 64
SWEEPS_A_ROUND = 48


@compiled
def sweep(heights: Bytes, tally: Bytes, active: Flags, touched: Flags, top: int, bottom: int) -> None:
    """A round of sweeps over the rows from `top` up to `bottom`, toppling each unstable cell once a sweep."""
    width = heights.shape[1]
    falls = np.zeros(width, np.int8)
    for number in range(SWEEPS_A_ROUND):
        stable = True
        for step in range(bottom - top):
            # Down and up by turns, so that an avalanche can cross many rows in one sweep either way.
            r = bottom - 1 - step if number & 1 else top + step
            if not active[r]:
                continue
            row = heights[r]
            any_fall = np.int8(0)
            for c in range(width - 2):
                fall = np.int8(row[c + 1] > 3)
                falls[c + 1] = fall
                any_fall = np.int8(any_fall | fall)
            if not any_fall:
                active[r] = False
                continue
            stable = False
            active[r - 1] = active[r + 1] = touched[r] = True
            above, below, counts = heights[r - 1], heights[r + 1], tally[r]
            for c in range(width - 2):
                fall = falls[c + 1]
                row[c + 1] += falls[c] + falls[c + 2] - 4 * fall
                above[c + 1] += fall
                below[c + 1] += fall
                counts[c + 1] += fall
        if stable:
            break


@compiled
def book(tally: Bytes, odometer: Counts, touched: Flags, top: int, bottom: int) -> None:
    """Move a round's counts into the odometer."""
    for r in range(top, bottom):
        if touched[r]:
            touched[r] = False
            counts, total = tally[r], odometer[r]
            for c in range(len(counts)):
                total[c] += counts[c]
                counts[c] = 0


@compiled
def settle(heights: Bytes, reserve: Counts, reserved: Flags, active: Flags) -> None:
    """In the flagged rows, keep what a byte may hold in `heights` and the rest in `reserve`."""
    for r in range(1, len(heights) - 1):
        if reserved[r]:
            reserved[r] = False
            active[r] = True
            for c in range(1, heights.shape[1] - 1):
                grains = reserve[r, c] + heights[r, c]
                heights[r, c] = min(grains, MOST_HELD)
                reserve[r, c] = max(grains - MOST_HELD, 0)
                reserved[r] |= grains > MOST_HELD


@compiled
def untopple(heights: Bytes, odometer: Counts, width: int, suspects: Indices, inside: Bytes) -> int:
    """Untopple once the largest set of `suspects` that stays stable so. Any such set toppled too often.

    The arrays are flat, and `inside` is clear before and after. Returns -1 if the set is empty, and
    otherwise how many of its cells could untopple again, having moved those to the front of `suspects`.
    """
    stack = np.empty(len(suspects), np.int32)
    # How many grains a cell would hold beyond 3 if the whole set untoppled. From 1 it must leave the set.
    excess = np.empty(len(heights), np.int8)
    for cell in suspects:
        inside[cell] = 1
    leaving = 0
    for cell in suspects:
        around = inside[cell - width] + inside[cell + 1] + inside[cell + width] + inside[cell - 1]
        excess[cell] = heights[cell] + 1 - around
        if excess[cell] > 0:
            stack[leaving] = cell
            leaving += 1
    while leaving:
        leaving -= 1
        cell = stack[leaving]
        inside[cell] = 0
        for other in (cell - width, cell + 1, cell + width, cell - 1):
            if inside[other]:
                excess[other] += 1
                if excess[other] == 1:
                    stack[leaving] = other
                    leaving += 1
    kept, empty = 0, True
    for cell in suspects:
        if inside[cell]:
            inside[cell], empty = 0, False
            odometer[cell] -= 1
            heights[cell] += 4
            for other in (cell - width, cell + 1, cell + width, cell - 1):
                heights[other] -= 1
            if odometer[cell] > 0:
                suspects[kept] = cell
                kept += 1
    return -1 if empty else kept


@compiled
def gather(excess: Counts, coarse: Field, down: Field, right: Field) -> None:
    """Share each cell of `excess` among the four cells of `coarse` around the position given for it."""
    for r in range(excess.shape[0]):
        top, lower = int(down[r]), down[r] % 1
        for c in range(excess.shape[1]):
            grains = excess[r, c]
            if grains:
                left, further = int(right[c]), right[c] % 1
                coarse[top, left] += grains * (1 - lower) * (1 - further)
                coarse[top, left + 1] += grains * (1 - lower) * further
                coarse[top + 1, left] += grains * lower * (1 - further)
                coarse[top + 1, left + 1] += grains * lower * further
