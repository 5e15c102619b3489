"""The answers that a real project's survivors get, and each offered test tried under plain pytest."""

import argparse
import json
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from plain_pytest import offered_assert_holds, offered_test_holds
from timing import timed

from harness.runtime.cores import available_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the audit.", allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("source")
    parser.add_argument("--json", type=Path, help="keep the report here")
    parser.add_argument("--python", default=sys.executable, help="the one that runs the tests")
    options, more_options = parser.parse_known_args()
    with TemporaryDirectory() as scratch:
        report = (options.json or Path(scratch, "audit.json")).absolute()
        audit = (
            "-m",
            "harness",
            "audit",
            "--source",
            options.source,
            "--cache",
            scratch,
            "--python",
            options.python,
            *more_options,
        )
        for stage, more in (("audit", ()), ("explaining", ("--explain",))):
            print(f"{timed(*audit, *more, '--json', report, cwd=options.folder, exits=(0, 1))}  {stage}")
        facts = json.loads(report.read_text())
    survivors = [each for each in facts["mutants"] if each["verdict"] == "survived"]
    answers = Counter(each["explanation"]["answer"] for each in survivors)
    print(f"{len(survivors)} survivors in {len(facts['findings'])} findings: {dict(answers)}")
    differing = [each for each in survivors if each["differs"]]
    lacking = Counter(
        each["explanation"]["obstacle"] for each in differing if not (each["test"] or each["explanation"]["assertion"])
    )
    print(f"{len(differing) - lacking.total()} of the {len(differing)} that differ have a test or an assert")
    for why, count in lacking.most_common():
        print(f"{count:5} have none: {why}")
    for kind, offered, holds in (
        ("tests", [each for each in differing if each["test"]], offered_test_holds),
        ("asserts", [each for each in differing if each["explanation"]["assertion"]], offered_assert_holds),
    ):
        with ThreadPoolExecutor(available_cores()) as threads:
            holding = list(threads.map(partial(holds, options.folder, python=options.python), offered))
        failing = [each["id"] for each, is_held in zip(offered, holding, strict=True) if not is_held]
        print(f"{sum(holding)} of {len(offered)} {kind} hold under plain pytest", *failing)


if __name__ == "__main__":
    main()
