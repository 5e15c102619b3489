"""A repository's last commits played as pull requests through the documented workflow, each beside a fresh audit.

Every pull request gets a new checkout, on another path, the cache of the one before, and its base's report.
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from timing import timed


def git(folder: Path, *words: object) -> str:
    return subprocess.run(["git", *map(str, words)], cwd=folder, check=True, capture_output=True, text=True).stdout


def audit(checkout: Path, report: Path, *options: object) -> tuple[float, dict[str, Any]]:
    timing = timed("-m", "harness", "audit", "--first-kill", "--json", report, *options, cwd=checkout, exits=(0, 1))
    return timing.wall, json.loads(report.read_text())


def findings(report: dict[str, Any]) -> dict[str, object]:
    """With `--first-kill`, whether a mutant is killed or hangs depends on which test it meets first."""
    survivors = {each["id"]: each["new"] for each in report["mutants"] if each["verdict"] in ("survived", "blocked")}
    return {"passed": report["passed"], "survivors": survivors, "mutants": [each["id"] for each in report["mutants"]]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --source, go to the audit.")
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=20)
    known, options = parser.parse_known_args()
    commits = git(known.repository, "log", "--first-parent", "--reverse", f"-{known.commits + 1}", "--format=%h %s")
    differing = 0
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        baseline: list[str] = []
        for number, line in enumerate(commits.splitlines()):
            git(scratch, "clone", known.repository.resolve(), checkout := scratch / f"checkout-{number}")
            git(checkout, "checkout", line.split()[0])
            report = scratch / f"report-{number}.json"
            seconds, cached = audit(checkout, report, "--cache", scratch / "cache", *baseline, *options)
            if baseline:
                fresh_seconds, fresh = audit(checkout, scratch / "fresh.json", "--no-cache", *baseline, *options)
                differing += (differs := findings(cached) != findings(fresh))
                reused, new = (sum(bool(each[key]) for each in cached["mutants"]) for key in ("reused", "new"))
                print(
                    f"{line:50.50} {seconds:5.1f} s, fresh {fresh_seconds:5.1f} s  {reused:5,} of "
                    f"{len(cached['mutants']):,} reused  {new} new{'  DIFFERS' if differs else ''}",
                    flush=True,
                )
            baseline = ["--baseline", str(report)]
    print(f"{differing} of {known.commits} pull requests got another result than a fresh audit")


if __name__ == "__main__":
    main()
