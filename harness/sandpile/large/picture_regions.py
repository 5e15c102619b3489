"""The rectangles of a picture that may hold a lattice: all of it, or what lies inside a margin or a figure's axes."""

from collections.abc import Iterator
from itertools import chain
from operator import eq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Rows of pixels, each as red, green, blue and alpha."""

# A screenshot may have a window around a figure, around axes, around a margin.
_MOST_NESTED = 4
_MOST_RECTANGLES = 6
_SOLID = 0.9


def packed(pixels: Pixels) -> NDArray[np.uint32]:
    """Return each pixel as one number."""
    return np.ascontiguousarray(pixels).view(np.uint32)[..., 0]


def distances(colours: Pixels, to: Pixels) -> NDArray[np.uint8]:
    """Return by how much each differs in the channel where it differs most."""
    return np.asarray((np.maximum(colours, to) - np.minimum(colours, to)).max(axis=-1))


class Box(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    def holds(self, other: "Box") -> bool:
        return (
            self.top <= other.top <= other.bottom <= self.bottom
            and self.left <= other.left <= other.right <= self.right
        )

    def of(self, pixels: Pixels) -> Pixels:
        return pixels[self.top : self.bottom, self.left : self.right]


class Region(NamedTuple):
    """`around` is the colour that surrounds it, or None for the whole picture.

    One that `is_ragged` has that colour along its own edges too, so it may be only the middle of a lattice.
    One that `has_rivals` is not the only rectangle of about its size, or larger, that lies there.
    One that `has_ticks` has a frame, even if that has the colour of the cells next to it.
    """

    box: Box
    around: Pixels | None = None
    is_ragged: bool = False
    has_rivals: bool = False
    has_ticks: bool = False


def _span(flags: NDArray[np.bool_]) -> tuple[int, int] | None:
    found = np.flatnonzero(flags)
    return (int(found[0]), int(found[-1]) + 1) if found.size else None


def _solid_part(shape: NDArray[np.bool_]) -> tuple[int, int, int, int] | None:
    """Return the rectangle between its outermost full rows and columns, without the ticks that stick out of axes."""
    across, down = shape.sum(axis=1), shape.sum(axis=0)
    rows, columns = _span(across >= _SOLID * across.max()), _span(down >= _SOLID * down.max())
    assert rows
    assert columns
    inside = shape[slice(*rows), slice(*columns)]
    is_solid = min(edge.mean() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1])) >= _SOLID
    return (*rows, *columns) if is_solid and inside.size > shape.size / 2 else None


def _rectangles(ink: NDArray[np.bool_], within: Box) -> dict[Box, bool]:
    """Return the largest, each with whether something sticks out of it."""
    from scipy import ndimage

    # Closing joins the cells of a heat map that has lines of the background's colour between them.
    gap = 3 + 2 * (min(ink.shape) // 500)
    closed = ndimage.minimum_filter(ndimage.maximum_filter(np.pad(ink, gap), gap), gap)[gap:-gap, gap:-gap]
    labels, _ = ndimage.label(closed)
    parts = sorted(enumerate(ndimage.find_objects(labels), 1), key=lambda part: -labels[part[1]].size)
    boxes = {}
    for label, (rows, columns) in parts[:_MOST_RECTANGLES]:
        if solid := _solid_part(labels[rows, columns] == label):
            top, left = within.top + rows.start, within.left + columns.start
            box = Box(top + solid[0], top + solid[1], left + solid[2], left + solid[3])
            boxes[box] = box.area < labels[rows, columns].size
    return boxes


def _inside(pixels: Pixels, box: Box, tolerance: int) -> list[Region]:
    """Return what stands out from the colour of the box's corner. Specks such as a figure's labels are left out."""
    part = box.of(pixels)
    around = part[0, 0]
    ink = distances(part, around) > tolerance
    rows, columns = _span(np.asarray(ink.any(axis=1))), _span(np.asarray(ink.any(axis=0)))
    if not (rows and columns):
        return []
    whole = Box(box.top + rows[0], box.top + rows[1], box.left + columns[0], box.left + columns[1])
    has_ticks = _rectangles(ink, box)
    # A margin may be on only some sides of a picture. Further in, such a thing is a part of the lattice.
    if box.area < len(pixels) * pixels.shape[1] and any(map(eq, whole, box)):
        return []
    boxes = [each for each in has_ticks if each.area > whole.area / 20 and each != box]
    regions = [
        Region(
            each, around, has_rivals=sum(other.area > each.area / 2 for other in boxes) > 1, has_ticks=has_ticks[each]
        )
        for each in boxes
    ]
    return [*regions, *[Region(whole, around, is_ragged=True)] * (whole != box)]


def regions_of(pixels: Pixels, tolerance: int) -> Iterator[Region]:
    """Yield them from the outside in. Colours that differ by no more than `tolerance` count as one."""
    level = [Region(Box(0, pixels.shape[0], 0, pixels.shape[1]))]
    for _ in range(_MOST_NESTED):
        yield from level
        inner = (_inside(pixels, region.box, tolerance) for region in level if not region.is_ragged)
        has_rivals = any(region.has_rivals for region in level)
        level = [each._replace(has_rivals=has_rivals or each.has_rivals) for each in chain(*inner)]
