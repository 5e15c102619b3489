"""Lattices as programming languages print them: in nested brackets, or in MATLAB's blocks of columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from harness.model.errors import ModelError

Line = tuple[int, str]
"""Its number, and its text."""

_NAME = r"(?:.*[=:]\s*)?(?:new\s+\w+(?:\[\])*\s*|[\w.]+[(\[](?=[\[{]))?"
# After a name such as `grid =`, a single row would be a size or an index, so a lattice must show a second row.
_OPENING = re.compile(rf"\s*(?:(?=[\[{{]\s*[\d+-])|{_NAME}(?=[\[{{]\s*(?:[\[{{]|$)|\(\s*\(|\[[\d\s,.]+;))")
_NUMPY_SCALAR = re.compile(r"(?:np|numpy)\.\w+\(([^()\[\]]*)\)|np\.\w+\((?=\[)")
_PIECE = re.compile(r"[\[\]{}();]|[^\[\]{}();]+")
_AFTERWARDS = re.compile(r"[\s,;)\]]*((dtype|shape|device)=.*|//\s*\w+)?")
_COLUMNS = re.compile(r"\s*Columns? (\d+)(?: (?:through|and) (\d+))?:?")


def _refuse_ellipsis(number: int, text: str) -> None:
    if "..." in text or "<<" in text or "…" in text:
        raise ModelError(
            f"line {number}: the lattice was cut short when it was printed. "
            "Save all of it, in numpy with np.save or np.savetxt"
        )


def opens_brackets(text: str) -> bool:
    return bool(_OPENING.match(_NUMPY_SCALAR.sub(r"\1", text[:1_000])))


class _Brackets:
    """Either one pair of brackets around all the rows, or a pair around each row and none around all."""

    def __init__(self) -> None:
        self._depth = self._rows = self._first_line = self._last_line = 0
        self._cells: list[str] = []
        self._is_nested = self._wants_cell = False
        self._spacings: set[int] = set()

    def _row(self) -> Iterator[tuple[int, list[str]]]:
        if self._cells:
            self._rows += 1
            yield self._first_line, self._cells
        self._cells, self._wants_cell = [], False

    def _begin_row(self, number: int) -> None:
        if self._rows and not self._is_nested:
            self._spacings.add(number - self._last_line)
            if len(self._spacings) > 1:
                raise ModelError(f"line {number} may begin a second lattice; keep one in a file, with no gap in it")
        self._first_line = number

    def _add(self, number: int, text: str) -> None:
        for index, between in enumerate(text.split(",")):
            if index and self._wants_cell:
                raise ModelError(f"line {number}, column {len(self._cells) + 1}: the cell is empty; write 0")
            self._wants_cell |= bool(index and self._cells)
            if words := between.split():
                if not self._cells:
                    self._begin_row(number)
                self._cells += words
                self._last_line, self._wants_cell = number, False

    def read(self, number: int, text: str) -> Iterator[tuple[int, list[str]]]:
        for piece in _PIECE.finditer(text):
            if not self._depth and self._rows:
                if _AFTERWARDS.fullmatch(text, piece.start()):
                    return
                if self._is_nested or not re.match(r"[\s,]*[\[{]", text[piece.start() :]):
                    raise ModelError(f"line {number}: more follows the end of the lattice; keep one lattice in a file")
            if piece[0] in "[{(":
                self._depth += 1
                self._is_nested |= self._depth > 1
                if self._depth > 2 or self._cells:
                    raise ModelError(f"line {number}: these brackets hold more than rows of heights; keep one lattice")
            elif piece[0] in "]});":
                self._is_nested |= piece[0] == ";" and bool(self._cells)
                self._depth -= piece[0] != ";"
                yield from self._row()
            else:
                self._add(number, piece[0])

    def finish(self, number: int) -> None:
        if self._depth:
            raise ModelError(f"line {number}: the file ends before its brackets close")
        if self._rows == 1 and self._first_line != self._last_line and not self._is_nested:
            raise ModelError(
                f"lines {self._first_line} to {self._last_line} may be one row or several; "
                "put brackets around each row, or remove them all"
            )


def bracketed_rows(first: Line, rest: Iterable[Line]) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line and its cells. `first` is the line that opens the brackets."""
    brackets = _Brackets()
    for number, text in chain([first], rest):
        _refuse_ellipsis(number, text)
        text = _NUMPY_SCALAR.sub(r"\1", text)
        opening = _OPENING.match(text[:1_000]) if number == first[0] else None
        # Mathematica marks a wrapped line with a backslash at its end, or with > at the start of the next.
        yield from brackets.read(number, text[opening.end() if opening else 0 :].removeprefix(">").removesuffix("\\"))
    brackets.finish(number)


def opens_columns(text: str) -> bool:
    return bool(_COLUMNS.fullmatch(text))


def rows_in_blocks(first: Line, rest: Iterable[Line]) -> list[tuple[int, list[str]]]:
    """Return the rows of a matrix that was too wide for one screen. `first` is the heading of its first block."""
    blocks: list[tuple[int, range, list[Line]]] = []
    for number, text in chain([first], rest):
        if heading := _COLUMNS.fullmatch(text):
            blocks.append((number, range(int(heading[1]), int(heading[2] or heading[1]) + 1), []))
        elif text.strip() != ">>":
            blocks[-1][2].append((number, text))
    rows = [(number, list[str]()) for number, _ in blocks[0][2]]
    for number, columns, lines in blocks:
        if not rows or len(lines) != len(rows) or columns.start != len(rows[0][1]) + 1:
            raise ModelError(f"line {number}: this block of columns does not continue the one before it")
        for (_, cells), (line, text) in zip(rows, lines, strict=True):
            if len(text.split()) != len(columns):
                raise ModelError(
                    f"line {line}: this row has {len(text.split())} cells, but its block has {len(columns)}"
                )
            cells += text.split()
    return rows
