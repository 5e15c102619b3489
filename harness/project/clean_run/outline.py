"""The statement, and the functions, that a mutant lies in."""

import ast
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Source
from harness.mutants.syntax import Function, Syntax, first_line, lines_of

syntax_of = cache(Syntax.of)


class Site(NamedTuple):
    """The mutated code runs only if one of `lines` does. `functions` holds it in their bodies, outermost first.

    `blocks` are the classes and other statements around the outermost function. It `is_in_while` if it is such a loop,
    or lies in one.
    """

    lines: range
    functions: tuple[Function, ...] = ()
    blocks: tuple[ast.stmt, ...] = ()
    is_in_while: bool = False

    @property
    def function_body(self) -> range:
        """The lines of the innermost function's body."""
        return body_lines(self.functions[-1])


def body_lines(function: Function) -> range:
    return range(first_line(function.body[0]), lines_of(function.body[-1]).stop)


def _inner_statements(node: ast.AST) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            found += _inner_statements(child)
    return found


@cache
def _sites(source: Source) -> dict[int, Site]:
    sites: dict[int, Site] = {}

    def visit(
        statement: ast.stmt, functions: tuple[Function, ...], blocks: tuple[ast.stmt, ...], *, loops: bool
    ) -> None:
        loops |= isinstance(statement, ast.While)
        inner, whole = _inner_statements(statement), lines_of(statement)
        # A block's own lines, such as its condition or an `except`, run only if its heading does.
        heading = range(whole.start, max(first_line(inner[0]), statement.lineno + 1)) if inner else whole
        sites.update(dict.fromkeys(whole, Site(heading, functions, blocks, loops)))
        if isinstance(statement, Function):
            functions = (*functions, statement)
        for child in inner:
            visit(child, functions, blocks if functions else (*blocks, statement), loops=loops)
            # With the body on the heading's line, a mutant there may be in either.
            if (shared := first_line(child)) in heading or _shares_its_line(source, child):
                sites[shared] = sites[shared]._replace(lines=range(whole.start, lines_of(child).stop))

    for statement in syntax_of(source).tree.body:
        visit(statement, (), (), loops=False)
    return sites


def _shares_its_line(source: Source, statement: ast.stmt) -> bool:
    start = source.line_offsets[statement.lineno - 1]
    return bool(source.text[start : start + statement.col_offset].strip())


def site_of(mutant: Mutant) -> Site:
    start, end = mutant.span
    sites = _sites(mutant.source)
    site = sites.get(start.line) or sites.get(mutant.line) or Site(range(start.line, end.line + 1))
    if site.functions and "yield" in mutant.source.text[mutant.start : mutant.end]:
        # Without it the function may be no generator, which shows on every path through it.
        return site._replace(lines=site.function_body)
    last = end.line if end.column > 1 else end.line - 1
    return site._replace(lines=range(site.lines.start, max(site.lines.stop, last + 1)))
