"""Every field of a receipt, checked against what its recipe really gives. That is worked out afresh, on flat lists."""

import hashlib
import json
import struct
from collections import deque
from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import isqrt
from typing import Any

import numpy as np

from harness.progress import Progress
from harness.properties.certificate import prove
from harness.sandpile.verification import format_1

_MASK = 2**64 - 1
_SAMPLE = 8
_STRIDE = 100_000
_KEYS = {"format", "recipe", "recipe_id", "totals", "sink_loss", "hashes", "queue", "schedule_comparison"}
_KEYS |= {"heights", "odometer", *format_1.FIXED}


def _added_grains(recipe: Mapping[str, Any]) -> list[int]:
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


def _queue_summary(start: list[int], side: int, topplings: int, progress: Progress) -> dict[str, Any]:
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


class Mismatch(Exception):
    """Something in the edition is not so."""


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def expect(name: str, found: Any, right: Any) -> None:
    """Compared as JSON text, where 1, 1.0 and true are three things."""
    if _canonical(found) == _canonical(right):
        return
    if isinstance(found, dict) and isinstance(right, dict):
        if odd := found.keys() ^ right.keys():
            raise Mismatch(f"{name} has a key too many or too few: {min(odd)!r:.60}")
        for key in right:
            expect(f"{name}.{key}", found[key], right[key])
    if isinstance(found, list) and isinstance(right, list) and len(found) == len(right):
        for index, pair in enumerate(zip(found, right, strict=True)):
            expect(f"{name}[{index}]", *pair)
    found, right = (json.dumps(value, ensure_ascii=False) for value in (found, right))
    raise Mismatch(f"{name} is {found:.100}, but should be {right:.100}")


def _form(receipt: dict[str, Any]) -> None:
    expect("the receipt", dict.fromkeys(receipt), dict.fromkeys(_KEYS))
    recipe = receipt["recipe"]
    if not isinstance(recipe, dict):
        raise Mismatch("the recipe is not an object")
    for name, allowed in (format_1.RANGES | format_1.CHOICES).items():
        value = recipe.get(name)
        if type(value) is not type(allowed[0]) or value not in allowed:
            raise Mismatch(f"recipe.{name} cannot be {value!r:.60}")
    if 2 * recipe["crop"] > recipe["size"]:
        raise Mismatch("recipe.crop leaves no cell")
    for name, most in (("heights", 3), ("odometer", recipe["cap"])):
        cells = receipt[name]
        if not isinstance(cells, list) or len(cells) != recipe["size"] ** 2:
            raise Mismatch(f"{name} is not a list of {recipe['size'] ** 2:,} cells")
        for index, value in enumerate(cells):
            if type(value) is not int or not 0 <= value <= most:
                raise Mismatch(f"{name}[{index}] is {value!r:.60}, not a whole number from 0 to {most:,}")


@lru_cache(maxsize=8)
def _remembered(start: tuple[int, ...]) -> dict[str, Any]:
    """Room for one start's replay, since editions that differ only in their look share it."""
    return {}


def check_receipt(receipt: dict[str, Any], progress: Progress) -> Iterator[str]:
    """Yields what each check found, in the order of `verify.CHECKS`, and raises Mismatch at the first to fail."""
    _form(receipt)
    recipe, heights, odometer = receipt["recipe"], receipt["heights"], receipt["odometer"]
    side = recipe["size"]
    yield f"format 1, {side}x{side}, every value in bounds"

    initial, added, final = recipe["fill"] * side**2, recipe["grains"], sum(heights)
    lost = initial + added - final
    expect("totals", receipt["totals"], {"initial": initial, "added": added, "final": final})
    expect("sink_loss", receipt["sink_loss"], lost)
    yield f"{initial:,} + {added:,} = {final:,} + {lost:,} lost"

    hashes = {
        name: hashlib.sha256(struct.pack(f"<{side**2}q", *receipt[name])).hexdigest()
        for name in ("heights", "odometer")
    }
    expect("hashes", receipt["hashes"], hashes)
    chosen = {name: recipe[name] for name in (*format_1.RANGES, *format_1.CHOICES)}
    expect("recipe", recipe, {"model_version": 1, **chosen, "hashes": hashes, "sink_loss": lost})
    expect("recipe_id", receipt["recipe_id"], hashlib.sha256(_canonical(recipe).encode()).hexdigest()[:16])
    yield f"both arrays, and recipe {receipt['recipe_id']}"

    start = [recipe["fill"] + grains for grains in _added_grains(recipe)]
    before, after, counts = np.array([start, heights, odometer], np.int64).reshape(3, side, side)
    certificate = prove(before, after, counts)
    if not certificate:
        raise Mismatch(certificate.reason)
    topplings = sum(odometer)
    if topplings > recipe["cap"]:
        raise Mismatch(f"{topplings:,} topplings do not fit the cap of {recipe['cap']:,}")
    yield "the heights are the true result of the recipe"

    agreement = {
        "stack": {"topplings": topplings, "sink_loss": lost, "hashes": hashes},
        "largest_difference": {"heights": 0, "odometer": 0},
    }
    for name, right in {"schedule_comparison": agreement, **format_1.FIXED}.items():
        expect(name, receipt[name], right)
    yield "schedules, invariants, mutants and truth boundary"

    replay = _remembered(tuple(start))
    if not replay:
        replay.update(_queue_summary(start, side, topplings, progress))
    expect("queue", receipt["queue"], json.loads(json.dumps(replay)))
    yield f"{topplings:,} topplings replayed in the fixed order"
