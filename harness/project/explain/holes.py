"""The literals of a scenario's code, as places where something else could stand."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, cycle, islice
from typing import NamedTuple

from harness.project.explain.constants import number_of

LONGEST = 300
"""The most characters or elements that a hole is given."""
_BRACKETS = {ast.List: "[{}]", ast.Tuple: "({},)", ast.Set: "{{{}}}", ast.Dict: "{{{}}}"}
_EMPTY = {ast.List: "[]", ast.Tuple: "()", ast.Set: "set()", ast.Dict: "{}"}


class Hole(NamedTuple):
    """It holds a plain `value`, or a container of the `kind` with the texts of its elements. Offsets are in bytes."""

    start: int
    end: int
    value: object = None
    kind: type | None = None
    elements: tuple[str, ...] = ()

    def holding(self, elements: Sequence[str]) -> str:
        assert self.kind
        return _BRACKETS[self.kind].format(", ".join(elements)) if elements else _EMPTY[self.kind]

    def resized(self, length: int) -> str:
        """Return the text of a string or a container like its own, of this length."""
        if isinstance(self.value, str | bytes):
            filling = self.value or ("a" if isinstance(self.value, str) else b"a")
            return repr((filling * length)[:length])
        if self.kind in (ast.Dict, ast.Set):
            return self.holding(self.elements[:length])
        return self.holding(list(islice(cycle(self.elements), length)))

    def filled(self, code: str, text: str) -> str:
        encoded = code.encode()
        return (encoded[: self.start] + text.encode() + encoded[self.end :]).decode()


def _elements(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Dict):
        yield from (
            f"{ast.unparse(key)}: {ast.unparse(part)}" for key, part in zip(node.keys, node.values, strict=True) if key
        )
    else:
        yield from map(ast.unparse, getattr(node, "elts", ()))


@lru_cache(4096)
def holes_of(code: str) -> tuple[Hole, ...]:
    """In the order of the text, a container before what it holds."""
    starts = [0, *accumulate(len(line) + 1 for line in code.encode().split(b"\n"))]

    def visit(node: ast.AST) -> Iterator[Hole]:
        if isinstance(node, ast.expr) and node.end_col_offset is not None:
            span = starts[node.lineno - 1] + node.col_offset, starts[node.lineno - 1] + node.end_col_offset
            if (number := number_of(node)) is not None:
                yield Hole(*span, number)
                return
            if isinstance(node, ast.Constant) and isinstance(node.value, bool | str | bytes):
                yield Hole(*span, node.value)
            elif type(node) in _BRACKETS:
                yield Hole(*span, kind=type(node), elements=tuple(_elements(node)))
        if not isinstance(node, ast.Lambda):
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    return tuple(sorted(visit(ast.parse(code)), key=lambda hole: hole.start))


def with_values(code: str, holes: Sequence[Hole], value: object) -> str:
    for hole in reversed(holes):
        code = hole.filled(code, repr(value))
    return code
