"""The audit beside `mutmut run`: same source, checks, examples and workers, both as whole processes."""

import argparse
import json
import os
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mutmut_agreement import compare
from timing import Timing, timed

from harness.mutants.registry import reference_source
from harness.runtime.cores import available_cores

HERE = Path(__file__).parent


def run_mutmut(project: Path, jobs: int) -> tuple[Timing, dict[str, str]]:
    timing = timed("-m", "mutmut", "run", "--max-children", jobs, cwd=project)
    listing = timed("-m", "mutmut", "results", "--all", "true", cwd=project).output
    by_name = dict(line.strip().rsplit(": ", 1) for line in listing.splitlines() if "__mutmut_" in line)
    verdicts = Counter(by_name.values())
    if not verdicts["killed"] or verdicts["not checked"]:
        raise SystemExit(f"mutmut did not do the work:\n{timing.output[-3000:]}")
    print(f"  mutmut run   {timing}  {verdicts.total()} mutants: {dict(verdicts)}")
    return timing, by_name


def run_audit(label: str, folder: Path, *options: object) -> tuple[Timing, list[dict[str, Any]]]:
    with TemporaryDirectory() as scratch:
        report = Path(scratch) / "audit.json"
        timing = timed("-m", "harness", "audit", *options, "--json", report, cwd=folder, exits=(0, 1))
        mutants = json.loads(report.read_text())["mutants"]
    verdicts = Counter(mutant["verdict"] for mutant in mutants)
    print(f"  {label:12} {timing}  {verdicts.total()} mutants: {dict(verdicts)}")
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
    ours, _ = run_audit(
        "audit", scratch, "--only", "generated", "--operators", "mutmut", "--examples", examples, "--jobs", jobs
    )
    return theirs.wall / ours.wall


def project(scratch: Path, folder: Path, source: str, tests: str, jobs: int) -> tuple[float, float]:
    print(f"{folder.name}: {source} against {tests}, {jobs} workers")
    options = ("--source", source, "--tests", tests, "--only", "generated", "--jobs", jobs)
    first_kill, _ = run_audit("--first-kill", folder, *options, "--first-kill")
    full, ours = run_audit("full matrix", folder, *options)
    copy = shutil.copytree(folder, scratch / "project")
    also = [path.name for path in copy.iterdir() if path.name != Path(source).parts[0]]
    with (copy / "pyproject.toml").open("a") as settings:
        settings.write(f"\n[tool.mutmut]\nsource_paths = {[source]}\nalso_copy = {also}\n")
        settings.write(f"pytest_add_cli_args_test_selection = {[tests]}\n")
    theirs, verdicts = run_mutmut(copy, jobs)
    compare(copy, ours, verdicts)
    return theirs.wall / first_kill.wall, theirs.wall / full.wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=200, help="for the reference stabilizer")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument("--project", nargs=3, metavar=("FOLDER", "SOURCE", "TESTS"), help="measure only this project")
    options = parser.parse_args()
    folder, source, tests = options.project or (HERE.parent / "examples" / "weak-suite", "sandpile.py", "tests")
    ratios = {}
    with TemporaryDirectory() as scratch:
        first_kill, full = project(Path(scratch), Path(folder).resolve(), source, tests, options.jobs)
        ratios["with --first-kill"], ratios["with the full matrix"] = first_kill, full
    if not options.project:
        with TemporaryDirectory() as scratch:
            ratios["on the reference"] = reference(Path(scratch), options.examples, options.jobs)
    for case, ratio in ratios.items():
        print(f"mutmut's time over the audit's, {case}: {ratio:.1f}")


if __name__ == "__main__":
    main()
