"""A picture of a pile, read back as cells. Which colour is which height is left to the certificate."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.model.lattice import Lattice
from harness.sandpile.large.writing import MOST_PIXELS

_HEIGHTS = range(4)


class Coloured(NamedTuple):
    """Each cell holds an index into `colours`."""

    cells: NDArray[np.intp]
    colours: list[str]

    def assignments(self, start: Lattice) -> Iterator[tuple[dict[str, int], Lattice]]:
        """Every way to give the colours different heights. Those that keep the most of the sand come first."""
        counts, grains = np.bincount(self.cells.ravel()), int(start.sum())
        ways = sorted(
            permutations(_HEIGHTS, len(self.colours)), key=lambda way: (counts @ way > grains, -(counts @ way))
        )
        for way in ways:
            key = dict(sorted(zip(self.colours, way, strict=True), key=lambda pair: pair[1]))
            yield key, np.array(way, dtype=np.int64)[self.cells]


def _pixels(path: Path) -> NDArray[np.uint32]:
    """Each as RGBA in one number."""
    from PIL import PngImagePlugin

    try:
        with PngImagePlugin.PngImageFile(path) as image:
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(f"it is past the limit of {MOST_PIXELS:,} pixels")
            if image.mode.startswith("I"):
                # Converting 16-bit grey would clip it.
                return (np.asarray(image).astype(np.int64) << 8 | 0xFF).astype(np.uint32)
            pixels = np.asarray(image.convert("RGBA")).view(">u4")[..., 0]
    except (OSError, SyntaxError, ValueError) as error:
        raise UsageError(f"cannot read {path} as a PNG: {getattr(error, 'strerror', None) or error}") from None
    return np.where(pixels & 0xFF, pixels, 0).astype(np.uint32)


def _name(colour: int) -> str:
    return f"#{colour:08x}".removesuffix("ff") if colour else "transparent"


def read_picture(path: Path, shape: tuple[int, ...]) -> Coloured:
    pixels, (rows, columns) = _pixels(path), shape
    height, width = pixels.shape
    if height % rows or width % columns:
        raise UsageError(
            f"{path} is {width} pixels wide and {height} high, which is no whole number of pixels a cell for "
            f"{columns} columns and {rows} rows; crop any margin, or check the size"
        )
    blocks = pixels.reshape(rows, height // rows, columns, width // columns)
    corners = blocks[:, :1, :, :1]
    if (uneven := (blocks != corners).any(axis=(1, 3))).any():
        row, column = divmod(int(uneven.argmax()), columns)
        raise UsageError(
            f"{path}: cell ({row},{column}) of {rows}x{columns} is not one flat colour; "
            "the picture may be of another size, smoothed, or drawn with grid lines"
        )
    colours, cells = np.unique(corners, return_inverse=True)
    if len(colours) > len(_HEIGHTS):
        raise UsageError(f"{path} has {len(colours):,} colours, and a stable pile has at most four heights")
    return Coloured(cells.reshape(shape), list(map(_name, colours.tolist())))
