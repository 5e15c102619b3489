"""Calls to a stabilizer, in a worker that is replaced whenever the stabilizer takes it down."""

import faulthandler
import os
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from harness.audit.verdict import Verdict
from harness.check.answer import Answer, Crash
from harness.check.stabilizer import Stabilizer
from harness.check.terms import Terms
from harness.check.tracing import trace_in, trace_of
from harness.errors import UsageError, describe
from harness.model.result import Rows
from harness.runtime.budget import MIB, Budget, CpuTimer, OverBudget, on_cpu_timer
from harness.runtime.supervision import Worker, WorkerLost
from harness.runtime.worker import Channel, forked

# More than a mutant gets, because a compiler or a virtual machine may come with the stabilizer.
MEMORY = 2048 * MIB
IMPORT_BUDGET = Budget(cpu=12, wall=30, memory=MEMORY)
_GUARD = (
    "If that line runs a simulation or asks for input, put it under\n\n"
    '    if __name__ == "__main__":\n\n'
    "so that it runs only when the file is run as a script."
)


def _crash(error: BaseException) -> Crash:
    if isinstance(error, OverBudget):
        return Crash(Verdict.HUNG, "did not return", trace_of(error, with_error=False))
    return Crash(Verdict.CRASHED, f"raised {describe(error)}", trace_of(error))


def _within(budget: Budget, job: Callable[[], object]) -> object:
    try:
        signal.setitimer(signal.ITIMER_REAL, budget.wall)
        try:
            with CpuTimer(budget.cpu):
                return job()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except UsageError as error:
        return error
    except BaseException as error:
        return _crash(error)


def _serve(stabilizer: Stabilizer, dump: IO[bytes], channel: Channel) -> None:
    signal.signal(signal.SIGALRM, on_cpu_timer)
    # Code that segfaults, or is stuck in a compiled loop, raises nothing. This still tells where it was.
    faulthandler.enable(dump, all_threads=False)
    faulthandler.register(signal.SIGPROF, dump, all_threads=False, chain=True)
    call = _within(IMPORT_BUDGET, stabilizer.load)
    channel.send(None if callable(call) else call)
    while callable(call):
        start, terms, budget = channel.recv()
        channel.send(_within(budget, partial(call, start, terms)))


class Caller(ExitStack):
    def __init__(self, stabilizer: Stabilizer) -> None:
        super().__init__()
        self.stabilizer = stabilizer
        self._running: tuple[Worker, IO[bytes]] | None = None
        self._warm_up: float | None = None

    def dismiss(self) -> None:
        """Make the next call the first of a fresh process."""
        self._running = None
        self.close()

    def call(self, start: Rows, terms: Terms, budget: Budget) -> tuple[Answer, float]:
        """The answer, and the seconds that it took. A process's first call may compile, so it counts as 0."""
        first = self._running is None
        worker, dump = self._running or self._start()
        if first and self._warm_up:
            budget = replace(budget, cpu=budget.cpu + 3 * self._warm_up, wall=budget.wall + 3 * self._warm_up)
        began = time.monotonic()
        answer = self._exchange(worker, dump, budget, (start, terms, budget))
        seconds = time.monotonic() - began
        if self._warm_up is None:
            self._warm_up = 0 if isinstance(answer, Crash) else seconds
        assert answer is not None
        return answer, 0 if first else seconds

    def _start(self) -> tuple[Worker, IO[bytes]]:
        dump = self.enter_context(TemporaryFile("a+b"))  # noqa: SIM115
        worker = self.enter_context(forked(partial(_serve, self.stabilizer, dump)))
        if isinstance(crash := self._exchange(worker, dump, IMPORT_BUDGET), Crash):
            hung = crash.verdict is Verdict.HUNG
            problem = "it was still running after its time limit" if hung else f"it {crash.detail}"
            scripted = crash.is_limit or crash.detail.startswith(("raised SystemExit", "raised EOFError"))
            parts = [f"cannot import {self.stabilizer.name}: {problem}", crash.trace, _GUARD * scripted]
            raise UsageError("\n\n".join(filter(None, parts)))
        self._running = worker, dump
        return self._running

    def _exchange(self, worker: Worker, dump: IO[bytes], budget: Budget, request: object = None) -> Answer | None:
        try:
            if request:
                dump.truncate(0)
                worker.send(request)
            # The worker's own alarm comes first, because it can tell the line.
            answer: Answer | UsageError | None = worker.receive(replace(budget.as_backstop(), wall=budget.wall + 1))
        except WorkerLost as lost:
            trace = trace_in(os.pread(dump.fileno(), 1 << 16, 0).decode(errors="replace"))
            self.dismiss()
            if lost.is_hang:
                return Crash(Verdict.HUNG, "did not return", trace)
            return Crash(Verdict.CRASHED, lost.detail, trace)
        if isinstance(answer, UsageError):
            raise answer
        return answer
