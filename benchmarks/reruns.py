"""A repository's last commits that change code, played as pull requests, and set against fresh audits.

Every pull request gets a new checkout, on another path, the cache of the one before, and its base's survivors.
"""

import argparse
import ast
import json
import subprocess
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from timing import timed

from harness.mutants.code_digest import shape


def git(folder: Path, *words: object, check: bool = True) -> str:
    return subprocess.run(["git", *map(str, words)], cwd=folder, check=check, capture_output=True, text=True).stdout


def changes_code(repository: Path, commit: str, within: Path) -> bool:
    """Comments, docstrings and layout do not count, and neither do the docs' own scripts."""
    files = git(repository, "diff", "--name-only", f"{commit}^", commit, "--", within / "*.py", ":!doc*").splitlines()
    versions = (
        [git(repository, "show", f"{each}:{file}", check=False) for each in (f"{commit}^", commit)] for file in files
    )
    return any(shape(ast.parse(before)) != shape(ast.parse(after)) for before, after in versions)


def last_commits(repository: Path, count: int, within: Path = Path()) -> list[str]:
    """Return each as "HASH TITLE", the oldest first."""
    found = []
    for line in git(repository, "log", "--first-parent", "--format=%h %s").splitlines():
        found += [line] if changes_code(repository, line.split()[0], within) else []
        if len(found) == count:
            break
    return found[::-1]


def audit(checkout: Path, report: Path, *options: object) -> tuple[float, dict[str, Any]]:
    """Return its time and its report. The report is empty if the unmutated tests fail."""
    timing = timed("-m", "harness", "audit", "--json", report, *options, cwd=checkout, exits=(0, 1, 3))
    return timing.wall, json.loads(report.read_text()) if report.exists() else {}


def findings(report: dict[str, Any]) -> dict[str, object]:
    return {each["id"]: (each["verdict"], each["new"]) for each in report["mutants"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --source, go to the audit.")
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--fresh-every", type=int, default=1, metavar="N", help="also audit each Nth without a cache")
    known, options = parser.parse_known_args()
    reruns, fresh_runs, differing = list[float](), list[float](), 0
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        baseline: list[str] = []
        for number, line in enumerate(last_commits(known.repository, known.commits + 1)):
            git(scratch, "clone", known.repository.resolve(), checkout := scratch / f"checkout-{number}")
            git(checkout, "checkout", line.split()[0])
            report = scratch / f"report-{number}.json"
            seconds, cached = audit(checkout, report, "--cache", scratch / "cache", *baseline, *options)
            if not cached:
                print(f"{line:50.50} left out, since its tests fail")
                continue
            (reruns if number else fresh_runs).append(seconds)
            reused, new = (sum(bool(each[key]) for each in cached["mutants"]) for key in ("reused", "new"))
            print(
                f"{line:50.50} {seconds:5.1f} s {reused:6,} of {len(cached['mutants']):,} reused, {new} new", flush=True
            )
            if number and not number % known.fresh_every:
                seconds, fresh = audit(checkout, scratch / "fresh.json", "--no-cache", *baseline, *options)
                kept = findings(cached)
                unlike = [id for id, found in findings(fresh).items() if kept.get(id) != found]
                print(
                    f"{'    fresh':50} {seconds:5.1f} s, and {len(unlike)} results differ {' '.join(unlike[:5])}",
                    flush=True,
                )
                fresh_runs.append(seconds)
                differing += bool(unlike)
            baseline = ["--baseline", str(report)]
    print(f"{differing} of {len(fresh_runs) - 1} pull requests got another verdict than a fresh audit")
    mean, worst = (summary(reruns) / fmean(fresh_runs) for summary in (fmean, max))
    print(f"Over {len(reruns)} of them, a rerun takes {mean:.2f} of a fresh audit, and at worst {worst:.2f}")


if __name__ == "__main__":
    main()
