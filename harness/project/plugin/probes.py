"""Statements compiled into the project's code, which note that it runs. Unlike a tracer, they slow no other code."""

import __future__

import ast
import builtins
import os
import re
from collections.abc import Callable
from itertools import compress, count
from typing import Any

from .python_internals import frame_above

Line = tuple[str, int]
_COUNTS = "__topple_counts__"
_COMPILING_DECORATOR = re.compile(r"jit|vectorize|stencil|cfunc|overload|kernel|\.func\b|script|compile")


class ByFile(dict[str, Any]):
    """Values by a code object's file name, however that is spelt. Other files give None."""

    def __missing__(self, name: str) -> Any:
        # Looking a name up may run a test's own fake of `os`, and so come back here.
        self[name] = None
        self[name] = self.get(os.path.realpath(name))
        return self[name]


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _probe(index: int, line: int) -> ast.stmt:
    at: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    counter = ast.Subscript(ast.Name(_COUNTS, ast.Load(), **at), ast.Constant(index, **at), ast.Store(), **at)
    return ast.AugAssign(counter, ast.Add(), ast.Constant(1, **at), **at)


def is_compiled(node: ast.AST) -> bool:
    """Return whether a library such as numba may compile it, and would then stumble over a probe."""
    return any(_COMPILING_DECORATOR.search(ast.unparse(each)) for each in getattr(node, "decorator_list", ()))


def _rewrite_with(path_of: Callable[[str], str | None], add_to: Callable[[ast.AST, str], None]) -> None:
    """Every loader ends in `compile`, the import hooks of pytest and of type checkers included."""
    real: Callable[..., Any] = builtins.compile

    def compile(
        source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: bool = False, *more: Any, **named: Any
    ) -> Any:
        if not dont_inherit:
            flags |= frame_above(1).f_code.co_flags & __future__.annotations.compiler_flag
        if mode == "exec" and not flags & ast.PyCF_ONLY_AST and (path := path_of(os.fsdecode(filename))):
            source = real(source, filename, mode, flags | ast.PyCF_ONLY_AST, True)
            add_to(source, path)
        return real(source, filename, mode, flags, True, *more, **named)

    vars(builtins)["compile"] = compile


class Probes:
    """A counter before each statement. `paths` gives each source's path by its file.

    If a library `may_compile` functions, those get none.
    """

    def __init__(self, paths: ByFile, *, may_compile: bool) -> None:
        self._paths, self._may_compile = paths, may_compile
        self._counts: list[int] = []
        self._lines: list[Line] = []
        self._indexes: dict[Line, int] = {}

    def install(self) -> None:
        vars(builtins)[_COUNTS] = self._counts
        _rewrite_with(self._paths.__getitem__, self._add_to)

    def _index(self, line: Line) -> int:
        if line not in self._indexes:
            self._indexes[line] = len(self._lines)
            self._lines.append(line)
            self._counts.append(0)
        return self._indexes[line]

    def _add_to(self, node: ast.AST, path: str) -> None:
        if self._may_compile and is_compiled(node):
            return
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self._add_to(child, path)
        for name in ("body", "orelse", "finalbody"):
            if block := getattr(node, name, None):
                block[:] = self._probed(block, path)

    def _probed(self, block: list[ast.stmt], path: str) -> list[ast.stmt]:
        start = next((index for index, each in enumerate(block) if not _must_come_first(each)), len(block))
        probes = [_probe(self._index((path, each.lineno)), each.lineno) for each in block]
        rest = zip(probes[start:], block[start:], strict=True)
        return [*block[:start], *probes[:start], *(each for pair in rest for each in pair)]

    def take(self) -> dict[Line, int]:
        """How often each statement has begun since the last call, by its first line."""
        counts, taken = self._counts, {}
        for index in list(compress(count(), counts)):
            taken[self._lines[index]], counts[index] = counts[index], 0
        return taken
