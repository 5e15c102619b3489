"""The audit beside `mutmut run`: same source, checks, examples and workers, both as whole processes."""

import argparse
import json
import os
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Timing, timed

from harness.audit.lanes import available_cores
from harness.mutants.registry import reference_source

HERE = Path(__file__).parent


def run_mutmut(project: Path, jobs: int) -> Timing:
    timing = timed("-m", "mutmut", "run", "--max-children", jobs, cwd=project)
    listing = timed("-m", "mutmut", "results", "--all", "true", cwd=project).output
    verdicts = Counter(line.rpartition(": ")[2] for line in listing.splitlines() if "__mutmut_" in line)
    if not verdicts["killed"] or verdicts["not checked"]:
        raise SystemExit(f"mutmut did not do the work:\n{timing.output[-3000:]}")
    print(f"  mutmut run   {timing}  {verdicts.total()} mutants: {dict(verdicts)}")
    return timing


def run_audit(label: str, folder: Path, *options: object) -> Timing:
    with TemporaryDirectory() as scratch:
        report = Path(scratch) / "audit.json"
        timing = timed("-m", "harness", "audit", *options, "--json", report, cwd=folder, exits=(0, 1))
        verdicts = Counter(mutant["verdict"] for mutant in json.loads(report.read_text())["mutants"])
    print(f"  {label:12} {timing}  {verdicts.total()} mutants: {dict(verdicts)}")
    return timing


def reference(scratch: Path, examples: int, jobs: int) -> float:
    print(f"The reference stabilizer, {examples} examples, {jobs} workers")
    (scratch / "src").mkdir()
    (scratch / "src" / "stabilizer.py").write_text(reference_source().text)
    (scratch / "tests").mkdir()
    shutil.copy(HERE / "invariants_under_pytest.py", scratch / "tests" / "test_invariants.py")
    (scratch / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["src"]\n')
    os.environ["EXAMPLES"] = str(examples)
    theirs = run_mutmut(scratch, jobs)
    ours = run_audit("audit", scratch, "--only", "generated", "--examples", examples, "--jobs", jobs)
    return theirs.wall / ours.wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=available_cores())
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        ratio = reference(Path(scratch), options.examples, options.jobs)
    print(f"mutmut's time over the audit's, on the reference: {ratio:.1f}")


if __name__ == "__main__":
    main()
