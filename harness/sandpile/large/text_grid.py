"""A lattice as text or CSV. Whatever could be read in two ways is refused, with its line and column."""

import csv
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import TextIO

import numpy as np

from harness.model.errors import ModelError
from harness.model.lattice import Lattice, check_shape, check_total, whole_number
from harness.model.limits import MAX_GRAINS, MAX_SIDE

_LONGEST_LINE = 64 * MAX_SIDE
_MOST_REMEMBERED = 100_000
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
# A spreadsheet's #N/A or #DIV/0! is a broken cell, and as a comment it would take its row with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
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
        if not _NUMBER.fullmatch(text):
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


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        if len(line) == _LONGEST_LINE:
            raise ModelError(f"line {number} is past the limit of {_LONGEST_LINE:,} characters")
        text = _COMMENT.split(line, maxsplit=1)[0].rstrip()
        # A spreadsheet puts a comment in quotes when it holds the separator.
        if text and text != '"':
            yield number, text


def _cells(text: str, separator: str) -> list[str]:
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True)) if separator else text.split()
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _row(cells: list[str], number: int, heights: _Heights, first: bool) -> Lattice:
    row: list[int] = []
    try:
        row.extend(map(heights.__getitem__, cells))
    except ModelError as error:
        hint = ". If this is a title, header or index, remove it or start it with #" if first else ""
        raise ModelError(f"line {number}, column {len(row) + 1}: {error}{hint}") from None
    return np.array(row, dtype=np.int64)


def read_grid(file: TextIO) -> tuple[Lattice, int]:
    """The lattice, and the number of its first line."""
    rows: list[Lattice] = []
    separator, first_line, empty_line, total = "", 0, 0, 0
    for number, text in _lines(file):
        if not rows:
            separator = next((mark for mark in ";,\t" if mark in text), "")
        try:
            cells = _cells(text, separator)
        except csv.Error as error:
            raise ModelError(f"line {number}: {error}") from None
        if not cells:
            # Spreadsheets pad a table with such lines. Inside it, one may as well be a row of zeros.
            empty_line = empty_line or (number if rows else 0)
            continue
        if empty_line:
            raise ModelError(f"line {empty_line}, column 1: the cells are empty; write 0s, or remove the line")
        if not rows:
            first_line, heights = number, _Heights(padding_is_ambiguous=separator == "," or len(cells) == 1)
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
    return np.stack(rows), first_line


def refuse_labels(lattice: Lattice, first_line: int) -> None:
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
