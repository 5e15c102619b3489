"""The answers that a real project's survivors get, and each offered test tried under plain pytest."""

import argparse
import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from plain_pytest import offered_test_holds
from timing import timed

from harness.runtime.cores import available_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("source")
    parser.add_argument("--json", type=Path, help="keep the report here")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        report = (options.json or Path(scratch, "audit.json")).absolute()
        audit = ("-m", "harness", "audit", "--source", options.source, "--first-kill", "--cache", scratch)
        for stage, more in (("audit", ()), ("explaining", ("--explain",)), ("again", ("--explain",))):
            print(f"{timed(*audit, *more, '--json', report, cwd=options.folder, exits=(0, 1))}  {stage}")
        survivors = [each for each in json.loads(report.read_text())["mutants"] if each["verdict"] == "survived"]
    tested = [each for each in survivors if each["test"]]
    for answer, count in Counter(each["explanation"]["answer"] for each in survivors).most_common():
        with_test = sum(each["explanation"]["answer"] == answer for each in tested)
        print(f"{count:5} of {len(survivors)} {answer} ({count / len(survivors):.0%}), {with_test} with a test")
    for why, count in Counter(each["explanation"]["obstacle"] for each in survivors if each["differs"]).most_common():
        print(f"{count:5} that differ: {why or 'a test is offered'}")
    with ThreadPoolExecutor(available_cores()) as threads:
        holding = list(threads.map(partial(offered_test_holds, options.folder), tested))
    for mutant in (each for each, holds in zip(tested, holding, strict=True) if not holds):
        print(f"  the test for {mutant['id']} does not hold")
    distinct = len({each["test"] for each in tested})
    print(f"{sum(holding)} of {len(tested)} survivors are killed under plain pytest, by {distinct} different tests")


if __name__ == "__main__":
    main()
