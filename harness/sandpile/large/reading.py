"""Lattice files, by extension: .npy, .json, and anything else as text."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np

from harness.errors import UsageError, require_known
from harness.model.errors import ModelError
from harness.model.lattice import Lattice, as_lattice
from harness.model.limits import MAX_CELLS
from harness.sandpile.large.digits import READINGS, Ambiguous, Hints
from harness.sandpile.large.picture import is_picture
from harness.sandpile.large.text_grid import read_grid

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
