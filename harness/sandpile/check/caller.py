"""Calls to a stabilizer, in a worker that is replaced whenever the stabilizer takes it down."""

import faulthandler
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from harness.errors import UsageError, describe
from harness.model.result import Rows
from harness.runtime.budget import MIB, Budget, CpuTimer, OverBudget, on_cpu_timer
from harness.runtime.restartable import Restartable
from harness.runtime.supervision import Cause, Worker, WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.check.answer import Answer, Crash, Ending
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.stabilizer import Stabilizer
from harness.sandpile.check.tracing import trace_in, trace_of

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
        return Crash(Ending.OUT_OF_TIME, "did not return", trace_of(error, with_error=False))
    ending = Ending.OUT_OF_MEMORY if isinstance(error, MemoryError) else Ending.RAISED
    built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return Crash(ending, f"raised {describe(error)}", trace_of(error), built_in)


def _crash_of_worker(lost: WorkerLost, dump: IO[bytes]) -> Crash:
    trace = trace_in(os.pread(dump.fileno(), 1 << 16, 0).decode(errors="replace"))
    if lost.is_hang:
        return Crash(Ending.OUT_OF_TIME, "did not return", trace)
    return Crash(Ending.OUT_OF_MEMORY if lost.cause is Cause.MEMORY else Ending.DIED, lost.detail, trace)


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
        start, contract, budget = channel.recv()
        channel.send(_within(budget, partial(call, start, contract)))


def _exchange(worker: Worker, budget: Budget, request: object = None) -> Answer | None:
    if request:
        worker.send(request)
    # The worker's own alarm comes first, because it can tell the line.
    answer: Answer | UsageError | None = worker.receive(replace(budget.as_backstop(), wall=budget.wall + 1))
    if isinstance(answer, UsageError):
        raise answer
    return answer


def _failed_import(stabilizer: Stabilizer, crash: Crash) -> UsageError:
    problem = "was still running after its time limit" if crash.ending is Ending.OUT_OF_TIME else crash.detail
    parts = [f"cannot import {stabilizer.name}: it {problem}", crash.trace]
    if crash.is_limit or crash.raised in (SystemExit, EOFError):
        parts.append(_GUARD)
    return UsageError("\n\n".join(filter(None, parts)))


@contextmanager
def _loaded(stabilizer: Stabilizer) -> Iterator[tuple[Worker, IO[bytes]]]:
    with TemporaryFile("a+b") as dump, forked(partial(_serve, stabilizer, dump)) as worker:
        try:
            crash = _exchange(worker, IMPORT_BUDGET)
        except WorkerLost as lost:
            crash = _crash_of_worker(lost, dump)
        if isinstance(crash, Crash):
            raise _failed_import(stabilizer, crash)
        yield worker, dump


class Caller(Restartable[tuple[Worker, IO[bytes]]]):
    """After `close`, the next call is the first of a fresh process."""

    def __init__(self, stabilizer: Stabilizer) -> None:
        super().__init__(partial(_loaded, stabilizer))
        self.stabilizer = stabilizer
        self._warm_up: float | None = None

    def call(self, start: Rows, contract: Contract, budget: Budget) -> tuple[Answer, float]:
        """The answer, and the seconds that it took. A process's first call may compile, so it counts as 0."""
        first = not self.is_running
        worker, dump = self.get()
        if first and self._warm_up:
            budget = replace(budget, cpu=budget.cpu + 3 * self._warm_up, wall=budget.wall + 3 * self._warm_up)
        dump.truncate(0)
        began = time.monotonic()
        try:
            answer = _exchange(worker, budget, (start, contract, budget))
        except WorkerLost as lost:
            answer = _crash_of_worker(lost, dump)
            self.close()
        seconds = time.monotonic() - began
        if self._warm_up is None:
            self._warm_up = 0 if isinstance(answer, Crash) else seconds
        assert answer is not None
        return answer, 0 if first else seconds
