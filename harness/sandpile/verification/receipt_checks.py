"""Every field of a receipt, checked against what its recipe really gives."""

import hashlib
import json
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from harness.progress import Progress
from harness.properties.certificate import prove
from harness.sandpile.verification import format_1
from harness.sandpile.verification.rebuild import added_grains, queue_summary

_KEYS = {"format", "recipe", "recipe_id", "totals", "sink_loss", "hashes", "queue", "schedule_comparison"}
_KEYS |= {"heights", "odometer", *format_1.FIXED}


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

    start = [recipe["fill"] + grains for grains in added_grains(recipe)]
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
        replay.update(queue_summary(start, side, topplings, progress))
    expect("queue", receipt["queue"], json.loads(json.dumps(replay)))
    yield f"{topplings:,} topplings replayed in the fixed order"
