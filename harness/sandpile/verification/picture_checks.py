"""The SVG against its receipt.

Right marks are not enough: a swapped symbol, a style or a shape laid on top would show something else.
So whatever depends on the recipe is checked and taken out, and the frame that remains must be the format's.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any
from xml.etree.ElementTree import Element, canonicalize, tostring

from harness.sandpile.verification import format_1
from harness.sandpile.verification.receipt_checks import Mismatch, expect

_USE = "{http://www.w3.org/2000/svg}use"


def _part(root: Element, name: str) -> Element:
    found = [element for element in root.iter() if element.get("id") == name]
    if len(found) != 1:
        raise Mismatch(f"the picture has {len(found)} parts named {name!r}, not one")
    return found[0]


def _wording(receipt: dict[str, Any]) -> dict[str, str]:
    recipe, totals = receipt["recipe"], receipt["totals"]
    place = {"center": "on the centre", "ring": "on a ring", "seeded": "scattered"}[recipe["preset"]]
    title = ("1 grain " if recipe["grains"] == 1 else f"{recipe['grains']:,} grains ") + place
    details = "{size} × {size} lattice, fill {fill}, seed {seed}, ".format_map(recipe)
    details += f"{sum(receipt['odometer']):,} topplings"
    if recipe["crop"]:
        details += f", cropped by {recipe['crop']}"
    return {
        "recipe": f"recipe {receipt['recipe_id']}",
        "title": title,
        "heading": title,
        "subheading": details,
        "description": f"A stabilized sandpile: {details}. Heights 0 to 3 are a dot, a diamond, a ring and a tile. "
        "The texture behind them is denser where a cell toppled more often.",
        "equation": "{initial:,} initial + {added:,} added = {final:,} final + ".format_map(totals)
        + f"{receipt['sink_loss']:,} sink loss",
        "scale": f"topplings, up to {max(receipt['odometer']):,} a cell, {recipe['scale']} scale",
    }


def _texture(odometer: list[int], scale: str) -> list[str | None]:
    tally = Counter(count for count in odometer if count)
    counts = sorted(tally)
    symbols = {}
    for count, rank in zip(counts, accumulate(tally[count] for count in counts), strict=True):
        if scale == "log":
            below = sum((counts[-1] + 1) ** level < (count + 1) ** 16 for level in range(16))
        else:
            below = sum(level * tally.total() < 16 * rank for level in range(16))
        symbols[count] = f"#t{below}"
    return [symbols.get(count) for count in odometer]


def _take_layer(root: Element, name: str, symbols: Sequence[str | None], side: int, crop: int) -> None:
    layer, shown = _part(root, name), range(crop, side - crop)
    wanted = [(row, column) for row in shown for column in shown if symbols[row * side + column]]
    if len(layer) != len(wanted):
        raise Mismatch(f"the picture's {name} layer has {len(layer):,} cells, but should have {len(wanted):,}")
    for element, (row, column) in zip(layer, wanted, strict=True):
        right = {"href": symbols[row * side + column], "x": str(16 * (column - crop)), "y": str(16 * (row - crop))}
        if element.tag != _USE or len(element) or element.attrib != right:
            raise Mismatch(f"the picture's {name} layer is wrong at cell ({row},{column})")
    del layer[:]


def frame_digest(root: Element, receipt: dict[str, Any]) -> str:
    """Check and remove all that depends on the recipe, and hash the rest."""
    recipe = receipt["recipe"]
    side, crop = recipe["size"], recipe["crop"]
    expect("the picture's viewBox", root.get("viewBox"), "0 0 1000 1280")
    for name, words in _wording(receipt).items():
        part = _part(root, name)
        expect(f"the picture's {name}", " ".join((part.text or "").split()), words)
        part.text = None
    for name, cells in (("plate", side - 2 * crop), ("inset", side)):
        view_box = _part(root, name).attrib.pop("viewBox", None)
        expect(f"the {name}'s viewBox", view_box, f"0 0 {16 * cells} {16 * cells}")
    _take_layer(root, "marks", [f"#h{height}" for height in receipt["heights"]], side, crop)
    _take_layer(root, "texture", _texture(receipt["odometer"], recipe["scale"]), side, crop)
    frame = canonicalize(tostring(root, encoding="unicode"), strip_text=True, rewrite_prefixes=True)
    return hashlib.sha256(frame.encode()).hexdigest()


def check_picture(root: Element, receipt: dict[str, Any]) -> str:
    if frame_digest(root, receipt) != format_1.FRAMES[receipt["recipe"]["palette"]]:
        raise Mismatch("the picture's symbols, colours, names, legend or caption were changed, or something was added")
    return "marks, texture, text and frame match the receipt"
