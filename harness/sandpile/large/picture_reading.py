"""A picture of a pile, read back as cells. Which colour is which height is left to the certificate."""

import math
from collections.abc import Iterator
from itertools import chain, permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
from harness.sandpile.large.picture_file import Bitmap, load
from harness.sandpile.large.picture_regions import Box, Pixels, Region, distances, packed, regions_of

_HEIGHTS = range(4)
# Below this share of even samples, the cells are not where they were looked for.
_EVEN_ENOUGH = 0.75
_HIDDEN_EDGE = "the picture's frame covers its outermost cells, which were taken to be like their neighbours"
# From here on, a cell of a smoothed picture has several samples that keep clear of its borders.
_SUREST_PITCH = 3.3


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


def _name(colour: Pixels) -> str:
    return f"#{colour.tobytes().hex()}".removesuffix("ff") if colour.any() else "transparent"


def _borders(grid: NDArray[np.generic]) -> NDArray[np.intp]:
    """Return the rows that differ from the one before."""
    return np.flatnonzero((grid[1:] != grid[:-1]).any(axis=1)) + 1


def _has_its_borders(cells: Cells, part: Pixels, down: Axis, across: Axis, slack: float) -> bool:
    """Return whether the colour changes at the borders of these cells, and nowhere else. `part` is all of them."""
    shown = packed(part)
    for picture, labels, axis in ((shown, cells.labels, down), (shown.T, cells.labels.T, across)):
        found, expected = _borders(picture), _borders(labels) * len(picture) / axis.cells
        if len(found) != len(expected) or (np.abs(found - expected) > slack).any():
            return False
    return True


def _has_square_cells(down: Axis, across: Axis) -> bool:
    return math.isclose(down.pitch, across.pitch, rel_tol=0.05, abs_tol=0.5 / down.cells + 0.5 / across.cells)


def _is_plausible(bitmap: Bitmap, region: Region, cells: Cells, down: Axis, across: Axis) -> bool:
    """Return whether a pass may rest on this grid. Among enough guesses, one would fit a tiny lattice by chance."""
    part = region.box.of(bitmap.pixels)
    is_figure = bitmap.noise or (region.has_ticks and len(down.visible) < len(part))
    # Only a whole picture or a figure's axes are ever stretched.
    if not (region.around is None or (is_figure and not region.is_ragged) or _has_square_cells(down, across)):
        return False
    if is_figure:
        return cells.evenness >= _EVEN_ENOUGH
    pitch = min(down.pitch, across.pitch)
    # Lines between the cells need a colour of their own, and room.
    has_lines = pitch >= 5 and _is_finest(cells.labels) and cells.is_flat
    if has_lines and len(np.unique(packed(part))) > len(cells.colours):
        return True
    # Scaling moves each border by up to a pixel. With small cells that much slack would let any grid fit.
    slack = 1.01 if pitch >= 8 else 0.99 if pitch >= _SUREST_PITCH or region.is_ragged else 0.51
    return _has_its_borders(cells, part, down, across, slack)


def _is_finest(labels: NDArray[np.uint8]) -> bool:
    """Return whether the same picture could not be of fewer, larger cells."""
    return all(math.gcd(*_borders(each), len(each)) == 1 for each in (labels, labels.T))


def _is_beyond_doubt(bitmap: Bitmap, region: Region, cells: Cells, down: Axis, across: Axis) -> bool:
    """Return whether a refutation may rest on this plausible grid."""
    pitch = min(down.pitch, across.pitch)
    if not cells.is_flat or down.hides_cells or across.hides_cells or (bitmap.noise and pitch < _SUREST_PITCH):
        return False
    if region.around is not None and (region.has_rivals or not _is_finest(cells.labels)):
        return False
    # One block on a plain ground may as well be a lattice of one height inside a margin.
    if len(cells.colours) == 2 and all(len(_borders(each)) <= 2 for each in (cells.labels, cells.labels.T)):
        return False
    # An edge of one colour may be a margin. Small cells of uneven size would then fit many a wrong grid.
    has_margin = region.around is not None or any(len(np.unique(each, axis=0)) == 1 for each in _edges(bitmap.pixels))
    if not has_margin or (down.pitch == across.pitch and pitch.is_integer()):
        return True
    return pitch >= _SUREST_PITCH and not (bitmap.noise and region.around is None)


def _edges(pixels: Pixels) -> list[Pixels]:
    return [pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]


