"""A lattice as text or CSV. Whatever could be read in two ways is refused, with its line and column."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import TextIO

import numpy as np

from harness.model.errors import ModelError
from harness.model.lattice import Lattice, check_shape, check_total, whole_number
from harness.model.limits import MAX_GRAINS, MAX_SIDE
from harness.sandpile.large.digits import Hints, are_cells
from harness.sandpile.large.text_rows import NUMBER, Row, rows_of

_MOST_REMEMBERED = 100_000
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")


class _Heights(dict[str, int]):
    """Each spelling is parsed once, since a lattice repeats a few of them millions of times."""

    def __init__(self, *, padding_is_ambiguous: bool) -> None:
        self._padding_is_ambiguous = padding_is_ambiguous
        self._dotted_thousand, self._undotted = "", False

    def __missing__(self, cell: str) -> int:
        text = cell.strip()
        if not text:
            raise ModelError("the cell is empty; write 0 for no grains")
        if not NUMBER.fullmatch(text):
            raise ModelError(f"{text!r:.40} is not a number such as 4, 4.0 or 4e0")
        if self._padding_is_ambiguous and re.match(r"0\d", text):
            raise ModelError(f"{text!r:.40} may be part of a larger number, or several cells; write it plainly")
        self._undotted |= "." not in text
        self._dotted_thousand = text if _MAYBE_THOUSANDS.fullmatch(text) else self._dotted_thousand
        if self._dotted_thousand and self._undotted:
            raise ModelError(f"beside plain integers, {self._dotted_thousand} may mean thousands; drop its point")
        height = whole_number(Decimal(text), "a height", most=MAX_GRAINS)
        if len(self) < _MOST_REMEMBERED:
            self[cell] = height
        return height


def _with_digits_split(rows: Iterator[Row], hints: Hints) -> tuple[Iterator[Row], bool]:
    """And whether there were any to split."""
    single: list[Row] = []
    for row in islice(rows, MAX_SIDE + 1):
        single.append(row)
        if len(row.cells) > 1:
            break
        # Only so much of a file is held as a lattice could need.
        check_shape(len(single), max(min(len("".join(row.cells)), MAX_SIDE), 1))
    words = [row.cells[0].strip() for row in single if row.cells]
    if words and len(single[-1].cells) <= 1 and are_cells(words, single[0].number, hints):
        return chain((row._replace(cells=list("".join(row.cells).strip())) for row in single), rows), True
    return chain(single, rows), False


def _row(cells: list[str], number: int, heights: _Heights, first: bool) -> Lattice:
    row: list[int] = []
    try:
        row.extend(map(heights.__getitem__, cells))
    except ModelError as error:
        hint = ". If this line is a title, start it with #; remove a header or an index" if first else ""
        raise ModelError(f"line {number}, column {len(row) + 1}: {error}{hint}") from None
    return np.array(row, dtype=np.int64)


def read_grid(file: TextIO, hints: Hints) -> Lattice:
    """One that has the hinted shape has no room for labels, so it is not searched for them."""
    lines, is_digits = _with_digits_split(rows_of(file), hints)
    rows: list[Lattice] = []
    first_line, empty_line, total = 0, 0, 0
    for number, cells, separator in lines:
        if not cells:
            # Spreadsheets pad a table with such lines. Inside it, one may as well be a row of zeros.
            empty_line = empty_line or number
            continue
        if empty_line:
            raise ModelError(f"line {empty_line}, column 1: the cells are empty; write 0s, or remove the line")
        if not rows:
            first_line, heights = (
                number,
                _Heights(padding_is_ambiguous=separator == "," or (len(cells) == 1 and not hints.digits)),
            )
        check_shape(len(rows) + 1, len(rows[0]) if rows else len(cells))
        rows.append(_row(cells, number, heights, first=not rows))
        if len(cells) != len(rows[0]):
            raise ModelError(
                f"line {number}, column {min(len(cells), len(rows[0])) + 1}: this row has {len(cells)} cells, "
                f"but line {first_line} has {len(rows[0])}"
            )
        total += int(rows[-1].sum())
        check_total(total)
    if not rows:
        raise ModelError("it holds no heights")
    lattice = np.stack(rows)
    if not (hints.no_header or is_digits or lattice.shape == hints.shape):
        _refuse_labels(lattice, first_line)
    return lattice


def _refuse_labels(lattice: Lattice, first_line: int) -> None:
    """Refuse a first row or column that counts up, as the labels that pandas or a spreadsheet writes do."""
    if min(lattice.shape) < 2:
        return
    for labels, kind in ((lattice[0], "row"), (lattice[:, 0], "column")):
        first = int(labels[0])
        counts_up = np.array_equal(labels, np.arange(first, first + len(labels)))
        if counts_up and (first == 0 or (first == 1 and len(labels) > 3)):
            raise ModelError(
                f"line {first_line}, column 1: the first {kind} counts up from {first}, like "
                f"{'a header' if kind == 'row' else 'an index'}. Remove it (pandas: header=False, index=False), "
                "or pass --no-header if it is sand"
            )
