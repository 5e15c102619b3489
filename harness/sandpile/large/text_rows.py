"""The rows of a text file as cells, without the comments, title and rules around them."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple, TextIO

from harness.model.errors import ModelError
from harness.model.limits import MAX_SIDE

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_LONGEST_LINE = 64 * MAX_SIDE
_MOST_TITLE_LINES = 10
# A spreadsheet's #N/A or #DIV/0! is a broken cell, and as a comment it would take its row with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_DECLARATION = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE | re.DOTALL)
_RULE = re.compile(r"[-=+|:\s]*(--|==|-\+|\+-|\|-)[-=+|:\s]*")
_BROKEN_CELL = re.compile(r"[+-]?(nan|inf|na|none|null|true|false)|#.*|\S*\d\S*", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")


class Row(NamedTuple):
    number: int
    cells: list[str]
    separator: str


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        if len(line) == _LONGEST_LINE:
            raise ModelError(f"line {number} is past the limit of {_LONGEST_LINE:,} characters")
        if number == 1 and _DECLARATION.fullmatch(line):
            yield number, line
            continue
        text = _COMMENT.split(line, maxsplit=1)[0].rstrip()
        # A spreadsheet puts a comment in quotes when it holds the separator.
        if text and text != '"' and not _RULE.fullmatch(text):
            yield number, text


def _row(number: int, text: str, separator: str | None) -> Row:
    """With no `separator`, it is the one that this line holds."""
    if separator is None:
        separator = next((mark for mark in "|;,\t" if mark in text), "")
    if separator == "|":
        text = text.lstrip().removeprefix("|")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True)) if separator else text.split()
    except csv.Error as error:
        raise ModelError(f"line {number}: {error}") from None
    while cells and not cells[-1].strip():
        cells.pop()
    return Row(number, cells, separator)


def _has_only_numbers(row: Row) -> bool:
    return bool(row.cells) and all(NUMBER.fullmatch(cell.strip()) for cell in row.cells)


def _is_title(row: Row, first: Row) -> bool:
    """Whether it cannot be a row of the lattice with a cell gone wrong."""
    words = [word for cell in row.cells for word in cell.split()]
    is_number = [bool(NUMBER.fullmatch(word)) for word in words]
    has_text = any(_LETTER.search(word) and not _BROKEN_CELL.fullmatch(word) for word in words)
    is_as_wide = (
        any(NUMBER.fullmatch(cell.strip()) for cell in row.cells)
        and len(row.cells) == len(first.cells)
        and row.separator == first.separator
    )
    # A row may have a label or a note beside it.
    if len(first.cells) == 1:
        holds_a_row = any(word.isdigit() and len(word) == len(first.cells[0].strip()) for word in words)
    else:
        holds_a_row = any(map(all, pairwise(is_number)))
    return not words or (has_text and not is_as_wide and not holds_a_row)


def rows_of(file: TextIO) -> Iterator[Row]:
    """From the first row of the lattice on. A later one may have no cells."""
    lines, separator = _lines(file), None
    above: list[tuple[int, str]] = []
    for number, text in lines:
        if number == 1 and (declared := _DECLARATION.fullmatch(text)):
            separator = declared[1].strip(" ")
            continue
        above.append((number, text))
        if _has_only_numbers(_row(number, text, separator)) or len(above) > _MOST_TITLE_LINES:
            break
    leading = [_row(*line, separator) for line in above]
    is_found = bool(leading) and _has_only_numbers(leading[-1])
    kept = (index for index, row in enumerate(leading) if row.cells and not (is_found and _is_title(row, leading[-1])))
    if (first := next(kept, None)) is not None:
        yield from (_row(*line, leading[first].separator) for line in chain(above[first:], lines))
