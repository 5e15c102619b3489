"""The lattice that `stabilize` or `certify` starts from: a file, or a recipe."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.errors import UsageError, require_known
from harness.model.lattice import Lattice, check_shape, check_total, digest, whole_number
from harness.model.limits import MAX_GRAINS
from harness.model.presets import Preset, additions
from harness.sandpile.large.digits import Hints
from harness.sandpile.large.reading import read_lattice

# Each seeded grain is drawn on its own, about a hundred million a second.
_MOST_SEEDED = 10**9


@dataclass(frozen=True, eq=False)
class Start:
    lattice: Lattice
    initial: int
    added: int
    recipe: dict[str, object]


def from_file(path: Path, hints: Hints) -> Start:
    lattice = read_lattice(path, hints)
    if hints.shape not in (None, lattice.shape):
        raise UsageError("{} holds {}x{} cells, not {}x{}".format(path, *lattice.shape, *hints.shape or ()))
    return Start(lattice, int(lattice.sum()), 0, {"file": path.name, "start_sha256": digest(lattice)})


def shape_of(size: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,20})(?:\s*[xX×]\s*([0-9]{1,20}))?", size.strip())
    if not sides:
        raise UsageError(f"--size must be N or ROWSxCOLS, such as 300 or 200x600, not {size!r}")
    rows, columns = int(sides[1]), int(sides[2] or sides[1])
    check_shape(rows, columns)
    return rows, columns


def _cell(at: str, rows: int, columns: int) -> tuple[int, int]:
    found = re.fullmatch(r"\(?([0-9]{1,20})\s*,\s*([0-9]{1,20})\)?", at.strip())
    if not found or int(found[1]) >= rows or int(found[2]) >= columns:
        raise UsageError(f"--at must be ROW,COL, from 0,0 to {rows - 1},{columns - 1}, not {at!r}")
    return int(found[1]), int(found[2])


def from_recipe(
    size: str, grains: int = 0, preset: str = "center", fill: int = 0, seed: int = 0, at: str | None = None
) -> Start:
    rows, columns = shape_of(size)
    require_known(preset, list(map(str, Preset)), "preset")
    initial = whole_number(fill, "fill") * rows * columns
    check_total(initial + grains)
    most = _MOST_SEEDED if preset == Preset.SEEDED else MAX_GRAINS
    lattice = additions(preset, rows, columns, grains, seed=seed, most=most)
    recipe = {"size": f"{rows}x{columns}", "fill": fill, "preset": preset, "grains": grains, "seed": seed}
    if at is not None:
        if preset != Preset.CENTER:
            raise UsageError(f"--at puts all the grains on one cell, so drop --preset {preset}")
        recipe["at"] = cell = _cell(at, rows, columns)
        lattice[:] = 0
        lattice[cell] = grains
    lattice += np.int64(fill)
    return Start(lattice, initial, grains, recipe)
