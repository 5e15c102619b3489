"""A lattice as text or CSV. Whatever could be read in two ways is refused, with its line and column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice, pairwise
from typing import NamedTuple, TextIO

import numpy as np

from harness.model.errors import ModelError
from harness.model.lattice import Lattice, check_shape, check_total, whole_number
from harness.model.limits import MAX_GRAINS, MAX_SIDE
from harness.sandpile.large.text_rows import NUMBER, Row, rows_of
from harness.wording import counted

READINGS = ("cells", "numbers")
_MOST_REMEMBERED = 100_000
_SIZE = re.compile(r"([0-9]{1,6})(?: +([0-9]{1,6}))?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000")


class Hints(NamedTuple):
    """`digits` is one of `READINGS`. `shape` is what the lattice must have, and `is_stable` that it should be so."""

    no_header: bool = False
    digits: str | None = None
    shape: tuple[int, ...] | None = None
    is_stable: bool = False


class Ambiguous(ModelError):
    """Knowing the lattice's shape would settle it."""


def _are_cells(words: Sequence[str], first_line: int, hints: Hints) -> bool:
    """Return whether lines such as 212 are rows of cells. That is decided only where it is plain, or has been said."""
    if not all(word.isascii() and word.isdigit() for word in words) or max(map(len, words)) == 1:
        return False
    if hints.digits:
        return hints.digits == "cells"
    if hints.shape and hints.shape[0] == len(words):
        return hints.shape[1] > 1
    is_no_number = any((word[0] == "0" and word[1:]) or len(word) > len(str(MAX_GRAINS)) for word in words)
    lengths = Counter(map(len, words))
    if is_no_number or (hints.is_stable and len(lengths) == 1):
        return True
    # A row that has lost a digit, or a line with the size, must not turn the whole into a column.
    [(usual, count)] = lengths.most_common(1)
    if len(words) > 1 and (len(lengths) == 1 or (usual > 2 and count > len(words) / 2)):
        example = next(word for word in words if len(word) == usual)
        raise Ambiguous(
            f"from line {first_line} on, {example:.20} may be {usual} cells of a {len(words)}x{usual} lattice, "
            f"or one cell of a {len(words)}x1 lattice; give --digits cells or --digits numbers"
        )
    return False


@dataclass
class _Layout:
    """How a text lays its rows out. `blank_row` is a line of empty cells right above or below them.

    With a `blank_column`, every row ends in a separator.
    """

    lines: list[int] = field(default_factory=list)
    blank_row: int = 0
    blank_column: bool = True

    @property
    def breaks(self) -> list[int]:
        """The rows that begin a new block. Rows that are all spaced alike form one."""
        steps = [after - before for before, after in pairwise(self.lines)]
        closest = min(steps, default=0)
        return [index for index, step in enumerate(steps, 1) if step > closest]


def _refuse_doubts(lattice: Lattice, layout: _Layout) -> None:
    """Refuse a text that may have lost an empty edge, or may hold several lattices."""
    (rows, columns), breaks = lattice.shape, layout.breaks
    advice = f"if the lattice is {rows}x{columns}, give --size {rows}x{columns}"
    blocks = [end - start for start, end in pairwise([0, *breaks, rows])]
    # A stray blank line leaves blocks that are neither alike nor square.
    if breaks and (columns in blocks or any(one == other > 1 for one, other in pairwise(blocks))):
        raise Ambiguous(f"line {layout.lines[breaks[0]]} may begin a second lattice. Keep one in a file or, {advice}")
    if layout.blank_row:
        raise Ambiguous(f"line {layout.blank_row} is a row of empty cells. Write 0s in it or, {advice}")
    if layout.blank_column:
        place = f"line {layout.lines[0]}, column {columns + 1}"
        raise Ambiguous(f"{place}: every row ends in an empty cell. Write 0s there or, {advice}")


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


