"""Would a mutant have asked for the regression test? For real bug fixes, with mutmut's operators and with ours.

A fix counts as found if a mutant on its lines survives the tests from before the fix, and is detected by those that
came with it. The tests are the files that the fix changed. They run unconfined at first, so use a scratch HOME.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from harness.mutants.choice import Choice
from harness.mutants.generator import generate
from harness.project.workspace.layout import read_source

_IS_FIX = re.compile(r"\b(fix(es|ed)?|bug)\b", re.IGNORECASE)
_IS_TEST = re.compile(r"(.*/)?test_\w+\.py")
_MOST_LINES = 20
GROUPS = ("mutmut", "default")


class Fix(NamedTuple):
    commit: str
    source: str
    tests: tuple[str, ...]


def git(folder: Path, *words: str) -> str:
    return subprocess.check_output(["git", *words], cwd=folder, text=True, errors="replace", stderr=subprocess.DEVNULL)


def candidates(repository: Path) -> Iterator[Fix]:
    """Newest first: fixes of a few lines in one source file, which also change tests that were there before."""
    for line in git(repository, "log", "--no-merges", "--since=2019", "--format=%h %s").splitlines():
        commit, _, subject = line.partition(" ")
        if _IS_FIX.search(subject):
            rows = git(repository, "show", "--numstat", "--diff-filter=M", "--format=", commit).splitlines()
            added = {row.split("\t")[2]: int(row.split("\t")[0]) for row in rows if row.endswith(".py")}
            tests = tuple(filter(_IS_TEST.fullmatch, added))
            sources = [path for path in added if path not in tests]
            if tests and len(sources) == 1 and 0 < added[sources[0]] <= _MOST_LINES:
                yield Fix(commit, sources[0], tests)


def passes(folder: Path, fix: Fix) -> bool:
    command = [sys.executable, "-B", "-m", "pytest", "-x", *fix.tests]
    environment = {**os.environ, "PYTHONPATH": "src"}
    try:
        return not subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=10).returncode
    except subprocess.TimeoutExpired:
        return False


def audited(folder: Path, fix: Fix) -> dict[str, Any]:
    words = ["--source", fix.source, *(f"--tests={test}" for test in fix.tests), "--since", f"{fix.commit}^"]
    words += ["--operators", ",".join(GROUPS), "--json", "/dev/stderr"]
    done = subprocess.run(
        [sys.executable, "-m", "harness", "audit", *words], cwd=folder, capture_output=True, text=True
    )
    report = json.loads(done.stderr[done.stderr.index("{\n") :]) if done.returncode in (0, 1) else {"mutants": []}
    return {mutant["id"]: mutant for mutant in report["mutants"]}


def finders(folder: Path, fix: Fix) -> dict[str, set[str]] | None:
    """For each group, the operators that found the fix. None unless the new tests fail without it, and pass with it."""

    def check_out(*from_before: str) -> None:
        git(folder, "checkout", "--force", fix.commit)
        if from_before:
            git(folder, "checkout", f"{fix.commit}^", "--", *from_before)

    for from_before, expected in (((), True), ((fix.source,), False), (fix.tests, True)):
        check_out(*from_before)
        if passes(folder, fix) != expected:
            return None
    survivors = {id for id, mutant in audited(folder, fix).items() if mutant["verdict"] == "survived"}
    check_out()
    found = survivors & {id for id, mutant in audited(folder, fix).items() if mutant["verdict"] != "survived"}
    source = read_source(folder / fix.source, folder)
    made = {group: generate(source, Choice([group])).mutants for group in GROUPS}
    return {group: {mutant.description for mutant in made[group] if mutant.id in found} for group in GROUPS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--each", type=int, default=5, help="how many fixes to take from a repository")
    options = parser.parse_args()
    totals, by_operator = Counter[str](), Counter[str]()
    for repository in options.repositories:
        with TemporaryDirectory() as scratch:
            git(Path(), "clone", str(repository), scratch)
            tried = ((fix, finders(Path(scratch), fix)) for fix in candidates(repository))
            usable = ((fix, found) for fix, found in tried if found)
            for _, (fix, found) in zip(range(options.each), usable, strict=False):
                print(repository.name, fix.commit, {group: sorted(found[group]) for group in GROUPS}, flush=True)
                totals.update(["fixes", *(group for group in GROUPS if found[group])])
                by_operator.update(found["default"])
    print(f"Fixes found by each operator: {dict(by_operator.most_common())}")
    for group in GROUPS:
        print(f"{group}: {totals[group]} of {totals['fixes']} fixes")


if __name__ == "__main__":
    main()
