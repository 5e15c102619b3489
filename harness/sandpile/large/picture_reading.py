"""A picture of a pile, read back as cells. Which colour is which height is left to the certificate."""

import math
from collections.abc import Iterator
from itertools import chain, permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.errors import UsageError
from harness.model.lattice import Lattice
from harness.sandpile.large.picture_cells import (
    Axis,
    Cells,
    alignment,
    cells_of,
    changes_along,
    fitted,
    smoothed_cells_of,
)
from harness.sandpile.large.picture_regions import Box, Pixels, Region, regions_of
from harness.sandpile.large.writing import MOST_PIXELS

_HEIGHTS = range(4)
# Below this share of even samples, the cells are not where they were looked for.
_EVEN_ENOUGH = 0.75
_HIDDEN_EDGE = "the picture's frame covers its outermost cells, which were taken to be like their neighbours"
_NOISE, _JPEG_NOISE = 24, 64


class Coloured(NamedTuple):
    """Each cell holds an index into `colours`. Only a reading that `is_certain` may refute.

    `remarks` say what a pass on this reading leaves open.
    """

    cells: NDArray[np.uint8]
    colours: list[str]
    is_certain: bool
    remarks: tuple[str, ...] = ()

    def assignments(self, start: Lattice) -> Iterator[tuple[dict[str, int], Lattice]]:
        """Yield every way to give the colours different heights. Those that keep the most of the sand come first."""
        counts, grains = np.bincount(self.cells.ravel(), minlength=len(self.colours)), int(start.sum())
        ways = sorted(
            permutations(_HEIGHTS, len(self.colours)), key=lambda way: (counts @ way > grains, -(counts @ way))
        )
        for way in ways:
            key = dict(sorted(zip(self.colours, way, strict=True), key=lambda pair: pair[1]))
            yield key, np.array(way, dtype=np.int64)[self.cells]


def is_picture(path: Path) -> bool:
    from PIL import Image

    return path.suffix.lower() in Image.registered_extensions()