def _on_grid(bitmap: Bitmap, region: Region, down: Axis, across: Axis) -> Iterator[Coloured]:
    pixels, remarks = bitmap.pixels, [_HIDDEN_EDGE] * (down.hides_cells or across.hides_cells)
    if region.has_rivals:
        remarks.append(f"of several panels, this is the one at pixel x={region.box.left}, y={region.box.top}")
    for read in (cells_of, smoothed_cells_of) if bitmap.noise else (cells_of,):
        if not (cells := read(pixels, down, across)) or not _is_plausible(bitmap, region, cells, down, across):
            continue
        # Any blank patch would pass for a lattice of one colour.
        if len(cells.colours) > 1 or (pixels == pixels[0, 0]).all():
            is_certain = read is cells_of and _is_beyond_doubt(bitmap, region, cells, down, across)
            yield Coloured(cells.labels, list(map(_name, cells.colours)), is_certain, tuple(remarks))


def _whole_lattice(bitmap: Bitmap, region: Region, shape: tuple[int, ...]) -> Iterator[Coloured]:
    """A region's edges may be those of a frame, and so a little off the lattice's."""
    box, part = region.box, region.box.of(bitmap.pixels)
    edge_to_edge = Axis.edge_to_edge(box.top, box.bottom, shape[0]), Axis.edge_to_edge(box.left, box.right, shape[1])
    readings = list(_on_grid(bitmap, region, *edge_to_edge))
    yield from (each for each in readings if each.is_certain)
    down, across = fitted(part, region, 0, shape[0]), fitted(part, region, 1, shape[1])
    yield from _on_grid(bitmap, region, down, across)
    if region.around is None or (len(down.visible), len(across.visible)) == part.shape[:2]:
        yield from readings


def _likely_cell_counts(part: Pixels, axis: int, most: int) -> list[int]:
    changes, length = changes_along(part, axis), part.shape[axis]
    fits = {cells: alignment(changes, 0, length / cells) for cells in range(1, min(most, length) + 1)}
    best = max(fits.values())
    # Every multiple of the right number fits as well.
    return [cells for cells, fit in fits.items() if fit >= 0.6 * best][:3]


def _middle_of_lattice(bitmap: Bitmap, region: Region, start: Lattice) -> Iterator[Coloured]:
    """Yield the region as a pile on a lattice whose outer cells have the colour of the margin."""
    box, part = region.box, region.box.of(bitmap.pixels)
    assert region.around is not None
    pile = np.argwhere(start == start.max()).mean(axis=0)
    for rows, columns in product(*(_likely_cell_counts(part, axis, start.shape[axis]) for axis in (0, 1))):
        axes = Axis.edge_to_edge(box.top, box.bottom, rows), Axis.edge_to_edge(box.left, box.right, columns)
        if not (cells := cells_of(bitmap.pixels, *axes)) or not _is_plausible(bitmap, region, cells, *axes):
            continue
        differences = distances(cells.colours, region.around)
        colours = [*cells.colours, *[region.around] * int(differences.min() > bitmap.noise)]
        outer = int(differences.argmin()) if len(colours) == len(cells.colours) else len(cells.colours)
        corner = [round(at - (count - 1) / 2) for at, count in zip(pile, (rows, columns), strict=True)]
        top, left = np.clip(corner, 0, np.subtract(start.shape, (rows, columns)))
        labels = np.full(start.shape, outer, np.uint8)
        labels[top : top + rows, left : left + columns] = cells.labels
        if len(colours) <= len(_HEIGHTS) and np.ptp(labels):
            yield Coloured(labels, list(map(_name, colours)), is_certain=False)


def _is_framed(bitmap: Bitmap, region: Region, rows: int) -> bool:
    if region.around is None or region.is_ragged:
        return False
    part = region.box.of(bitmap.pixels)
    return len(fitted(part, region, 0, rows).visible) < len(part)


def readings_of(path: Path, start: Lattice) -> Iterator[Coloured]:
    """Yield the ways in which the picture may show a lattice of the start's shape, the surest first."""
    bitmap = load(path)
    lattices: list[Box] = []
    for region in regions_of(*bitmap):
        # Inside a framed lattice, what looks like a margin is a ring of its cells.
        if any(each != region.box and each.holds(region.box) for each in lattices):
            continue
        # On a strip, one cell and the margin beside it could be read as almost anything.
        if region.is_ragged and min(start.shape) > 2:
            yield from _middle_of_lattice(bitmap, region, start)
        readings = _whole_lattice(bitmap, region, start.shape)
        if (first := next(readings, None)) is not None:
            yield from chain([first], readings)
            if _is_framed(bitmap, region, len(start)):
                lattices.append(region.box)
