"""The code that a project's comments and settings keep from being mutated."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.mutants.syntax import Span, Syntax, dotted_name

_NO_MUTATE = re.compile(r"pragma:.*?no mutate[\s:]*(block|start|end)?\b")
# As coverage.py spells it.
_NO_COVER = re.compile(r"(pragma|PRAGMA)[:\s]?\s*(no|NO)\s*(cover|COVER)")
_NO_CODE = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class _Line(NamedTuple):
    """A logical line, which is a simple statement or the heading of a block, or else a comment on its own."""

    rows: range
    column: int
    comments: str
    is_code: bool


def _logical_lines(text: str) -> Iterator[_Line]:
    first, comments = None, ""
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        row, column = token.start
        if token.type == tokenize.COMMENT and not first:
            yield _Line(range(row, row + 1), column, token.string, is_code=False)
        elif token.type == tokenize.COMMENT:
            comments += f"{token.string}\n"
        elif token.type == tokenize.NEWLINE and first:
            yield _Line(range(first[0], row + 1), first[1], comments, is_code=True)
            first, comments = None, ""
        elif token.type not in _NO_CODE:
            first = first or token.start


class Pragmas:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._lines = list(_logical_lines(syntax.source.text))

    def _span(self, first: int, last: int) -> Span:
        offsets = self._syntax.source.line_offsets
        return Span(offsets[self._lines[first].rows[0] - 1], offsets[min(self._lines[last].rows[-1], len(offsets) - 1)])

    def _block(self, index: int) -> Span:
        """A heading with what it heads, or a comment with the rest of the block that it stands in."""
        line, last = self._lines[index], index
        least = line.column + 1 if line.is_code else line.column
        for later in range(index + 1, len(self._lines)):
            if self._lines[later].is_code and self._lines[later].column < least:
                break
            last = later
        return self._span(index, last)

    def no_mutate(self) -> Iterator[Span]:
        opened = None
        for index, line in enumerate(self._lines):
            if found := _NO_MUTATE.search(line.comments):
                if found[1] == "start":
                    opened = index
                elif found[1] == "end" and opened is not None:
                    yield self._span(opened, index)
                yield self._block(index) if found[1] == "block" else self._span(index, index)

    def no_cover(self) -> Iterator[Span]:
        text = self._syntax.source.text
        for index, line in enumerate(self._lines):
            if line.is_code and _NO_COVER.search(line.comments):
                # On a decorator, it covers what is decorated.
                heading = index
                while not self._lines[heading].is_code or text[slice(*self._span(heading, heading))].lstrip()[0] == "@":
                    heading += 1
                yield Span(self._span(index, index).start, self._block(heading).end)

    def skipped(self, calls: Sequence[str], lines: Sequence[str]) -> Iterator[Span]:
        """`calls` are globs for a call's dotted name, and `lines` regular expressions for a statement's text."""
        for node in self._syntax.parents if calls else ():
            if isinstance(node, ast.Call) and any(fnmatchcase(dotted_name(node), glob) for glob in calls):
                yield self._syntax.span(node)
        for index, line in enumerate(self._lines if lines else ()):
            span = self._span(index, index)
            text = self._syntax.source.text[slice(*span)]
            if line.is_code and any(re.search(pattern, text, re.MULTILINE) for pattern in lines):
                yield span
