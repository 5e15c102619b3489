"""What `explain` and `run` take for single survivors, beside plain pytest. Run it in the folder of a project."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from plain_pytest import pytest_in
from timing import timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="+")
    parser.add_argument("--test", required=True, help="one test's id, to time the start of `run`")
    parser.add_argument("--python", default=sys.executable, help="the one that runs the tests")
    options, here = parser.parse_args(), Path.cwd()
    suite, test = (
        min(pytest_in(here, words, seconds=3600, python=options.python).seconds for _ in range(2))
        for words in ([], [options.test])
    )
    print(f"plain pytest takes {suite:.1f} s for the suite, and {test:.1f} s for the test")
    with TemporaryDirectory() as cache:

        def harness(command: str, *words: str) -> object:
            shared = "--cache", cache, "--python", options.python
            return timed("-m", "harness", command, *shared, *words, cwd=here, exits=(0, 1))

        harness("audit", "--only", ",".join(options.ids))
        print(f"{harness('run', options.ids[0], '--', options.test)}  run")
        for id in options.ids:
            print(f"{harness('explain', id)}  explain {id}")


if __name__ == "__main__":
    main()
