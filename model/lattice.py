"""What counts as a lattice. Anything else is rejected, never rounded."""

import hashlib
import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from harness.model.errors import ModelError
from harness.model.limits import MAX_CELLS, MAX_GRAINS, MAX_SIDE
from harness.model.result import Rows

Lattice = NDArray[np.int64]


def whole_number(value: object, name: str, least: int = 0, most: int | None = None) -> int:
    """`value` as an int, provided that it is a whole number in range."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise ModelError(f"{name} must be a whole number, not {value!r:.40}")
    if not isinstance(value, Integral) and not (math.isfinite(value) and value == math.floor(value)):
        raise ModelError(f"{name} must be a whole number, not {value}")
    number = int(value if isinstance(value, Integral) else math.floor(value))
    if number < least or (most is not None and number > most):
        allowed = f"{least:,} or more" if most is None else f"from {least:,} to {most:,}"
        raise ModelError(f"{name} must be {allowed}, not {value}")
    return number


def check_shape(rows: int, columns: int) -> None:
    if rows < 1 or columns < 1:
        raise ModelError(f"a lattice needs at least one row and one column, not {rows}x{columns}")
    if max(rows, columns) > MAX_SIDE or rows * columns > MAX_CELLS:
        raise ModelError(
            f"{rows}x{columns} is past the limit of {MAX_SIDE:,} cells a side and {MAX_CELLS:,} cells in all"
        )


def check_total(grains: int) -> None:
    if grains > MAX_GRAINS:
        raise ModelError(f"{grains:,} grains are past the limit of {MAX_GRAINS:,} in all")


def as_lattice(rows: object) -> Lattice:
    """A fresh int64 array of `rows`, which must be a rectangle of non-negative whole numbers."""
    lattice = _from_array(rows) if isinstance(rows, np.ndarray) else _from_rows(rows)
    check_total(sum(lattice.sum(axis=1).tolist()))
    return lattice


def as_rows(lattice: Lattice) -> Rows:
    return tuple(map(tuple, lattice.tolist()))


def digest(lattice: Lattice) -> str:
    """SHA-256 of the cells by rows, each as a little-endian int64."""
    return hashlib.sha256(np.ascontiguousarray(lattice, dtype="<i8").data).hexdigest()


def _height(value: object, row: int, column: int) -> int:
    return whole_number(value, f"the height in row {row + 1}, column {column + 1}", most=MAX_GRAINS)


def _from_array(array: NDArray[np.generic]) -> Lattice:
    if array.ndim != 2:
        raise ModelError(f"a lattice has two dimensions, rows and columns, not {array.ndim}")
    check_shape(*array.shape)
    if array.dtype.kind not in "iuf" or isinstance(array, np.ma.MaskedArray):
        return _from_rows(array.tolist())
    with np.errstate(invalid="ignore"):
        lattice = np.array(array, dtype=np.int64, order="C")
    wrong = (lattice != array) | (lattice < 0) | (lattice > MAX_GRAINS)
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), array.shape[1])
        _height(array[row, column].item(), row, column)
    return lattice


def _cells_of(row: object) -> Sequence[object]:
    row = row.tolist() if isinstance(row, np.ndarray) else row
    if not isinstance(row, list | tuple):
        raise ModelError(f"a lattice is a list of rows, each a list of heights; found {row!r:.40}")
    return row


def _from_rows(given: object) -> Lattice:
    rows = [_cells_of(row) for row in _cells_of(given)]
    columns = len(rows[0]) if rows else 0
    check_shape(len(rows), columns)
    lattice = np.empty((len(rows), columns), dtype=np.int64)
    for index, row in enumerate(rows):
        if len(row) != columns:
            raise ModelError(f"row {index + 1} has {len(row)} cells, but row 1 has {columns}")
        lattice[index] = [
            value if type(value) is int and 0 <= value <= MAX_GRAINS else _height(value, index, column)
            for column, value in enumerate(row)
        ]
    return lattice
