"""A rectangle of a picture cut into cells, and each cell's colour."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.sandpile.large.picture_regions import Pixels, Region, distances, packed

_MOST_COLOURS = 4
# In a smoothed or compressed picture, colours this close are one.
_SAME_COLOUR = 36
# A frame may hide so many pixels of the lattice's edge, or add them, in a picture of ordinary size.
_SLACK = 2.5
_MOST_SAMPLES = 20_000_000
_MOST_SIDE_UNSMOOTHED = 1_500


class Axis(NamedTuple):
    """So many `cells` lie from `start` to `end`, in pixels. Only the pixels that are `visible` lie clear of a frame."""

    start: float
    end: float
    cells: int
    visible: range

    @classmethod
    def edge_to_edge(cls, start: int, end: int, cells: int) -> "Axis":
        return cls(start, end, cells, range(start, end))

    @property
    def pitch(self) -> float:
        return (self.end - self.start) / self.cells

    @property
    def hides_cells(self) -> bool:
        hidden = max(self.visible.start - self.start, self.end - self.visible.stop)
        return bool(hidden > 0 and self.pitch - hidden < 1)

    def samples(self, most: int) -> NDArray[np.intp]:
        """Return for each cell a few pixels that keep clear of its borders."""
        reach = min(0.3, max(0.5 - 1.1 / self.pitch, 0))
        fractions = 0.5 + np.linspace(-reach, reach, most if reach else 1) * (most > 1)
        places = self.start + (np.arange(self.cells)[:, None] + fractions) * self.pitch
        # The pixel next to a frame is darkened by it, and so is skipped where the outer cell has another.
        first = max(self.visible[0], min(self.visible[0] + 1, math.floor(self.start + self.pitch - 0.5)))
        last = min(self.visible[-1], max(self.visible[-1] - 1, math.ceil(self.end - self.pitch - 0.5)))
        return places.clip(first, last).astype(np.intp)

    def unsmoothing(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return its pixels, and the matrix that gives the cells from them if matplotlib's Hann filter drew these."""
        pixels = np.array(self.visible)
        # Hidden cells are taken to be like their nearest neighbours.
        places = ((pixels + 0.5 - self.start) / self.pitch - 0.5).clip(0, self.cells - 1)
        seen = np.arange(round(places[0]), round(places[-1]) + 1)
        weights = 1 + np.cos(np.pi * np.minimum(np.abs(places[:, None] - seen), 1))
        inverse = np.linalg.pinv(weights / weights.sum(axis=1, keepdims=True))
        return pixels, inverse[np.arange(self.cells).clip(seen[0], seen[-1]) - seen[0]]


class Cells(NamedTuple):
    """`labels` index `colours`. `evenness` is the share of all samples that are nearest their own cell's colour.

    It `is_flat` if every sample has nearly that very colour.
    """

    labels: NDArray[np.uint8]
    colours: Pixels
    evenness: float
    is_flat: bool


def changes_along(part: Pixels, axis: int) -> NDArray[np.float64]:
    """Return how much the picture changes at each border between two of its rows, or two of its columns."""
    lines = np.moveaxis(part, axis, 0)
    return np.asarray(
        (np.maximum(lines[1:], lines[:-1]) - np.minimum(lines[1:], lines[:-1])).sum(axis=(1, 2), dtype=float)
    )


def alignment(changes: NDArray[np.float64], start: float, pitch: float) -> float:
    """Return 1 if all changes lie on the borders of such cells, and about 0 if they lie anywhere."""
    phases = 2 * np.pi * (np.arange(1, len(changes) + 1) - start) / pitch
    return float(changes @ np.cos(phases) / changes.sum()) if changes.any() else 1