def _settled(lattice: Lattice, layout: _Layout, hints: Hints, *, may_have_labels: bool) -> Lattice:
    """Return the lattice that the text means. One that has the hinted shape leaves no room for doubt."""
    if lattice.shape == hints.shape:
        return lattice
    rows, columns = lattice.shape
    # With two columns, a first line ROWS COLS looks like any other row.
    if columns == 2 and lattice[0].tolist() == [rows - 1, 2] and rows > 1 and not hints.no_header:
        if hints.shape == (rows - 1, 2):
            return lattice[1:]
        raise Ambiguous(
            f"line {layout.lines[0]} may be the size or the first row; give --size {rows - 1}x2 or {rows}x2"
        )
    _refuse_doubts(lattice, layout)
    if may_have_labels and not hints.no_header:
        _refuse_labels(lattice, layout.lines[0])
    return lattice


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
    """Return the rows, with lines such as 212 split into cells, and whether there were any to split."""
    single: list[Row] = []
    for row in islice(rows, MAX_SIDE + 1):
        single.append(row)
        if len(row.cells) > 1:
            break
        # Only so much of a file is held as a lattice could need.
        check_shape(len(single), max(min(len("".join(row.cells)), MAX_SIDE), 1))
    words = [row.cells[0].strip() for row in single if row.cells]
    if words and len(single[-1].cells) <= 1 and _are_cells(words, single[0].number, hints):
        return chain((row._replace(cells=list("".join(row.cells).strip())) for row in single), rows), True
    return chain(single, rows), False


def _row(cells: list[str], number: int, heights: _Heights, *, may_be_title: bool) -> Lattice:
    row: list[int] = []
    try:
        row.extend(map(heights.__getitem__, cells))
    except ModelError as error:
        hint = ". If this line is a title, start it with #; remove a header or an index" if may_be_title else ""
        raise ModelError(f"line {number}, column {len(row) + 1}: {error}{hint}") from None
    return np.array(row, dtype=np.int64)


def _parsed(lines: Iterable[Row], hints: Hints) -> tuple[Lattice, _Layout]:
    rows: list[Lattice] = []
    layout, empty_line, total = _Layout(), 0, 0
    for number, cells, separator, ends_blank in lines:
        if not cells:
            # Spreadsheets pad a table with such lines. Inside it, one may as well be a row of zeros.
            empty_line = (empty_line or number) if rows else 0
            if ends_blank and not layout.blank_row:
                layout.blank_row = number
            continue
        if empty_line:
            raise ModelError(f"line {empty_line}, column 1: the cells are empty; write 0s, or remove the line")
        if not rows:
            heights = _Heights(padding_is_ambiguous=separator == "," or (len(cells) == 1 and not hints.digits))
        check_shape(len(rows) + 1, len(rows[0]) if rows else len(cells))
        rows.append(_row(cells, number, heights, may_be_title=not rows and separator is not None))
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
    return np.stack(rows), layout


def _declared_shape(first: Row, second: Row) -> tuple[int, int] | None:
    """Return the shape that a first line ROWS COLS, or a lone side, gives for the rows below it."""
    size = _SIZE.fullmatch(" ".join(first.cells))
    if size and int(size[2] or size[1]) == len(second.cells) != len(first.cells):
        return int(size[1]), len(second.cells)
    return None


def read_grid(file: TextIO, hints: Hints) -> Lattice:
    rest = rows_of(file)
    top = list(islice(rest, 2))
    # Brackets, labels or a line with the size leave no doubt about the shape.
    if top and top[0].separator is None:
        return _parsed(chain(top, rest), hints)[0]
    if len(top) == 2 and (declared := _declared_shape(*top)):
        lattice, layout = _parsed(chain(top[1:], rest), hints)
        if lattice.shape != declared:
            raise ModelError(
                f"the line before line {layout.lines[0]} looks like the size, {declared[0]}x{declared[1]}, "
                f"but {counted(len(lattice), 'row')} follow it"
            )
        return lattice
    rows, is_digits = _with_digits_split(chain(top, rest), hints)
    return _settled(*_parsed(rows, hints), hints, may_have_labels=not is_digits)
