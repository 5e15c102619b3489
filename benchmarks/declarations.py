"""Which arguments of its declarations an application is tested for: each is dropped in turn, and counted by name."""

import argparse
import ast
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import timed

from harness.api import list_mutants
from harness.mutants.mutant import Mutant
from harness.project.settings import ProjectSettings

_OPERATORS = ("argument.removal", "descriptions")


def _declared_keywords(text: str) -> Counter[str]:
    tree = ast.parse(text)
    bodies = (each for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) for each in node.body)
    inside = {node for statement in bodies for node in ast.walk(statement)}
    return Counter(each.arg or "" for each in ast.walk(tree) if isinstance(each, ast.keyword) and each not in inside)


def dropped(mutant: Mutant) -> Iterator[str]:
    """Yield the keyword that it drops outside any function's body, if that is all that it does."""
    text = mutant.source.text
    edited = text[: mutant.start] + mutant.replacement + text[mutant.end :]
    missing = _declared_keywords(text) - _declared_keywords(edited)
    calls = [sum(isinstance(node, ast.Call) for node in ast.walk(ast.parse(each))) for each in (text, edited)]
    if missing.total() == 1 and calls[0] - calls[1] <= 1:
        yield from missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the audit.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--source", action="append", required=True)
    known, options = parser.parse_known_args()
    with chdir(known.folder):
        mutants = list_mutants(ProjectSettings(source=tuple(known.source), operators=_OPERATORS, no_cache=True))
    keywords = {mutant.id: keyword for mutant in mutants for keyword in dropped(mutant)}
    options += [word for source in known.source for word in ("--source", source)]
    options += ["--operators", ",".join(_OPERATORS), "--only", ",".join(keywords), "--no-cache"]
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "audit.json")
        timed("-m", "harness", "audit", *options, "--json", report, cwd=known.folder, exits=(0, 1))
        tried = json.loads(report.read_text())["mutants"]
    verdicts = defaultdict[str, Counter[str]](Counter)
    for mutant in tried:
        verdicts[keywords[mutant["id"]]][mutant["verdict"]] += 1
    for keyword, counts in sorted(verdicts.items()):
        print(f"{keyword:24}{counts.total():4} dropped {counts.total() - counts['survived']:4} detected")


if __name__ == "__main__":
    main()