def _frame_width(lines: Pixels, most: int, *, has_ticks: bool) -> int:
    """Return how many of the first lines belong to the thin black frame of a figure's axes."""
    is_black = (lines[: most + 1, :, :3].max(axis=2) < 6).mean(axis=1) > 0.9
    if is_black[-1]:
        # The cells are black too, so only the ticks show that there is a frame.
        return has_ticks * (1 + len(lines) // 500)
    return int(np.flatnonzero(is_black).max(initial=-1)) + 1


def fitted(part: Pixels, region: Region, axis: int, cells: int) -> Axis:
    """Return the axis whose ends lie near the region's, and whose borders best meet the changes of colour."""
    first, length = (region.box.top, region.box.left)[axis], part.shape[axis]
    slack = min(_SLACK + length / 500, length / 4)
    changes = changes_along(part, axis)
    # The frame's own edges say nothing of the cells.
    changes[: int(slack) + 1] = changes[-int(slack) - 1 :] = 0
    shifts = sorted(np.arange(-1, slack, 0.25), key=abs)
    # A frame is as thick at one end as at the other. Otherwise the grid could slide by a whole cell and still fit.
    pairs = ((low, high) for low in shifts for high in shifts if abs(low - high) <= 1.5)
    ends = [(low, length - high) for low, high in pairs if length - high - low >= cells]
    low, high = max(
        ends, key=lambda end: round(alignment(changes, end[0], (end[1] - end[0]) / cells), 4), default=(0, length)
    )
    lines = np.moveaxis(part, axis, 0)
    near, far = (_frame_width(each, math.ceil(slack), has_ticks=region.has_ticks) for each in (lines, lines[::-1]))
    visible = range(first + near, first + length - far) or range(first, first + length)
    return Axis(first + low, first + high, cells, visible)


def _palette(colours: Pixels) -> Pixels | None:
    """Return the four or fewer colours that these are shades of, or None if they fall into no such groups."""
    distinct, counts = np.unique(packed(colours), return_counts=True)
    shades = distinct[np.argsort(-counts, kind="stable")].view(np.uint8).reshape(-1, 4)
    if len(shades) <= _MOST_COLOURS:
        return shades
    found = [shades[0]]
    while len(found) < _MOST_COLOURS:
        gaps = np.min([distances(shades, each) for each in found], axis=0)
        if gaps.max() <= _SAME_COLOUR:
            break
        found.append(shades[gaps.argmax()])
    palette, flat = np.array(found), colours.reshape(-1, 4)
    for _ in range(3):
        labels = _nearest(flat, palette)
        palette = np.array([np.median(flat[labels == each], axis=0) for each in np.unique(labels)]).astype(np.uint8)
    # A fifth colour, such as that of a cell with four grains, must not be taken for a shade of its neighbour.
    closest = min((distances(*pair) for pair in combinations(palette, 2)), default=255)
    return palette if distances(shades, palette[_nearest(shades, palette)]).max() <= 0.6 * closest else None


def _nearest(colours: Pixels, palette: Pixels) -> NDArray[np.uint8]:
    """Return the index in the palette for each. A picture has far fewer shades than pixels, so those are compared."""
    numbers = packed(colours)
    shades = np.unique(numbers)
    gaps = shades.view(np.uint8).reshape(-1, 1, 4).astype(np.int32) - palette
    return np.asarray(np.square(gaps).sum(axis=2).argmin(axis=1).astype(np.uint8)[np.searchsorted(shades, numbers)])


def _cells(samples: Pixels) -> Cells | None:
    # A median ignores a digit that is written in the cell, and a line that crosses it.
    typical = np.sort(samples, axis=2)[:, :, samples.shape[2] // 2]
    if (colours := _palette(typical)) is None:
        return None
    labels = _nearest(typical, colours)
    deviations = distances(samples, colours[labels][:, :, None])
    noise = min([_SAME_COLOUR, *(int(distances(*pair)) // 3 for pair in combinations(colours, 2))])
    evenness = float(np.mean(_nearest(samples, colours) == labels[:, :, None]))
    return Cells(labels, colours, evenness, is_flat=bool(deviations.max() <= noise))


def cells_of(pixels: Pixels, down: Axis, across: Axis) -> Cells | None:
    """Return None if the cells are smaller than pixels, or have too many colours."""
    if min(down.pitch, across.pitch) < 1:
        return None
    most = 5 if 25 * down.cells * across.cells <= _MOST_SAMPLES else 1
    rows, columns = down.samples(most), across.samples(most)
    return _cells(pixels[rows[:, None, :, None], columns[None, :, None, :]].reshape(down.cells, across.cells, -1, 4))


def smoothed_cells_of(pixels: Pixels, down: Axis, across: Axis) -> Cells | None:
    """matplotlib smooths an image that it enlarges less than three times. Return None where it would not have."""
    if not 1 < min(down.pitch, across.pitch) < 3 or not 10 < min(down.cells, across.cells) < _MOST_SIDE_UNSMOOTHED:
        return None
    (rows, to_rows), (columns, to_columns) = down.unsmoothing(), across.unsmoothing()
    channels = np.moveaxis(pixels[rows][:, columns], 2, 0)
    cells = np.moveaxis(to_rows @ channels @ to_columns.T, 0, 2)
    return _cells(cells.round().clip(0, 255).astype(np.uint8)[:, :, None])
