"""What each shortcut is worth: an audit's time without it, over its time with all of them."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Timing, timed

from harness.project.shortcuts import Shortcut


def audit(folder: Path, options: list[str], without: str) -> tuple[Timing, list[str]]:
    with TemporaryDirectory() as scratch:
        words = ("-m", "harness", "audit", "--no-cache", "--json", report := Path(scratch, "audit.json"), *options)
        timing = timed(*words, cwd=folder, exits=(0, 1), variables={"HARNESS_WITHOUT": without})
        return timing, [mutant["verdict"] for mutant in json.loads(report.read_text())["mutants"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the audit.", allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--without", type=Shortcut, action="append", help="repeatable; by default each in turn")
    known, options = parser.parse_known_args()
    usual, verdicts = audit(known.folder, options, "")
    print(f"{'with all':22}{usual}  {len(verdicts)} mutants", flush=True)
    for shortcut in known.without or Shortcut:
        timing, others = audit(known.folder, options, shortcut)
        differing = sum(one != other for one, other in zip(verdicts, others, strict=True))
        print(f"{shortcut:22}{timing}  {differing} verdicts differ  {timing.wall / usual.wall:5.2f}", flush=True)


if __name__ == "__main__":
    main()
