"""The lattice that `stabilize` or `certify` starts from: a recipe, or a file in .npy, .json or else text."""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from harness.errors import UsageError, require_known
from harness.model.errors import ModelError
from harness.model.lattice import Lattice, as_lattice, check_shape, check_total, digest, whole_number
from harness.model.limits import MAX_CELLS, MAX_GRAINS
from harness.model.presets import Preset, additions
from harness.sandpile.large.picture import is_picture
from harness.sandpile.large.text_grid import READINGS, Ambiguous, Hints, read_grid

_MOST_JSON_BYTES = 8 * MAX_CELLS
# Each seeded grain is drawn on its own, about a hundred million a second.
_MOST_SEEDED = 10**9


def _read_npy(path: Path) -> object:
    try:
        # Mapped, so that its shape is checked before any of it is read.
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ModelError(f"not a whole .npy array of numbers, and pickles are never loaded ({error})") from None


def _read_json(path: Path) -> object:
    if path.stat().st_size > _MOST_JSON_BYTES:
        raise ModelError(f"it is past the limit of {_MOST_JSON_BYTES:,} bytes for JSON; use .npy")
    text = path.read_text("utf-8-sig")
    try:
        return json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise ModelError(f"not JSON rows such as [[4, 0], [0, 1]]: {error}") from None


class AmbiguousFile(UsageError):
    """Knowing the lattice's shape would settle it."""


def read_lattice(path: Path, hints: Hints = Hints()) -> Lattice:  # noqa: B008
    if hints.digits is not None:
        require_known(hints.digits, READINGS, "--digits")
    if is_picture(path):
        raise UsageError(f"{path} is a picture, which can only be the result that `certify` is given")
    try:
        if reader := {".npy": _read_npy, ".json": _read_json}.get(path.suffix.lower()):
            return as_lattice(reader(path))
        with path.open(encoding="utf-8-sig") as file:
            return read_grid(file, hints)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8, JSON or .npy") from None
    except ModelError as error:
        raise (AmbiguousFile if isinstance(error, Ambiguous) else UsageError)(f"{path}: {error}") from None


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
