"""What a mutant compiles to. One that does not compile is no mutant, and two that compile alike are one."""

import ast
import hashlib
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from types import CodeType
from typing import NamedTuple

from harness.mutants.syntax import Change, Syntax

UNCHANGED = "unchanged"


class _Part(NamedTuple):
    """Whole lines that compile on their own, after `heading`."""

    start: int
    end: int
    heading: str


def _without_positions(value: object) -> object:
    if isinstance(value, CodeType):
        names = value.co_name, value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        return (
            value.co_code,
            value.co_exceptiontable,
            value.co_flags,
            names,
            list(map(_without_positions, value.co_consts)),
        )
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _digest(text: str) -> bytes | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile(text, "", "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError):
        return None
    return hashlib.sha256(ascii(_without_positions(code)).encode()).digest()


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

    def __init__(self, syntax: Syntax) -> None:
        self._text = syntax.source.text
        self._parts = list(_parts(syntax.tree.body, syntax, ""))
        self._original = cache(lambda part: self._of(part, Change(part.start, part.start, "")))

    def _of(self, part: _Part, change: Change) -> bytes | None:
        before, after = self._text[part.start : change.start], self._text[change.end : part.end]
        return _digest(part.heading + before + change.replacement + after)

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
