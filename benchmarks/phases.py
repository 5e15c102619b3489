"""Where an audit's time goes. Run it in a project, with the options of `harness audit`."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any

from harness.cli import main as harness
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.checkpoint import Checkpoints
from harness.project.running.process import Process
from harness.project.running.runner import Runner
from harness.project.running.trial import Purpose, Request, Trial
from harness.results.verdict import Verdict

MARK = "phase:"
_FORKS, _WHOLE_SUITE = "forks and checkpoints", "survivors' runs of the whole suite"


def _phase_of(trial: Trial, candidate: Candidate, request: Request) -> str:
    if any(each.verdict is Verdict.HUNG for each in trial.failures):
        return "trials that hang"
    if candidate.stage is not Stage.TEST:
        return "mutants that run at import"
    is_first = request.purpose in (Purpose.SEARCH, Purpose.CONTINUE)
    return "first trials of swapped mutants" if is_first else "their repeats and controls"


class Timer:
    """Each pool process inherits it, and appends its times to one file. A call's time leaves out the inner ones'."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._inner = descriptor, [0.0]

    def time(self, owner: type, name: str, phase: Callable[..., str]) -> None:
        """`phase` gets the method's result and its arguments."""
        method = getattr(owner, name)

        def timed(own: object, *arguments: Any) -> Any:
            began = time.monotonic()
            self._inner.append(0)
            try:
                result = method(own, *arguments)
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
        timer.time(Runner, "run", _phase_of)
        timer.time(Runner, "run_whole_suite", lambda *_: _WHOLE_SUITE)
        for owner, name in ((Checkpoints, "get"), (Process, "__init__"), (Process, "__exit__")):
            timer.time(owner, name, lambda *_: _FORKS)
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
