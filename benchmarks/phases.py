"""Where an audit's time goes. Run it in a project, with the options of `harness audit`."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any

from harness.cli import main as harness
from harness.project.clean_run.coverage import Candidate
from harness.project.running import tasks
from harness.project.running.judge import Passed
from harness.project.running.runner import Runner
from harness.results.record import Record, Verdict

MARK = "phase:"


def _phase_of(outcome: Record | Passed, candidate: Candidate, *_: object) -> str:
    if isinstance(outcome, Passed):
        return "survivors' own tests"
    if outcome.verdict is Verdict.HUNG:
        return "mutants that hang"
    if candidate.tests is None:
        return (
            f"mutants that run at import, and {'survive' if outcome.verdict is Verdict.SURVIVED else 'do not survive'}"
        )
    return "kills of swapped mutants"


class Timer:
    """Each pool process inherits it, and appends its times to one file. A call's time leaves out the inner ones'."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._inner = descriptor, [0.0]

    def time(self, owner: object, name: str, phase: Callable[..., str]) -> None:
        """`phase` gets the function's result and its arguments."""
        method = getattr(owner, name)

        def timed(*arguments: Any) -> Any:
            began = time.monotonic()
            self._inner.append(0)
            try:
                result = method(*arguments)
            finally:
                seconds, inner = time.monotonic() - began, self._inner.pop()
                self._inner[-1] += seconds
            os.write(self._descriptor, f"{phase(result, *arguments)}\t{seconds - inner}\n".encode())
            return result

        setattr(owner, name, timed)


def main() -> None:
    jobs = int(sys.argv[sys.argv.index("--jobs") + 1]) if "--jobs" in sys.argv else 1
    with TemporaryFile("a+") as log:
        timer, began, pid = (
            Timer(os.open(f"/dev/fd/{log.fileno()}", os.O_WRONLY | os.O_APPEND)),
            time.monotonic(),
            os.getpid(),
        )
        timer.time(tasks, "judge", _phase_of)
        timer.time(Runner, "passes_whole_suite", lambda *_: "survivors' runs of the whole suite")
        timer.time(Runner, "row", lambda *_: "rows of the matrix, or tests without a kill")
        for name in ("control", "can_run_alone", "passes_together"):
            timer.time(Runner, name, lambda *_: "controls in new processes")
        sys.argv[1:] = ["audit", "--jobs", str(jobs), *sys.argv[1:]]
        try:
            harness()
        finally:
            if os.getpid() == pid:
                whole, shares = jobs * (time.monotonic() - began), Counter[str]()
                for phase, seconds in (line.split("\t") for line in log):
                    shares[phase] += round(1e6 * float(seconds) / whole)
                shares["clean runs, generation, and idle workers"] = 10**6 - shares.total()
                print(*(f"{MARK}{share / 1e6:5.0%} {phase}" for phase, share in sorted(shares.items())), sep="\n")


if __name__ == "__main__":
    main()