def _pixels(path: Path) -> tuple[Pixels, int]:
    """Return them, and by how much two pixels of one colour may differ."""
    from PIL import Image, ImageOps

    # The limit below replaces Pillow's own, which our own largest pictures are past.
    Image.MAX_IMAGE_PIXELS = None
    try:
        with Image.open(path) as file:
            if file.width * file.height > MOST_PIXELS:
                raise ValueError(f"it is past the limit of {MOST_PIXELS:,} pixels")
            # An animation ends with the result.
            file.seek(getattr(file, "n_frames", 1) - 1 if file.format != "MPO" else 0)
            noise = _JPEG_NOISE if file.format in ("JPEG", "MPO") else _NOISE
            image = ImageOps.exif_transpose(file)
            if image.mode[0] in "IF":
                # Converting deep grey would clip it, so its shades are spread over 8 bits in their order.
                shades, ranks = np.unique(np.asarray(image), return_inverse=True)
                image = Image.fromarray(
                    (ranks * 255 // max(len(shades) - 1, 1)).astype(np.uint8).reshape(image.size[::-1])
                )
            image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UsageError(f"cannot read {path} as a picture: {getattr(error, 'strerror', None) or error}") from None
    pixels = np.array(image)
    pixels[pixels[..., 3] == 0] = 0
    return pixels, 0 if image.getcolors(16) else noise


def _name(colour: Pixels) -> str:
    return f"#{colour.tobytes().hex()}".removesuffix("ff") if colour.any() else "transparent"


def _borders(grid: NDArray[np.generic]) -> NDArray[np.intp]:
    """Return the rows that differ from the one before."""
    return np.flatnonzero((grid[1:] != grid[:-1]).any(axis=1)) + 1


def _accounts_for(cells: Cells, part: Pixels, down: Axis, across: Axis) -> bool:
    """Return whether the picture shows these cells and nothing else. `part` is all of them, and no more."""
    if not cells.is_flat:
        return False
    if min(down.pitch, across.pitch) >= 3.3:
        return True
    # A small cell has few samples, so a wrong grid may seem even. But its borders will not be the picture's.
    shown = np.ascontiguousarray(part).view(np.uint32)[..., 0]
    for picture, labels, axis in ((shown, cells.labels, down), (shown.T, cells.labels.T, across)):
        found, expected = _borders(picture), _borders(labels) * axis.pitch
        if len(found) != len(expected) or (np.abs(found - expected) > 0.51).any():
            return False
    return True


def _is_finest(labels: NDArray[np.uint8]) -> bool:
    """Return whether the same picture could not be of fewer, larger cells."""
    return all(math.gcd(*_borders(each), len(each)) == 1 for each in (labels, labels.T))


def _is_the_lattice(region: Region, cells: Cells, down: Axis, across: Axis) -> bool:
    """Return whether it cannot be another picture in the figure, or only a part of the lattice."""
    if region.around is None:
        return True
    is_stretched = region.is_ragged and not math.isclose(down.pitch, across.pitch, rel_tol=0.05)
    return _is_finest(cells.labels) and not region.has_rivals and not is_stretched


def _on_grid(pixels: Pixels, region: Region, down: Axis, across: Axis) -> Iterator[Coloured]:
    is_hidden = down.hides_cells or across.hides_cells
    remarks = [_HIDDEN_EDGE] * is_hidden
    if region.has_rivals:
        remarks.append(f"of several panels, this is the one at pixel x={region.box.left}, y={region.box.top}")
    for read in (cells_of, smoothed_cells_of):
        if not (cells := read(pixels, down, across)) or cells.evenness < _EVEN_ENOUGH:
            continue
        # Any blank patch would pass for a lattice of one colour.
        if len(cells.colours) == 1 and (pixels != pixels[0, 0]).any():
            continue
        is_plain = read is cells_of and not is_hidden and _accounts_for(cells, region.box.of(pixels), down, across)
        is_certain = is_plain and _is_the_lattice(region, cells, down, across)
        yield Coloured(cells.labels, list(map(_name, cells.colours)), is_certain, tuple(remarks))


def _whole_lattice(pixels: Pixels, region: Region, shape: tuple[int, ...]) -> Iterator[Coloured]:
    """A region's edges may be those of a frame, and so a little off the lattice's."""
    box, part = region.box, region.box.of(pixels)
    edge_to_edge = Axis.edge_to_edge(box.top, box.bottom, shape[0]), Axis.edge_to_edge(box.left, box.right, shape[1])
    readings = list(_on_grid(pixels, region, *edge_to_edge))
    yield from (each for each in readings if each.is_certain)
    down, across = fitted(part, region, 0, shape[0]), fitted(part, region, 1, shape[1])
    yield from _on_grid(pixels, region, down, across)
    if region.around is None or (len(down.visible), len(across.visible)) == part.shape[:2]:
        yield from readings


def _likely_cell_counts(part: Pixels, axis: int, most: int) -> list[int]:
    changes, length = changes_along(part, axis), part.shape[axis]
    fits = {cells: alignment(changes, 0, length / cells) for cells in range(1, min(most, length) + 1)}
    best = max(fits.values())
    # Every multiple of the right number fits as well.
    return [cells for cells, fit in fits.items() if fit >= 0.6 * best][:3]


def _middle_of_lattice(pixels: Pixels, region: Region, start: Lattice) -> Iterator[Coloured]:
    """Yield the region as a pile on a lattice whose outer cells have the colour of the margin."""
    box, part = region.box, region.box.of(pixels)
    assert region.around is not None
    pile = np.argwhere(start == start.max()).mean(axis=0)
    for rows, columns in product(*(_likely_cell_counts(part, axis, start.shape[axis]) for axis in (0, 1))):
        axes = Axis.edge_to_edge(box.top, box.bottom, rows), Axis.edge_to_edge(box.left, box.right, columns)
        if not (cells := cells_of(pixels, *axes)) or cells.evenness < _EVEN_ENOUGH:
            continue
        differences = np.abs(cells.colours.astype(int) - region.around).max(axis=1)
        colours = [*cells.colours, *[region.around] * int(differences.min() > _NOISE)]
        outer = int(differences.argmin()) if len(colours) == len(cells.colours) else len(cells.colours)
        corner = [round(at - (count - 1) / 2) for at, count in zip(pile, (rows, columns), strict=True)]
        top, left = np.clip(corner, 0, np.subtract(start.shape, (rows, columns)))
        labels = np.full(start.shape, outer, np.uint8)
        labels[top : top + rows, left : left + columns] = cells.labels
        if len(colours) <= len(_HEIGHTS):
            yield Coloured(labels, list(map(_name, colours)), is_certain=False)


def readings_of(path: Path, start: Lattice) -> Iterator[Coloured]:
    """Yield the ways in which the picture may show a lattice of the start's shape, the surest first."""
    pixels, noise = _pixels(path)
    lattices: list[Box] = []
    for region in regions_of(pixels, noise):
        # Inside a framed lattice, what looks like a margin is a ring of its cells.
        if any(each != region.box and each.holds(region.box) for each in lattices):
            continue
        if region.is_ragged:
            yield from _middle_of_lattice(pixels, region, start)
        readings = _whole_lattice(pixels, region, start.shape)
        if (first := next(readings, None)) is not None:
            yield from chain([first], readings)
            down = fitted(region.box.of(pixels), region, 0, len(start))
            is_framed = len(down.visible) < region.box.bottom - region.box.top
            lattices += [region.box] * (is_framed and region.around is not None and not region.is_ragged)
