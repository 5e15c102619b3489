"""Pictures of a lattice, written and read back as cells.

One that is read must be one grid of flat colours at a whole-number scale, with at most a margin.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from harness.errors import UsageError, require_known
from harness.model.lattice import Lattice, digest
from harness.sandpile.palettes import TONES

_MOST_PIXELS = 1 << 28
_COMFORTABLE_SIDE = 800
Pixels = NDArray[np.uint32]
"""Each is its red, green, blue and alpha as one number."""
HEIGHTS = range(4)
# More are not the heights of a faulty stabilizer, but shades.
_MOST_COLOURS = 8
_WHITE = "#ffffff"
_SAVE_THE_ARRAY = 'Save the heights themselves, as with np.save("final.npy", heights), and certify that file'


def _comfortable_scale(cells: Lattice) -> int:
    return max(_COMFORTABLE_SIDE // max(cells.shape), 1)


def _indexed(cells: Lattice, colours: Sequence[str], pixels_per_cell: int) -> Image.Image:
    image = Image.fromarray(cells.astype(np.uint8).repeat(pixels_per_cell, 0).repeat(pixels_per_cell, 1))
    image.putpalette(bytes.fromhex("".join(colours).replace("#", "")))
    return image


@dataclass(frozen=True)
class Picture:
    colours: tuple[str, ...]
    pixels_per_cell: int
    recipe: Mapping[str, object]

    @classmethod
    def planned(
        cls, start: Lattice, recipe: Mapping[str, object], palette: str | None, pixels_per_cell: int | None
    ) -> "Picture":
        palette = "classic" if palette is None else palette
        require_known(palette, TONES, "palette")
        pixels = pixels_per_cell or _comfortable_scale(start)
        if start.size * pixels**2 > _MOST_PIXELS:
            raise UsageError(f"the picture is past the limit of {_MOST_PIXELS:,} pixels; lower --pixels-per-cell")
        return cls(TONES[palette], pixels, {**recipe, "palette": palette, "pixels_per_cell": pixels})

    def write(self, file: BinaryIO, heights: Lattice) -> None:
        image = _indexed(heights, self.colours, self.pixels_per_cell)
        metadata = PngImagePlugin.PngInfo()
        metadata.add_text("recipe", json.dumps(self.recipe))
        metadata.add_text("heights_sha256", digest(heights))
        image.save(file, "PNG", pnginfo=metadata)


def write_difference(file: BinaryIO, claimed: Lattice, right: Lattice) -> None:
    """Right cells are grey, those with too many grains red, and those with too few blue."""
    colours = ("#ffffff", "#e8e8e8", "#d0d0d0", "#b8b8b8", "#d7191c", "#1f4fd8")
    cells = np.select([claimed > right, claimed < right], [4, 5], right)
    _indexed(cells, colours, _comfortable_scale(right)).save(file, "PNG")


class Coloured(NamedTuple):
    """Each cell holds an index into `colours`, the commonest first. `palette` is one of ours, if it is drawn in one.

    `margin` is the colour of one that could be more cells.
    """

    cells: NDArray[np.uint8]
    colours: list[str]
    palette: Sequence[str] | None
    margin: str | None

    def heights(self, way: Sequence[int]) -> Lattice:
        """`way` gives the height of each colour."""
        return np.array(way, dtype=np.int64)[self.cells]

    def ways(self, start: Lattice) -> list[tuple[int, ...]]:
        """Return every way to give the colours different heights. Those that keep the most of the sand come first."""
        counts, grains = np.bincount(self.cells.ravel()), int(start.sum())
        return sorted(
            permutations(HEIGHTS, len(self.colours)), key=lambda way: (counts @ way > grains, -(counts @ way))
        )

    def cells_outside(self, colours: Sequence[str]) -> NDArray[np.intp]:
        return np.argwhere(np.array([each not in colours for each in self.colours])[self.cells])


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in (*Image.registered_extensions(), ".svg")


def colours_in(text: str) -> list[str]:
    """Read the value of `--colours`."""
    found = [re.fullmatch(r"#?([0-9a-f]{6})(?:ff|([0-9a-f]{2}))?", each.strip()) for each in text.lower().split(",")]
    colours = [f"#{each[1]}{each[2] or ''}" for each in found if each]
    if not len(found) == len(set(colours)) == len(HEIGHTS):
        raise UsageError(
            f"--colours takes four different colours, for heights 0 to 3, each as #rrggbb, not {text!r:.80}"
        )
    return colours


def _load(path: Path) -> tuple[Pixels, list[str]]:
    """Return its pixels, and the first colours of its own table if it has one."""
    # The limit below replaces Pillow's own, which our own largest pictures are past.
    Image.MAX_IMAGE_PIXELS = None
    try:
        with Image.open(path) as file:
            if file.width * file.height > _MOST_PIXELS:
                raise ValueError(f"it is past the limit of {_MOST_PIXELS:,} pixels")
            if file.format in ("JPEG", "MPO") or file.mode[0] in "IF":
                raise ValueError(f"its colours are compressed, or have more than 8 bits. {_SAVE_THE_ARRAY}")
            # An animation ends with the result.
            file.seek(getattr(file, "n_frames", 1) - 1)
            table = re.findall(".{6}", bytes(file.getpalette() or ()).hex())[: len(HEIGHTS)]
            pixels = np.array(ImageOps.exif_transpose(file).convert("RGBA"))
    except UnidentifiedImageError:
        raise UsageError(f"{path} is not a picture made of pixels. {_SAVE_THE_ARRAY}") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UsageError(f"cannot read {path} as a picture: {getattr(error, 'strerror', None) or error}") from None
    pixels[pixels[..., 3] == 0] = 0
    return pixels.view(np.uint32)[..., 0], [f"#{each}" for each in table]


def _cells(pixels: Pixels, rows: int, columns: int) -> Pixels | None:
    """Return one pixel of each cell, if it is just so many flat squares."""
    scale = len(pixels) // rows
    if not scale or pixels.shape != (rows * scale, columns * scale):
        return None
    cells = pixels[::scale, ::scale]
    return cells if (pixels.reshape(rows, scale, columns, scale) == cells[:, None, :, None]).all() else None


def _inside_margins(pixels: Pixels) -> Iterator[tuple[Pixels, np.uint32]]:
    """A margin may lie on only some sides, so any corner may have its colour."""
    for colour in np.unique(pixels[[0, 0, -1, -1], [0, -1, 0, -1]]):
        is_other = pixels != colour
        rows, columns = np.flatnonzero(is_other.any(axis=1)), np.flatnonzero(is_other.any(axis=0))
        if rows.size:
            yield pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], colour


def _is_finest(cells: Pixels) -> bool:
    """Return whether it cannot be fewer and larger cells, which would make the margin a part of the lattice."""
    borders = (np.flatnonzero((each[1:] != each[:-1]).any(axis=1)) + 1 for each in (cells, cells.T))
    return math.gcd(*cells.shape, *(int(at) for each in borders for at in each)) == 1


def _grid(pixels: Pixels, rows: int, columns: int) -> tuple[Pixels, str | None] | None:
    """Return the cells, and the margin's colour if that is as thick as whole cells."""
    if (whole := _cells(pixels, rows, columns)) is not None:
        return whole, None
    for inner, colour in _inside_margins(pixels):
        if (cells := _cells(inner, rows, columns)) is not None and _is_finest(cells):
            with_margin = _cells(pixels, *(side * rows // len(inner) for side in pixels.shape))
            return cells, None if with_margin is None else _named(colour)
    return None


def _palette_of(colours: Sequence[str], table: Sequence[str]) -> Sequence[str] | None:
    """White alone tells nothing, since anyone may use it for any height."""
    for tones in TONES.values():
        shown = set(colours).intersection(tones)
        if len(shown) == min(len(colours), len(HEIGHTS)) and (shown != {_WHITE} or list(tones) == table):
            return tones
    return None


def _named(number: np.uint32) -> str:
    return f"#{number.tobytes().hex()}".removesuffix("ff")


def read_picture(path: Path, rows: int, columns: int) -> Coloured:
    pixels, table = _load(path)
    if not (grid := _grid(pixels, rows, columns)):
        if _grid(pixels, columns, rows):
            raise UsageError(
                f"{path} has {columns} rows and {rows} columns, but the start is {rows}x{columns}. "
                "Rows and columns seem to be exchanged"
            )
        raise UsageError(
            f"{path} is not one grid of {rows}x{columns} square cells, at a whole number of pixels each and with at "
            f"most a plain margin that shows where they end. So nothing was proved or refuted. {_SAVE_THE_ARRAY}"
        )
    cells, margin = grid
    numbers, counts = np.unique(cells, return_counts=True)
    if len(numbers) > _MOST_COLOURS:
        raise UsageError(f"{path} has {len(numbers):,} colours, so nothing was proved or refuted. {_SAVE_THE_ARRAY}")
    order = np.argsort(-counts, kind="stable")
    colours = list(map(_named, numbers[order]))
    indexes = np.argsort(order).astype(np.uint8)[np.searchsorted(numbers, cells)]
    return Coloured(indexes, colours, _palette_of(colours, table), margin)
