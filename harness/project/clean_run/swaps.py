"""What a collected session needs, to put a mutant into functions that it has imported already."""

import ast
import re
from collections.abc import Container
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Source
from harness.mutants.syntax import Function, Span, first_line, lines_of
from harness.project.clean_run.outline import site_of, syntax_of
from harness.project.plugin.messages import Default, Swap

_INDENTATION = re.compile(r"[ \t\f]*")


class ChangedDefault(NamedTuple):
    function: Function
    default: Default


class _Place(NamedTuple):
    span: Span
    function: Function
    parameter: str | int


@cache
def _defaults(source: Source) -> dict[int, list[_Place]]:
    """By the first line of their `def`. One that calls something is left out, for the call may have other effects."""
    syntax, found = syntax_of(source), {}
    for function in (node for node in ast.walk(syntax.tree) if isinstance(node, Function)):
        arguments = function.args
        values: dict[str | int, ast.expr | None] = dict(enumerate(arguments.defaults, -len(arguments.defaults)))
        values.update(zip((each.arg for each in arguments.kwonlyargs), arguments.kw_defaults, strict=True))
        found[first_line(function)] = [
            _Place(syntax.span(value), function, parameter)
            for parameter, value in values.items()
            if value and not any(isinstance(node, ast.Call) for node in ast.walk(value))
        ]
    return found


def changed_default(mutant: Mutant) -> ChangedDefault | None:
    """If all that it does is to give a parameter a literal for its default."""
    text, site = mutant.source.text, site_of(mutant)
    for span, function, parameter in () if site.functions else _defaults(mutant.source).get(site.lines.start, ()):
        if span.start <= mutant.start and mutant.end <= span.end:
            literal = f"({text[span.start : mutant.start]}{mutant.replacement}{text[mutant.end : span.end]})"
            try:
                ast.literal_eval(literal)
            except (ValueError, SyntaxError, TypeError):
                return None
            return ChangedDefault(function, Default(parameter, literal))
    return None


def _excerpt(mutant: Mutant, function: Function) -> str:
    """That function with the edit, on its own lines and in its own classes. The whole file takes long to compile."""
    source, lines = mutant.source, lines_of(function)
    headings: dict[str, str] = {}
    for block in site_of(mutant).blocks:
        indentation = _INDENTATION.match(source.text, source.line_offsets[block.lineno - 1])
        assert indentation
        headings[indentation[0]] = f"class {block.name}:" if isinstance(block, ast.ClassDef) else "if True:"
    before = "".join(f"{indentation}{heading}\n" for indentation, heading in headings.items())
    start, end = source.line_offsets[lines.start - 1], source.line_offsets[lines.stop - 1]
    edited = source.text[start : mutant.start] + mutant.replacement + source.text[mutant.end : end]
    return before + "\n" * (lines.start - 1 - len(headings)) + edited


def swap_of(mutant: Mutant, imported_files: Container[str]) -> Swap:
    """`imported_files` are imported by the time that the tests are collected."""
    path, functions = mutant.source.path, site_of(mutant).functions
    is_imported = path in imported_files
    if changed := changed_default(mutant):
        return Swap(path, ((changed.function.name, first_line(changed.function)),), is_imported, "", changed.default)
    keys = tuple((node.name, first_line(node)) for node in functions)
    return Swap(path, keys, is_imported, _excerpt(mutant, functions[0]) if functions else "")
