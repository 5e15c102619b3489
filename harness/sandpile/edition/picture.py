"""The edition's SVG: a plate of marks over the odometer's texture, with its proof set below."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from xml.sax.saxutils import escape

from harness.model.result import Rows
from harness.sandpile.edition.receipt import TRUTH_BOUNDARY, recipe_id
from harness.sandpile.edition.recipe import Look
from harness.sandpile.edition.study import Study
from harness.sandpile.palettes import PALETTES, Palette
from harness.wording import counted

LEVELS = 16
# The dot in a cell's 4×4 grid that each further level adds: Bayer's order, which spreads them evenly.
_DOTS = (
    (0, 0), (2, 2), (2, 0), (0, 2), (1, 1), (3, 3), (3, 1), (1, 3),
    (1, 0), (3, 2), (3, 0), (1, 2), (0, 1), (2, 3), (2, 1), (0, 3),
)  # fmt: skip
_CELL = 16
# A dot, a diamond, a ring and a tile: each heavier than the last, so that height reads without colour.
_MARKS = (
    '<circle id="h0" cx="8" cy="8" r="1.3" fill="{}"/>',
    '<path id="h1" d="M8 3.2 12.8 8 8 12.8 3.2 8Z" fill="{}"/>',
    '<circle id="h2" cx="8" cy="8" r="4.3" fill="none" stroke="{}" stroke-width="2.6"/>',
    '<rect id="h3" x="2" y="2" width="12" height="12" rx="2" fill="{}"/>',
)
_WHERE = {"center": "on the centre", "ring": "on a ring", "seeded": "scattered"}
_SERIF = "Georgia, 'Iowan Old Style', 'DejaVu Serif', serif"


def texture_levels(odometer: Rows, scale: str) -> list[list[int]]:
    """The odometer as levels of an ordered dither: 0 for a cell that never toppled, and up to LEVELS for the others.

    It uses only integers, so that every machine draws the same.
    """
    toppled = sorted(filter(None, chain.from_iterable(odometer)))
    level = {0: 0}
    for count in set(toppled):
        if scale == "percentile":
            level[count] = -(-LEVELS * bisect_right(toppled, count) // len(toppled))
        else:
            level[count] = next(k for k in range(1, LEVELS + 1) if (count + 1) ** LEVELS <= (toppled[-1] + 1) ** k)
    return [[level[count] for count in row] for row in odometer]


def _definitions(palette: Palette) -> Iterator[str]:
    yield "<defs>"
    yield from (mark.format(tone) for mark, tone in zip(_MARKS, palette.tones, strict=True))
    for level in range(1, LEVELS + 1):
        dots = "".join(f"M{4 * x}.5 {4 * y}.5h3v3h-3z" for x, y in _DOTS[:level])
        yield f'<path id="t{level}" d="{dots}" fill="{palette.texture}"/>'
    yield "</defs>"


def _layer(name: str, symbol: str, values: Sequence[Sequence[int]], crop: int, *, skip_zeros: bool) -> Iterator[str]:
    shown = range(crop, len(values) - crop)
    yield f'<g id="{name}">'
    for y, row in enumerate(shown):
        if cells := "".join(
            f'<use href="#{symbol}{values[row][column]}" x="{_CELL * x}" y="{_CELL * y}"/>'
            for x, column in enumerate(shown)
            if values[row][column] or not skip_zeros
        ):
            yield cells
    yield "</g>"


def _text(x: int, y: int, size: int, words: str, name: str = "", more: str = "") -> str:
    attributes = " ".join(filter(None, (name and f'id="{name}"', f'x="{x}" y="{y}" font-size="{size}"', more)))
    return f"<text {attributes}>{escape(words)}</text>"


def _legend(scale: str, most: int) -> Iterator[str]:
    yield '<g id="legend" aria-label="Legend">'
    for height in range(4):
        yield f'<use href="#h{height}" x="{90 + 52 * height}" y="1085"/>'
        yield _text(112 + 52 * height, 1098, 13, str(height))
    yield _text(90, 1120, 11, "grains in a cell", more='font-style="italic"')
    for step, level in enumerate(range(2, LEVELS + 1, 2)):
        yield f'<use href="#t{level}" x="{330 + _CELL * step}" y="1085"/>'
    yield _text(330, 1120, 11, f"topplings, up to {most:,} a cell, {scale} scale", "scale", 'font-style="italic"')
    yield "</g>"


def render(study: Study, look: Look) -> bytes:
    physics, palette, result = study.physics, PALETTES[look.palette], study.queue
    side, extent = physics.size, _CELL * (physics.size - 2 * look.crop)
    title = f"{counted(physics.grains, 'grain')} {_WHERE[physics.preset]}"
    subtitle = f"{side} × {side} lattice, fill {physics.fill}, seed {physics.seed}, {result.topplings:,} topplings"
    subtitle += f", cropped by {look.crop}" if look.crop else ""
    description = (
        f"A stabilized sandpile: {subtitle}. Heights 0 to 3 are a dot, a diamond, a ring and a tile. "
        "The texture behind them is denser where a cell toppled more often."
    )
    differing = study.differences["heights"] + study.differences["odometer"] > 0
    caption = TRUTH_BOUNDARY.replace(". ", ".\n").split("\n")
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 1280" role="img" '
        'aria-labelledby="title" aria-describedby="description">',
        f'<title id="title">{escape(title)}</title>',
        f'<desc id="description">{escape(description)}</desc>',
        *_definitions(palette),
        f'<rect width="1000" height="1280" fill="{palette.ground}"/>',
        f'<rect x="76" y="76" width="848" height="848" fill="none" stroke="{palette.ink}" stroke-width="0.6"/>',
        f'<svg id="plate" x="90" y="90" width="820" height="820" viewBox="0 0 {extent} {extent}">',
        *_layer("texture", "t", texture_levels(result.odometer, look.scale), look.crop, skip_zeros=True),
        *_layer("marks", "h", result.heights, look.crop, skip_zeros=False),
        "</svg>",
        f'<g font-family="{_SERIF}" fill="{palette.ink}">',
        _text(90, 996, 32, title, "heading"),
        _text(90, 1024, 14, subtitle, "subheading", 'font-style="italic"'),
        _text(90, 1052, 12, str(study.balance(result)), "equation"),
        *_legend(look.scale, max(map(max, result.odometer))),
        # Four corners around nothing: each cell on which the schedules differed would be drawn here.
        f'<path d="M786 984v-12h12m100 0h12v12m0 100v12h-12m-100 0h-12v-12" fill="none" stroke="{palette.ink}"/>',
        f'<svg id="inset" x="790" y="976" width="116" height="116" viewBox="0 0 {_CELL * side} {_CELL * side}">',
        *_layer("difference", "h", (3 * differing).tolist(), 0, skip_zeros=True),
        "</svg>",
        _text(
            910,
            1120,
            11,
            f"queue − stack: {differing.sum()} cells differ",
            more='text-anchor="end" font-style="italic"',
        ),
        '<g id="caption">',
        *(_text(90, 1164 + 17 * index, 11, line) for index, line in enumerate(caption)),
        "</g>",
        _text(910, 1236, 10, f"recipe {recipe_id(study, look)}", "recipe", 'text-anchor="end" letter-spacing="1"'),
        "</g>",
        "</svg>",
    ]
    return "\n".join([*parts, ""]).encode()
