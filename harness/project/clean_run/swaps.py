"""What a collected session needs, to put a mutant into functions that it has imported already."""

import ast
import re
from collections.abc import Container

from harness.mutants.mutant import Mutant
from harness.mutants.syntax import Function, first_line, lines_of
from harness.project.clean_run.outline import site_of
from harness.project.plugin.messages import Swap

_INDENTATION = re.compile(r"[ \t\f]*")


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
    keys = tuple((node.name, first_line(node)) for node in functions)
    return Swap(path, keys, is_imported, _excerpt(mutant, functions[0]) if functions else "")
