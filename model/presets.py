"""Named ways to add grains to a filled lattice. docs/model.md defines each one exactly."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from harness.model.errors import ModelError
from harness.model.lattice import Lattice, check_shape, whole_number

MAX_PRESET_GRAINS = 100_000
MAX_SEED = 2**53 - 1  # The largest that survives any JSON reader.


class Preset(StrEnum):
    CENTER = "center"
    RING = "ring"
    SEEDED = "seeded"


def filled(rows: int, columns: int, fill: int) -> Lattice:
    """The stable lattice that a preset adds its grains to."""
    check_shape(rows, columns)
    return np.full((rows, columns), whole_number(fill, "fill", most=3), dtype=np.int64)


def additions(
    preset: str, rows: int, columns: int, grains: int, *, seed: int = 0, most: int = MAX_PRESET_GRAINS
) -> Lattice:
    """How many of the grains each cell receives."""
    check_shape(rows, columns)
    grains = whole_number(grains, "grains", most=most)
    seed = whole_number(seed, "seed", most=MAX_SEED)
    added = np.zeros((rows, columns), dtype=np.int64)
    if preset == Preset.CENTER:
        added[rows // 2, columns // 2] = grains
    elif preset == Preset.RING:
        _deal_around_ring(added, grains)
    elif preset == Preset.SEEDED:
        _scatter(added, grains, seed)
    else:
        raise ModelError(f"the preset must be center, ring or seeded, not {preset!r}")
    return added


def _deal_around_ring(added: Lattice, grains: int) -> None:
    rows, columns = added.shape
    radius = min(rows, columns) // 4
    down, right = np.ogrid[:rows, :columns]
    diameter_squared = 4 * ((down - rows // 2) ** 2 + (right - columns // 2) ** 2)
    inner, outer = max(2 * radius - 1, 0), 2 * radius + 1
    ring = np.flatnonzero((inner**2 <= diameter_squared) & (diameter_squared < outer**2))
    each, spare = divmod(grains, len(ring))
    added.flat[ring] = each
    added.flat[ring[:spare]] += 1


def _scatter(added: Lattice, grains: int, seed: int) -> None:
    batch = max(added.size, 1 << 16)
    for first in range(1, grains + 1, batch):
        numbers = np.arange(first, min(first + batch, grains + 1), dtype=np.uint64)
        cells = (splitmix(seed, numbers) % np.uint64(added.size)).astype(np.int64)
        added += np.bincount(cells, minlength=added.size).reshape(added.shape)


def splitmix(seed: int, numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Outputs of SplitMix64, counted from 1. Ours, so that no library release can change a recipe."""
    mixed = np.uint64(seed) + numbers * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))
