"""What a mutant compiles to. One that does not compile is no mutant, and two that compile alike are one."""

import ast
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from harness.mutants.compiler import Compiler
from harness.mutants.syntax import Change, Syntax

UNCHANGED = "unchanged"


class _Part(NamedTuple):
    """Whole lines that compile on their own, after `heading`."""

    start: int
    end: int
    heading: str


def _parts(body: Sequence[ast.stmt], syntax: Syntax, heading: str) -> Iterator[_Part]:
    source = syntax.source
    for statement in body:
        if isinstance(statement, ast.ClassDef) and not heading:
            yield from _parts(statement.body, syntax, "class _:\n")
        else:
            first, last = (source.position(offset).line for offset in syntax.span(statement))
            yield _Part(source.line_offsets[first - 1], source.line_offsets[last], heading)


class Bytecode:
    """Only the function or statement around a change is compiled, or a long file would cost its length each time."""

    def __init__(self, syntax: Syntax, compiler: Compiler) -> None:
        self._text, self._compiler = syntax.source.text, compiler
        self._parts = list(_parts(syntax.tree.body, syntax, ""))
        self._original = cache(lambda part: self._of(part, Change(part.start, part.start, "")))

    def _of(self, part: _Part, change: Change) -> str:
        before, after = self._text[part.start : change.start], self._text[change.end : part.end]
        return self._compiler(part.heading + before + change.replacement + after).digest

    def _part_around(self, change: Change) -> _Part:
        index = bisect_right(self._parts, change.start, key=lambda part: part.start)
        for part in self._parts[index - 1 : index]:
            if change.end <= part.end and self._original(part):
                return part
        return _Part(0, len(self._text), "")

    def key(self, change: Change) -> object:
        """Equal for changes that compile alike. `UNCHANGED` is as the original, and None does not compile."""
        part = self._part_around(change)
        digest = self._of(part, change)
        if not digest:
            return None
        return UNCHANGED if digest == self._original(part) else (part, digest)
