"""The rows of a text file as cells, without the comments, title and rules around them."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple, TextIO

from harness.model.errors import ModelError
from harness.model.limits import MAX_CELLS, MAX_SIDE
from harness.sandpile.large.text_printed import Line, bracketed_rows, opens_brackets, opens_columns, rows_in_blocks

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_LONGEST_LINE = 64 * MAX_SIDE
# Python prints a whole list of rows on one line.
_LONGEST_LIST = 8 * MAX_CELLS
_MOST_TITLE_LINES = 10
# A spreadsheet's #N/A or #DIV/0! is a broken cell, and as a comment it would take its row with it.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_DECLARATION = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE | re.DOTALL)
_RULE = re.compile(r"[-=+|:\s]*(--|==|-\+|\+-|\|-)[-=+|:\s]*|```\w*")
# The letters at the end are typed, or scanned, in place of 0 and 1.
_BROKEN_CELL = re.compile(r"[+-]?(nan|inf|na|none|null|true|false)|#.*|\S*\d\S*|[oil]+", re.IGNORECASE)
_DEFAULT_NAMES = ("", 0), ("V", 1), ("X", 1)
_COORDINATES = {"x", "y"}, {"i", "j"}, {"row", "col"}, {"row", "column"}, {"var1", "var2"}, {"level_0", "level_1"}
_MOST_COLUMNS_OF_A_LIST = 4
_LETTER = re.compile(r"[^\W\d_]")


class Row(NamedTuple):
    """Empty cells at its end are left out, and `ends_blank` says that there were any. In print, `separator` is None."""

    number: int
    cells: list[str]
    separator: str | None
    ends_blank: bool = False


def _lines(file: TextIO) -> Iterator[Line]:
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        longest = _LONGEST_LINE
        if len(line) == longest and opens_brackets(line):
            longest = _LONGEST_LIST
            line += file.readline(longest - len(line))
        if len(line) == longest:
            raise ModelError(f"line {number} is past the limit of {longest:,} characters")
        if number == 1 and _DECLARATION.fullmatch(line):
            yield number, line
            continue
        # Tabs are kept, since they may separate empty cells.
        text = _COMMENT.split(line, maxsplit=1)[0].rstrip(" \r\n\f\xa0")
        is_indented_comment = "#" in line and not text.strip()
        # A spreadsheet puts a comment in quotes when it holds the separator.
        if text and text != '"' and not is_indented_comment and not _RULE.fullmatch(text):
            yield number, text


def _row(number: int, text: str, separator: str | None) -> Row:
    """With no `separator`, it is the one that this line holds."""
    if separator is None:
        separator = next((mark for mark in "|;,\t" if mark in (text.rstrip() or text)), "")
    if separator == "|" and text.lstrip().startswith("|"):
        text = text.strip().removeprefix("|").removesuffix("|")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True)) if separator else text.split()
    except csv.Error as error:
        raise ModelError(f"line {number}: {error}") from None
    width = len(cells)
    while cells and not cells[-1].strip():
        cells.pop()
    return Row(number, cells, separator, len(cells) < width)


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
    # The names of columns differ from each other. Letters that stand for heights do not.
    has_symbols = len(row.cells) == len(first.cells) > len(set(words))
    return not words or (has_text and not (is_as_wide or holds_a_row or has_symbols))


def _has_labels(row: Row) -> bool:
    """Return whether it is the header that pandas or R writes, whose empty first cell stands above the rows' labels."""
    corner, *names = [cell.strip() for cell in row.cells] or [""]
    defaults = ([f"{letter}{first + at}" for at in range(len(names))] for letter, first in _DEFAULT_NAMES)
    has_own_names = len(set(names)) == len(names) > 1 and all(name[:1].isalpha() for name in names)
    return not corner and bool(names) and (has_own_names or names in defaults)


def _without_labels(header: Row, lines: Iterator[Line]) -> Iterator[Row]:
    """Nothing else is in doubt, so they count as printed."""
    first = None
    for index, (number, text) in enumerate(lines):
        label, *cells = _row(number, text, header.separator).cells or [""]
        first = int(label.strip() == "1") if first is None else first
        if label.strip() != str(first + index) or len(cells) != len(header.cells) - 1:
            raise ModelError(
                f"line {header.number}, column 1: the cell is empty, as in a header, but line {number} is not the "
                "next numbered row under it. Write 0 for no grains, or remove the header and the labels"
            )
        yield Row(number, cells, separator=None)


def _refuse_list_of_cells(title: Row) -> None:
    names = {cell.strip().lower() for cell in title.cells}
    if len(names) <= _MOST_COLUMNS_OF_A_LIST and any(pair <= names for pair in _COORDINATES):
        raise ModelError(
            f"line {title.number}: this is a list of cells with their coordinates, and not a lattice. "
            "Write each row of the lattice on a line"
        )


def _without_title(above: list[Line], rest: Iterator[Line], separator: str | None) -> Iterator[Row]:
    """`above` are the lines down to the first that holds only numbers. The lattice's first row gives the separator."""
    rows = [_row(*line, separator) for line in above]
    for index, row in enumerate(rows):
        if row.cells and not (_has_only_numbers(rows[-1]) and _is_title(row, rows[-1])):
            is_below_blanks = index > 0 and not rows[index - 1].cells and rows[index - 1].separator == row.separator
            first = index - 1 if is_below_blanks else index
            yield from (_row(*line, row.separator) for line in chain(above[first:], rest))
            return


def rows_of(file: TextIO) -> Iterator[Row]:
    """Yield them from the first row of the lattice on, with any line of empty cells right above that."""
    lines, separator = _lines(file), None
    above: list[Line] = []
    for number, text in lines:
        if number == 1 and (declared := _DECLARATION.fullmatch(text)):
            separator = declared[1].strip(" ")
            continue
        if opens_brackets(text) or opens_columns(text):
            printed = (bracketed_rows if opens_brackets(text) else rows_in_blocks)((number, text), lines)
            yield from (Row(*row, separator=None) for row in printed)
            return
        _refuse_list_of_cells(row := _row(number, text, separator))
        if _has_labels(row):
            yield from _without_labels(row, lines)
            return
        above.append((number, text))
        if _has_only_numbers(row) or len(above) > _MOST_TITLE_LINES:
            break
    yield from _without_title(above, lines, separator)
