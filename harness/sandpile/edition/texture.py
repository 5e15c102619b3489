"""The odometer as levels of an ordered dither. Integers only, so that every machine draws the same."""

from bisect import bisect_right
from itertools import chain

from harness.model.result import Rows

LEVELS = 16
# The dot in a cell's 4×4 grid that each further level adds: Bayer's order, which spreads them evenly.
DOTS = (
    (0, 0), (2, 2), (2, 0), (0, 2), (1, 1), (3, 3), (3, 1), (1, 3),
    (1, 0), (3, 2), (3, 0), (1, 2), (0, 1), (2, 3), (2, 1), (0, 3),
)  # fmt: skip


def levels(odometer: Rows, scale: str) -> list[list[int]]:
    """0 for a cell that never toppled, and up to LEVELS for the others."""
    toppled = sorted(filter(None, chain.from_iterable(odometer)))
    level = {0: 0}
    for count in set(toppled):
        if scale == "percentile":
            level[count] = -(-LEVELS * bisect_right(toppled, count) // len(toppled))
        else:
            level[count] = next(k for k in range(1, LEVELS + 1) if (count + 1) ** LEVELS <= (toppled[-1] + 1) ** k)
    return [[level[count] for count in row] for row in odometer]
