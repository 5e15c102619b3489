"""The header of a table whose names are longer than its columns are wide."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

_WIDEST_COLUMN = 20
_INDENT = 2


class Header(NamedTuple):
    lines: list[str]
    widths: list[int]


def _lines(names: Sequence[str], columns: Sequence[int], ending: int) -> list[str]:
    """The first `ending` names end at their columns, and the others begin at theirs.

    Each stands above every other column that it passes, with a bar down to its own.
    """
    starts = [column - (len(names[index]) - 1) * (index < ending) for index, column in enumerate(columns)]
    levels = [-1] * len(names)
    for index in (*range(ending), *reversed(range(ending, len(names)))):
        passed = range(starts[index] - 1, starts[index] + len(names[index]) + 2)
        levels[index] = 1 + max(level for level, column in zip(levels, columns, strict=True) if column in passed)
    lines = []
    for level in range(max(levels), -1, -1):
        line = ""
        for name, column, start, own in zip(names, columns, starts, levels, strict=True):
            if own >= level:
                line = line.ljust(start) + name if own == level else line.ljust(column) + "|"
        lines.append(line)
    return lines


def _headers(names: Sequence[str], least: Sequence[int], margin: int, room: int) -> Iterator[Header]:
    for widest in range(_WIDEST_COLUMN, 0, -1):
        widths = [max(needed, min(len(name) + 2, widest)) for name, needed in zip(names, least, strict=True)]
        *columns, end = accumulate(widths, initial=margin)
        for ending in range(len(names) + 1) if end <= room else ():
            spans = list(zip(columns, map(len, names), strict=True))
            if all(column - length + 1 >= _INDENT for column, length in spans[:ending]) and all(
                column + length <= room for column, length in spans[ending:]
            ):
                yield Header(_lines(names, columns, ending), widths)


def lowest_header(names: Sequence[str], least: Sequence[int], margin: int, room: int) -> Header | None:
    """Return the one with the fewest lines, for columns of at least these widths that start after `margin`."""
    return min(_headers(names, least, margin, room), key=lambda header: len(header.lines), default=None)
