"""Our verdicts beside mutmut's, on the mutants that both make. They are matched by the mutated function's syntax."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.mutants.generator import generate
from harness.project.workspace.layout import read_source

_UNDETECTED = {"survived", "no tests"}


def _functions(tree: ast.Module) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for outer in tree.body:
        for node in outer.body if isinstance(outer, ast.ClassDef) else [outer]:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield (outer.name if isinstance(outer, ast.ClassDef) else ""), node


def _key(owner: str, function: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[str, ...]:
    name = re.sub(r"^x(_|ǁ.*ǁ)(.*)__mutmut_\d+$", r"\2", function.name)
    return owner, name, ast.dump(function.args), *map(ast.dump, function.body)


def compare(project: Path, ours: Sequence[Mapping[str, Any]], theirs: Mapping[str, str]) -> None:
    """`project` is the folder in which mutmut ran."""
    reported, shared, differing = {mutant["id"]: mutant for mutant in ours}, 0, 0
    for path in sorted({mutant["file"] for mutant in ours}):
        module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        verdicts = {
            _key(owner, function): theirs[f"{module}.{function.name}"]
            for owner, function in _functions(ast.parse((project / "mutants" / path).read_bytes()))
            if f"{module}.{function.name}" in theirs
        }
        for mutant in generate(read_source(project / path, project)).mutants:
            around = (pair for pair in _functions(ast.parse(mutant.text)) if pair[1].lineno <= mutant.line)
            if verdict := verdicts.get(next((_key(*pair) for pair in reversed(list(around))), ())):
                shared += 1
                if (verdict in _UNDETECTED) != (reported[mutant.id]["verdict"] in _UNDETECTED):
                    differing += 1
                    print(f"  {mutant.id} at {mutant.place}: {reported[mutant.id]['verdict']} here, {verdict} there")
    print(f"  {shared} mutants are made by both, and the verdicts differ on {differing}")
