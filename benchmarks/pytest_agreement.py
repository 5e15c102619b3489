"""An audit of a real project, and its verdicts and its time beside those of one `pytest -x` for each mutant in turn."""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from plain_pytest import truth
from timing import timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --source, go to the audit.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--start", default=".", help="the folder in it from which the tests run")
    parser.add_argument("--tests", action="append", default=[])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--reset", help="also runs before each plain pytest, outside its time")
    parser.add_argument("--sample", type=int, default=sys.maxsize, help="how many survivors, and how many others")
    known, options = parser.parse_known_args()
    options += ["--python", known.python, *(["--reset", known.reset] if known.reset else [])]
    options += [word for tests in known.tests for word in ("--tests", tests)]
    with TemporaryDirectory() as scratch:
        report, start = Path(scratch) / "audit.json", known.folder / known.start
        timing = timed("-m", "harness", "audit", "--no-cache", "--json", report, *options, cwd=start, exits=(0, 1))
        facts = json.loads(report.read_text())
    mutants = facts["mutants"]
    print(*facts["notes"], sep="\n")
    print(f"{timing}  {len(mutants)} mutants: {dict(Counter(each['verdict'] for each in mutants))}", flush=True)
    plain_seconds, agreeing, sampled = 0.0, 0, 0
    for verdicts in (["survived"], ["killed", "crashed", "hung"]):
        group, times = [mutant for mutant in mutants if mutant["verdict"] in verdicts], []
        for mutant in random.Random(0).sample(group, min(known.sample, len(group))):
            if known.reset:
                subprocess.run(known.reset, shell=True, cwd=start, check=True, capture_output=True)
            found = truth(known.folder, mutant, ["-x", *known.tests], start=known.start, python=known.python)
            times.append(found.seconds)
            agreeing += found.agrees_with(mutant["verdict"])
            if not found.agrees_with(mutant["verdict"]):
                print(f"  {mutant['id']}: {mutant['verdict']} here, and pytest's exit status is {found.status}")
        sampled += len(times)
        plain_seconds += len(group) * fmean(times or [0])
    print(f"{agreeing} of {sampled} verdicts agree with plain pytest")
    ours, plain = (seconds / len(mutants) for seconds in (timing.wall, plain_seconds))
    print(f"A mutant takes {ours:.2f} s, and {plain:.2f} s with pytest -x: a ratio of {plain / ours:.1f}")


if __name__ == "__main__":
    main()
