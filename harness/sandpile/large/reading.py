"""Lattice files, by extension: .npy, .json, and anything else as text."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np

from harness.errors import UsageError
from harness.model.errors import ModelError
from harness.model.lattice import Lattice, as_lattice
from harness.model.limits import MAX_CELLS
from harness.sandpile.large.text_grid import read_grid, refuse_labels

_MOST_JSON_BYTES = 8 * MAX_CELLS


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


def read_lattice(path: Path, *, no_header: bool = False, known_shape: tuple[int, ...] | None = None) -> Lattice:
    """A text file that has `known_shape` has no room for labels, so it is not searched for them."""
    try:
        if reader := {".npy": _read_npy, ".json": _read_json}.get(path.suffix.lower()):
            return as_lattice(reader(path))
        with path.open(encoding="utf-8-sig") as file:
            lattice, first_line = read_grid(file)
        if not no_header and lattice.shape != known_shape:
            refuse_labels(lattice, first_line)
        return lattice
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as CSV UTF-8, JSON or .npy") from None
    except ModelError as error:
        raise UsageError(f"{path}: {error}") from None
