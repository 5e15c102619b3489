"""A recipe's start lattice and its queue's history, worked out afresh on flat lists."""

from collections import deque
from collections.abc import Mapping
from math import isqrt
from typing import Any

from harness.progress import Progress

_MASK = 2**64 - 1
_SAMPLE = 8
_STRIDE = 100_000


def added_grains(recipe: Mapping[str, Any]) -> list[int]:
    side, grains = recipe["size"], recipe["grains"]
    added, middle = [0] * side**2, side // 2
    if recipe["preset"] == "seeded":
        state = recipe["seed"]
        for _ in range(grains):
            z = state = (state + 0x9E3779B97F4A7C15) & _MASK
            z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & _MASK
            z = ((z ^ z >> 27) * 0x94D049BB133111EB) & _MASK
            added[(z ^ z >> 31) % len(added)] += 1
        return added
    radius = side // 4 if recipe["preset"] == "ring" else 0
    squares = ((cell // side - middle) ** 2 + (cell % side - middle) ** 2 for cell in range(len(added)))
    targets = [cell for cell, square in enumerate(squares) if (isqrt(4 * square) + 1) // 2 == radius]
    for grain in range(grains):
        added[targets[grain % len(targets)]] += 1
    return added


def queue_summary(start: list[int], side: int, topplings: int, progress: Progress) -> dict[str, Any]:
    """Replay the queue. `topplings` is the certified total, which tells where the last sample begins."""
    heights = list(start)
    around = [
        [r * side + c for r, c in ((row - 1, col), (row, col + 1), (row + 1, col), (row, col - 1))
         if 0 <= r < side and 0 <= c < side]
        for row in range(side)
        for col in range(side)
    ]  # fmt: skip
    # Exactly the unstable cells wait, so a neighbour enters at the moment that it reaches 4.
    waiting = deque(cell for cell, height in enumerate(heights) if height > 3)
    peak, number, events = len(waiting), 0, []
    while waiting:
        number += 1
        cell = waiting.popleft()
        before = len(waiting)
        heights[cell] -= 4
        for other in around[cell]:
            heights[other] += 1
            if heights[other] == 4:
                waiting.append(other)
        if heights[cell] > 3:
            waiting.append(cell)
        if len(waiting) > peak:
            peak = len(waiting)
        if not _SAMPLE < number <= topplings - _SAMPLE:
            pushed = [divmod(other, side) for other in list(waiting)[before:]]
            events.append([number, divmod(cell, side), heights[cell] + 4, pushed])
        if not number % _STRIDE:
            progress("replaying the queue", number, topplings)
    return {
        "topplings": number,
        "pushes": number,
        "pops": number,
        "peak": peak,
        "first_events": events[:_SAMPLE],
        "last_events": events[-_SAMPLE:],
    }
