"""An edit that does not compile is no mutant: it would count as a crash, and so raise the kill rate."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Source


class _Part(NamedTuple):
    """Whole lines that compile on their own, after `heading`."""

    start: int
    end: int
    heading: str


def _compiles(text: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "<mutant>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def _parts(body: Sequence[ast.stmt], source: Source, heading: str = "") -> Iterator[_Part]:
    for statement in body:
        if isinstance(statement, ast.ClassDef) and not heading:
            yield from _parts(statement.body, source, "class _:\n")
        else:
            offsets = source.line_offsets
            yield _Part(offsets[statement.lineno - 1], offsets[statement.end_lineno or statement.lineno], heading)


def compiling(mutants: Sequence[Mutant], tree: ast.Module) -> list[Mutant]:
    """The mutants of one source that compile. Most need only their own function compiled to show it."""
    parts = list(_parts(tree.body, mutants[0].source)) if mutants else []

    def compiles_in_part(mutant: Mutant) -> bool:
        index = bisect_right(parts, mutant.start, key=lambda part: part.start) - 1
        if index < 0 or mutant.end > (part := parts[index]).end:
            return False
        text = mutant.source.text
        return _compiles(
            part.heading + text[part.start : mutant.start] + mutant.replacement + text[mutant.end : part.end]
        )

    return [mutant for mutant in mutants if compiles_in_part(mutant) or _compiles(mutant.text)]
