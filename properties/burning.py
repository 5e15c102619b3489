"""Dhar's burning test, which shows that no cell toppled more often than it had to.

Take the cells that toppled. Remove any whose final height is at least its number of neighbours still
in the set, and repeat. If some remain, they could all topple once less: each regains 4 grains and
loses one for each neighbour in the set, and since it held fewer grains than it has such neighbours,
it stays below 4. Conversely, if a stable result toppled too much, the cells with the greatest excess
form such a set. So the set empties exactly for the least odometer that gives a stable result, which
by the least action principle is the true one.
"""

from collections.abc import MutableSequence


def burn(heights: MutableSequence[int], unburnt: MutableSequence[int], width: int, fire: MutableSequence[int]) -> None:
    """Clear the flag in `unburnt` of every cell that burns.

    The lattice is flat, `width` cells to a row, inside a border whose flags are clear. `fire` is
    scratch space of the same length. Each cell catches fire at most once, so this is one pass.
    """
    for origin in range(width, len(unburnt) - width):
        if not unburnt[origin]:
            continue
        around = unburnt[origin - width] + unburnt[origin + 1] + unburnt[origin + width] + unburnt[origin - 1]
        if heights[origin] < around:
            continue
        unburnt[origin] = 0
        fire[0] = origin
        burning = 1
        while burning:
            burning -= 1
            source = fire[burning]
            for cell in (source - width, source + 1, source + width, source - 1):
                # Cells further on are still to be visited by the outer loop.
                if cell < origin and unburnt[cell]:
                    around = unburnt[cell - width] + unburnt[cell + 1] + unburnt[cell + width]
                    if heights[cell] >= around + unburnt[cell - 1]:
                        unburnt[cell] = 0
                        fire[burning] = cell
                        burning += 1
