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
from harness.sandpile.large.text_shape import Layout, settled
from harness.wording import counted

_MOST_REMEMBERED = 100_000
_SIZE = re.compile(r"([0-9]{1,6})(?: +([0-9]{1,6}))?")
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


def _without_size_line(rows: Iterator[Row]) -> tuple[Iterator[Row], tuple[int, ...] | None]:
    """Return the rows, and the shape that a first line ROWS COLS, or a lone side, gave before them."""
    first = list(islice(rows, 2))
    size = len(first) == 2 and first[0].separator is not None and _SIZE.fullmatch(" ".join(first[0].cells))
    if size and int(size[2] or size[1]) == len(first[1].cells) != len(first[0].cells):
        return chain(first[1:], rows), (int(size[1]), len(first[1].cells))
    return chain(first, rows), None


def _row(cells: list[str], number: int, heights: _Heights, first: bool) -> Lattice:
    row: list[int] = []
    try:
        row.extend(map(heights.__getitem__, cells))
    except ModelError as error:
        hint = ". If this line is a title, start it with #; remove a header or an index" if first else ""
        raise ModelError(f"line {number}, column {len(row) + 1}: {error}{hint}") from None
    return np.array(row, dtype=np.int64)


def read_grid(file: TextIO, hints: Hints) -> Lattice:
    lines, declared = _without_size_line(rows_of(file))
    first = list(islice(lines, 1))
    is_printed = any(row.separator is None for row in first)
    lines, is_digits = (
        (chain(first, lines), False) if is_printed or declared else _with_digits_split(chain(first, lines), hints)
    )
    rows: list[Lattice] = []
    layout, empty_line, total = Layout(), 0, 0
    for number, cells, separator, ends_blank in lines:
        if not cells:
            # Spreadsheets pad a table with such lines. Inside it, one may as well be a row of zeros.
            empty_line = (empty_line or number) if rows else 0
            layout.blank_row = layout.blank_row or number * ends_blank
            continue
        if empty_line:
            raise ModelError(f"line {empty_line}, column 1: the cells are empty; write 0s, or remove the line")
        if not rows:
            heights = _Heights(padding_is_ambiguous=separator == "," or (len(cells) == 1 and not hints.digits))
        check_shape(len(rows) + 1, len(rows[0]) if rows else len(cells))
        rows.append(_row(cells, number, heights, first=not (rows or is_printed)))
        layout.lines.append(number)
        layout.blank_column &= ends_blank
        if len(cells) != len(rows[0]):
            raise ModelError(
                f"line {number}, column {min(len(cells), len(rows[0])) + 1}: this row has {len(cells)} cells, "
                f"but line {layout.lines[0]} has {len(rows[0])}"
            )
        total += int(rows[-1].sum())
        check_total(total)
    if not rows:
        raise ModelError("it holds no heights")
    lattice = np.stack(rows)
    if declared and lattice.shape != declared:
        raise ModelError(
            f"the line before line {layout.lines[0]} looks like the size, {declared[0]}x{declared[1]}, "
            f"but {counted(len(rows), 'row')} follow it"
        )
    return lattice if is_printed or declared else settled(lattice, layout, hints, may_have_labels=not is_digits)
