"""A repository's last commits that change code, each audited with `--since` and a cold cache, in runs of its suite.

The suite is run by plain pytest, in a fresh checkout as in CI, just before each audit. A folder `src` goes on
`PYTHONPATH`, so that `python` imports the checkout. What follows `--` goes to pytest both times.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from reruns import git, last_commits
from timing import timed


class Replayed(NamedTuple):
    """`first` and `whole` are in runs of the suite: until the first mutant's result, and until the end."""

    mutants: int
    survivors: int
    suite_seconds: float
    first: float
    whole: float


def fresh_checkout(repository: Path, commit: str, folder: Path) -> dict[str, str]:
    """Return the variables with which its code is imported."""
    git(folder.parent, "clone", repository.resolve(), folder)
    git(folder, "checkout", commit)
    return {"PYTHONPATH": str(folder / "src")} if (folder / "src").is_dir() else {}


def replay(commit: str, known: argparse.Namespace, pytest_args: list[str]) -> Replayed | None:
    """Return None if its tests fail."""
    with TemporaryDirectory() as scratch:
        plain, audited, report = (Path(scratch, name) for name in ("plain", "audited", "report.json"))
        variables = os.environ | fresh_checkout(known.repository, commit, plain)
        began = time.perf_counter()
        command = [known.python, "-m", "pytest", "-q", known.tests, *pytest_args]
        if subprocess.run(command, cwd=plain, env=variables, capture_output=True).returncode:
            return None
        suite = time.perf_counter() - began
        variables = fresh_checkout(known.repository, commit, audited)
        subject = ("--source", known.source, "--tests", known.tests, "--python", known.python, "--since", "HEAD^")
        options = ("--jobs", 2, "--cache", Path(scratch, "cache"), "--json", report, "--verbose", "--", *pytest_args)
        timing = timed("-m", "harness", "audit", *subject, *options, cwd=audited, exits=(0, 1), variables=variables)
        verdicts = [mutant["verdict"] for mutant in json.loads(report.read_text())["mutants"]]
    first = re.search(r"([\d.]+) s    \S+: ", timing.output)
    first_seconds = float(first[1]) if first else 0
    return Replayed(len(verdicts), verdicts.count("survived"), suite, first_seconds / suite, timing.wall / suite)


def summary(name: str, runs: list[float]) -> str:
    return f"{name}: median {median(runs):.1f}, worst {max(runs):.1f}, of {len(runs)}" if runs else f"{name}: none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("repository", "source", "tests", "python"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--commits", type=int, default=10)
    dashes = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    known, pytest_args = parser.parse_args(sys.argv[1:dashes]), sys.argv[dashes + 1 :]
    results = []
    for line in last_commits(known.repository, known.commits, within=known.source):
        if not (result := replay(line.split()[0], known, pytest_args)):
            print(f"{line:40.40} left out, since its tests fail", flush=True)
            continue
        results.append(result)
        told = "{:4} mutants {:3} survivors, suite {:5.1f} s, first result {:4.1f}, all {:5.1f}".format(*result)
        print(f"{line:40.40} {told}", flush=True)
    mutated = [each for each in results if each.mutants]
    print(summary("To the first result", [each.first for each in mutated]))
    print(summary("With nothing to mutate", [each.whole for each in results if not each.mutants]))
    print(summary("With no survivor", [each.whole for each in mutated if not each.survivors]))
    print(summary("Runs of the suite for a commit", [each.whole for each in results]))


if __name__ == "__main__":
    main()
