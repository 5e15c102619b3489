"""The audit beside `mutmut run` and, where it is installed, moonbuggy: as whole processes, with the same workers.

The other tools run their mutants unconfined, and one of tinydb's makes folders in `/`. So run this in a container.
"""

import argparse
import json
import os
import shutil
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mutmut_agreement import compare
from phases import MARK
from timing import Timing, timed

from harness.mutants.registry import reference_source
from harness.runtime.cores import available_cores

HERE = Path(__file__).parent


class Project(NamedTuple):
    folder: Path
    source: str
    tests: str


def show(label: str, timing: Timing, verdicts: Counter[str], more: str = "") -> None:
    rate = verdicts.total() / timing.wall
    print(f"  {label:13}{timing} {verdicts.total():6,} mutants {rate:6.1f}/s  {dict(verdicts)}{more}", flush=True)


def run_mutmut(project: Path, jobs: int) -> tuple[Timing, dict[str, str]]:
    timing = timed("-m", "mutmut", "run", "--max-children", jobs, cwd=project)
    listing = timed("-m", "mutmut", "results", "--all", "true", cwd=project).output
    by_name = dict(line.strip().rsplit(": ", 1) for line in listing.splitlines() if "__mutmut_" in line)
    verdicts = Counter(by_name.values())
    if not verdicts["killed"] or verdicts["not checked"]:
        raise SystemExit(f"mutmut did not do the work:\n{timing.output[-3000:]}")
    show("mutmut run", timing, verdicts)
    return timing, by_name


def run_moonbuggy(copy: Path, project: Project, jobs: int) -> None:
    words = ("--source", project.source, "--jobs", jobs, "--no-cache", f"--pytest-arg={project.tests}")
    timing = timed("-c", "from moonbuggy.cli import run; exit(run())", *words, cwd=copy, exits=(0, 1, 2))
    if (results := copy / ".moonbuggy" / "results.jsonl").exists() and results.stat().st_size:
        show("moonbuggy", timing, Counter(json.loads(line)["status"] for line in results.read_text().splitlines()))
    else:
        print(f"  moonbuggy gave no results: {timing.output.strip()[-200:]}")


def own_times(copy: Path, tests: str) -> dict[str, float]:
    file = copy.with_name("times.json")
    variables = {"OWN_TIMES": str(file), "PYTHONPATH": os.pathsep.join([str(HERE), "src"])}
    timed("-m", "pytest", "-p", "own_times", tests, cwd=copy, variables=variables)
    seconds: dict[str, float] = json.loads(file.read_text())
    return seconds


def run_audit(
    label: str, folder: Path, *options: object, seconds: dict[str, float] | None = None
) -> tuple[Timing, list[dict[str, Any]]]:
    """With each test's `seconds` it gives the floor too: what the pairs of a mutant and a test cost by themselves."""
    with TemporaryDirectory() as scratch:
        report, pairs = Path(scratch, "audit.json"), Path(scratch, "stryker.json")
        timing = timed(HERE / "phases.py", *options, "--json", report, "--stryker", pairs, cwd=folder, exits=(0, 1))
        mutants, files = json.loads(report.read_text())["mutants"], json.loads(pairs.read_text())["files"]
    met = [test for file in files.values() for mutant in file["mutants"] for test in mutant["coveredBy"]]
    floor = f", floor {sum(seconds.get(test, 0) for test in met):.1f} s CPU" if seconds else ""
    show(label, timing, Counter(mutant["verdict"] for mutant in mutants), floor)
    if seconds:
        print(*(line.replace(MARK, " " * 16) for line in timing.output.splitlines() if MARK in line), sep="\n")
    return timing, mutants


def reference(scratch: Path, examples: int, jobs: int) -> float:
    print(f"The reference stabilizer, {examples} examples, {jobs} workers")
    (scratch / "src").mkdir()
    (scratch / "src" / "stabilizer.py").write_text(reference_source().text)
    (scratch / "tests").mkdir()
    shutil.copy(HERE / "invariants_under_pytest.py", scratch / "tests" / "test_invariants.py")
    (scratch / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["src"]\n')
    os.environ["EXAMPLES"] = str(examples)
    theirs, _ = run_mutmut(scratch, jobs)
    options = ("--only", "generated", "--operators", "mutmut", "--examples", examples, "--jobs", jobs)
    return theirs.wall / run_audit("full matrix", scratch, *options)[0].wall


def measure(scratch: Path, project: Project, jobs: int, shards: int) -> dict[str, float]:
    """Return mutmut's time over that of each audit. The matrix's is that of one of the `shards`, times their number."""

    def copy(name: str) -> Path:
        return shutil.copytree(project.folder, scratch / name, ignore=shutil.ignore_patterns(".git"))

    print(f"{project.folder.name}: {project.source} against {project.tests}, {jobs} workers")
    seconds, ours, mutmuts = own_times(copy("plain"), project.tests), copy("ours"), copy("mutmut")
    options = ("--source", project.source, "--tests", project.tests, "--jobs", jobs, "--no-cache")
    default, mutants = run_audit("the audit", ours, *options, seconds=seconds)
    share = ("--shard", f"1/{shards}") if shards > 1 else ()
    matrix, _ = run_audit("full matrix", ours, *options, "--full-matrix", *share, seconds=seconds)
    also = [path.name for path in mutmuts.iterdir() if path.name != Path(project.source).parts[0]]
    with (mutmuts / "pyproject.toml").open("a") as settings:
        settings.write(f"\n[tool.mutmut]\nsource_paths = {[project.source]}\nalso_copy = {also}\n")
        settings.write(f"pytest_add_cli_args_test_selection = {[project.tests]}\n")
    theirs, verdicts = run_mutmut(mutmuts, jobs)
    if find_spec("moonbuggy"):
        run_moonbuggy(copy("moonbuggy"), project, jobs)
    compare(mutmuts, mutants, verdicts)
    whole = theirs.wall / default.wall
    for_each = whole * len(mutants) / len(verdicts)
    return {"whole audit": whole, "for each mutant": for_each, "full matrix": theirs.wall / (shards * matrix.wall)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=200, help="for the reference stabilizer")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument("--shards", type=int, default=1, help="estimate the full matrix from one of so many")
    parser.add_argument(
        "--project",
        nargs=3,
        action="append",
        metavar=("FOLDER", "SOURCE", "TESTS"),
        help="measure this project, in place of the reference and the Hypothesis suites; repeatable",
    )
    options, ratios = parser.parse_args(), {}
    # An audit turns a project's coverage off, so mutmut should not pay for it either.
    os.environ["PYTEST_ADDOPTS"] = "--no-cov" if find_spec("pytest_cov") else ""
    own = [(folder, "src", "tests") for folder in sorted((HERE / "subjects").iterdir())]
    for folder, source, tests in options.project or own:
        with TemporaryDirectory() as scratch:
            project = Project(Path(folder).resolve(), source, tests)
            ratios[project.folder.name] = measure(Path(scratch), project, options.jobs, options.shards)
    rows = list(ratios.values())
    ratios["geometric mean"] = {audit: geometric_mean(row[audit] for row in rows) for audit in rows[0]}
    if not options.project:
        with TemporaryDirectory() as scratch:
            ratios["the reference"] = {"full matrix": reference(Path(scratch), options.examples, options.jobs)}
    print("mutmut's time over the audit's:")
    for name, row in ratios.items():
        print(f"  {name:16}" + ", ".join(f"{audit} {ratio:.2f}" for audit, ratio in row.items()))


if __name__ == "__main__":
    main()
