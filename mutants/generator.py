"""Generated mutants, with ids made from content so that they outlast edits elsewhere in the file."""

import ast
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.mutants.mutant import EditError, Mutant, Origin, Source
from harness.mutants.validity import compiling


@dataclass(frozen=True)
class Generated:
    """`unmutated` names the functions that got no mutant, of which an audit therefore says nothing."""

    mutants: tuple[Mutant, ...]
    unmutated: tuple[str, ...]


class _Function(NamedTuple):
    name: str
    lines: range


def _functions(node: ast.AST, prefix: str = "") -> Iterator[_Function]:
    """Outer functions come before those inside them."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield _Function(prefix + child.name, range(child.lineno, (child.end_lineno or 0) + 1))
        named = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        if not isinstance(child, ast.expr):
            yield from _functions(child, f"{prefix}{getattr(child, 'name', '')}." if named else prefix)


def _content(source: Source, start: int, end: int, replacement: str) -> tuple[str, ...]:
    """The edit in its lines, without regard to spacing or to where they stand."""
    text = source.text
    line_start, line_end = text.rfind("\n", 0, start) + 1, (text + "\n").find("\n", max(end - 1, start))
    parts = (text[line_start:start], text[start:end], text[end:line_end], replacement)
    return tuple(" ".join(part.split()) for part in parts)


def generate(source: Source) -> Generated:
    # mutmut and libcst take longer to import than the rest of the audit does.
    from harness.mutants.mutmut_adapter import changes

    try:
        tree = ast.parse(source.text, source.path)
    except (SyntaxError, ValueError) as error:
        raise EditError(f"cannot mutate {source.path}: {error}") from None
    functions = list(_functions(tree))
    owners = {line: function.name for function in functions for line in function.lines}
    found = list(changes(source))
    lines = [source.position(change.start).line for change in found]
    keys = [(owners.get(line, ""), *_content(source, *change[:3])) for line, change in zip(lines, found, strict=True)]
    twins, met = Counter(keys), Counter[tuple[str, ...]]()
    mutants = []
    for key, change in zip(keys, found, strict=True):
        met[key] += 1
        # Twins can be told apart only by order. Their number is hashed too, so that adding one
        # renames them all, and a reason for accepting one never slides on to another.
        digest = hashlib.sha256(repr((source.path, key, met[key], twins[key])).encode()).hexdigest()
        name = key[0].rpartition(".")[2].strip("_") or PurePosixPath(source.path).stem.strip("_")
        mutants.append(Mutant(f"{name}-{digest[:10]}", Origin.GENERATED, change.operator, source, *change[:3]))
    # Only now, or leaving one out would rename its twins.
    mutants = compiling(mutants, tree)
    mutated = {mutant.span[0].line for mutant in mutants}
    unmutated = (f"{source.path}:{name}" for name, span in functions if mutated.isdisjoint(span))
    return Generated(tuple(mutants), tuple(dict.fromkeys(unmutated)))
