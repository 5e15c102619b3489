"""An audit of a real project, and a sample of its verdicts beside plain pytest's."""

import argparse
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from plain_pytest import truth
from timing import timed

from harness.runtime.cores import available_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("source")
    parser.add_argument("tests", nargs="+")
    parser.add_argument("--sample", type=int, default=30, help="how many survivors, and how many detected mutants")
    parser.add_argument("--operators", default="default")
    options = parser.parse_args()
    paths = ["--source", options.source, *(word for tests in options.tests for word in ("--tests", tests))]
    with TemporaryDirectory() as scratch:
        report = Path(scratch) / "audit.json"
        timing = timed(
            "-m",
            "harness",
            "audit",
            *paths,
            "--operators",
            options.operators,
            "--json",
            report,
            cwd=options.folder,
            exits=(0, 1),
        )
        facts = json.loads(report.read_text())
    print(*facts["notes"], sep="\n")
    print(f"{timing}  {len(facts['mutants'])} mutants: {dict(Counter(each['verdict'] for each in facts['mutants']))}")
    sample = []
    for verdicts in (["survived"], ["killed", "crashed", "hung"]):
        mutants = [mutant for mutant in facts["mutants"] if mutant["verdict"] in verdicts]
        sample += random.Random(0).sample(mutants, min(options.sample, len(mutants)))
    with ThreadPoolExecutor(available_cores()) as threads:
        truths = list(threads.map(lambda mutant: truth(options.folder, mutant, options.tests), sample))
    differing = [
        (mutant, found)
        for mutant, found in zip(sample, truths, strict=True)
        if not found.agrees_with(mutant["verdict"])
    ]
    for mutant, found in differing:
        print(f"  {mutant['id']}: {mutant['verdict']} here, and pytest's exit status is {found.status}")
    print(f"{len(sample) - len(differing)} of {len(sample)} verdicts agree with plain pytest")


if __name__ == "__main__":
    main()
