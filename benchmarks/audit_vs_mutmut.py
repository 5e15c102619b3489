"""The audit beside `mutmut run` and, where it is installed, moonbuggy: as whole processes, with the same workers.

The other tools run their mutants unconfined, and one of tinydb's makes folders in `/`. So run this in a container.
"""

import argparse
import ast
import json
import os
import shutil
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mutmut_agreement import compare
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
        timing = timed(
            "-m", "harness", "audit", *options, "--json", report, "--stryker", pairs, cwd=folder, exits=(0, 1)
        )
        mutants, files = json.loads(report.read_text())["mutants"], json.loads(pairs.read_text())["files"]
    met = [test for file in files.values() for mutant in file["mutants"] for test in mutant["coveredBy"]]
    reused = f", {sum(mutant['reused'] for mutant in mutants):,} reused"
    floor = f", floor {sum(seconds.get(test, 0) for test in met):.1f} s CPU" if seconds else reused
    show(label, timing, Counter(mutant["verdict"] for mutant in mutants), floor)
    return timing, mutants


def reference(scratch: Path, examples: int, jobs: int) -> str:
    print(f"The reference stabilizer, {examples} examples, {jobs} workers")
    (scratch / "src").mkdir()
    (scratch / "src" / "stabilizer.py").write_text(reference_source().text)
    (scratch / "tests").mkdir()
    shutil.copy(HERE / "invariants_under_pytest.py", scratch / "tests" / "test_invariants.py")
    (scratch / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["src"]\n')
    os.environ["EXAMPLES"] = str(examples)
    theirs, _ = run_mutmut(scratch, jobs)
    options = ("--only", "generated", "--operators", "mutmut", "--examples", examples, "--jobs", jobs)
    return f"the reference: {theirs.wall / run_audit('full matrix', scratch, *options)[0].wall:.1f}"


def edit_one_function(file: Path, line: int) -> None:
    """The first that ends at or after this line gets a statement more."""
    functions = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.FunctionDef)]
    last = min(functions, key=lambda node: ((node.end_lineno or 0) < line, abs(node.lineno - line))).body[-1]
    lines = file.read_text().split("\n")
    lines.insert(last.lineno - 1, " " * last.col_offset + "pass")
    file.write_text("\n".join(lines))


def measure(scratch: Path, project: Project, jobs: int) -> str:
    def copy(name: str) -> Path:
        return shutil.copytree(project.folder, scratch / name, ignore=shutil.ignore_patterns(".git"))

    print(f"{project.folder.name}: {project.source} against {project.tests}, {jobs} workers")
    seconds, ours, mutmuts = own_times(copy("plain"), project.tests), copy("ours"), copy("mutmut")
    options = ("--source", project.source, "--tests", project.tests, "--jobs", jobs, "--cache")
    quick, whole = (*options, scratch / "cache-1", "--first-kill"), (*options, scratch / "cache-2")
    first_kill, _ = run_audit("--first-kill", ours, *quick, seconds=seconds)
    full, mutants = run_audit("full matrix", ours, *whole, seconds=seconds)
    also = [path.name for path in mutmuts.iterdir() if path.name != Path(project.source).parts[0]]
    with (mutmuts / "pyproject.toml").open("a") as settings:
        settings.write(f"\n[tool.mutmut]\nsource_paths = {[project.source]}\nalso_copy = {also}\n")
        settings.write(f"pytest_add_cli_args_test_selection = {[project.tests]}\n")
    theirs, verdicts = run_mutmut(mutmuts, jobs)
    if find_spec("moonbuggy"):
        run_moonbuggy(copy("moonbuggy"), project, jobs)
    compare(mutmuts, mutants, verdicts)
    edited = mutants[len(mutants) * 3 // 4]
    for title in ("Again, with nothing changed", f"Again, after an edit near {edited['file']}:{edited['line']}"):
        print(f" {title}")
        run_audit("--first-kill", ours, *quick)
        run_mutmut(mutmuts, jobs)
        for folder in (ours, mutmuts):
            edit_one_function(folder / edited["file"], edited["line"])
    ratios = theirs.wall / first_kill.wall, theirs.wall / full.wall
    return "{}: {:.2f} with --first-kill, {:.2f} for the full matrix".format(project.folder.name, *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=200, help="for the reference stabilizer")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument(
        "--project",
        nargs=3,
        action="append",
        metavar=("FOLDER", "SOURCE", "TESTS"),
        help="measure this project, in place of the reference and the two Hypothesis suites; repeatable",
    )
    options, ratios = parser.parse_args(), []
    own = [(folder, "src", "tests") for folder in sorted((HERE / "subjects").iterdir())]
    for folder, source, tests in options.project or own:
        with TemporaryDirectory() as scratch:
            ratios.append(measure(Path(scratch), Project(Path(folder).resolve(), source, tests), options.jobs))
    if not options.project:
        with TemporaryDirectory() as scratch:
            ratios.append(reference(Path(scratch), options.examples, options.jobs))
    print("mutmut's time over the audit's:", *ratios, sep="\n  ")


if __name__ == "__main__":
    main()
