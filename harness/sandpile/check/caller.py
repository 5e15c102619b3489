"""Calls to a stabilizer, in a worker that is replaced whenever the stabilizer takes it down."""

import faulthandler
import math
import os
import re
import signal
import sysconfig
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from tempfile import TemporaryFile
from traceback import FrameSummary, StackSummary, extract_tb, format_exception_only
from typing import IO, NamedTuple, Protocol

import harness
from harness.errors import UsageError, describe
from harness.model.result import Rows
from harness.runtime.budget import MIB, Budget, CpuTimer, OverBudget
from harness.runtime.restartable import Restartable
from harness.runtime.supervision import Cause, Worker, WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.check.contract import Answer, Contract, Crash, Ending

Call = Callable[[Rows, Contract], Answer]
_OURS = (f"{Path(harness.__file__).parent}{os.sep}", "<frozen ")
_LIBRARIES = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib"))
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_MOST_FRAMES = 8
# More than a mutant gets, because a compiler or a virtual machine may come with the stabilizer.
MEMORY = 2048 * MIB
IMPORT_BUDGET = Budget(cpu=12, wall=60, memory=MEMORY)
_NO_RETURN = "did not return"
_DEADLOCK_SECONDS = 3
_GUARD = (
    "If that line runs a simulation or asks for input, put it under\n\n"
    '    if __name__ == "__main__":\n\n'
    "so that it runs only when the file is run as a script."
)


class Stabilizer(Protocol):
    """What a check needs from the stabilizer that it checks."""

    @property
    def name(self) -> str:
        """How reports name it."""

    @property
    def arguments(self) -> list[str] | None:
        """The words that name it to the `check` command, if any do."""

    @property
    def callee(self) -> str | None:
        """What Python code calls it by. A program has no such name."""

    def load(self) -> Call:
        """In a worker: make it ready to call. Raises UsageError if it is not there."""

    def test(self, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract) -> str:
        """A pytest test that these fields come out right. `start` and `right` count heights as the user does."""


def _users(frames: Iterable[FrameSummary]) -> list[FrameSummary]:
    """Return the frames of the user's own code, and none of ours."""
    foreign = [frame for frame in frames if not frame.filename.startswith(_OURS)]
    # The stabilizer may itself be an installed library.
    return [frame for frame in foreign if not frame.filename.startswith(_LIBRARIES)] or foreign


def _formatted(frames: list[FrameSummary]) -> str:
    entries = StackSummary.from_list(frames).format()
    if (spare := len(entries) - _MOST_FRAMES) > 1:
        entries[3 : 3 + spare] = ["  [more calls]\n"]
    return "".join(entries)


def _trace_of(error: BaseException, *, with_error: bool = True) -> str:
    ending = "".join(format_exception_only(error))[:2_000] if with_error else ""
    return (_formatted(_users(extract_tb(error.__traceback__))) + ending).rstrip()


def _trace_in(dump: str) -> str:
    """The first stack that faulthandler wrote, which runs from the innermost call outward."""
    frames = []
    for path, line, name in _DUMPED_FRAME.findall(dump):
        if path.startswith(_OURS[0]):
            break
        frames.append(FrameSummary(path, int(line), name))
    return _formatted(_users(reversed(frames))).rstrip()


class Timing(NamedTuple):
    """In seconds. `cpu` includes the programs that were run."""

    cpu: float
    wall: float

    def less(self, other: "Timing") -> "Timing":
        return Timing(self.cpu - other.cpu, self.wall - other.wall)


class _Stalled(OverBudget):
    pass


def _on_alarm(number: int, frame: object) -> None:
    raise _Stalled


def _cpu_so_far() -> float:
    return sum(each.ru_utime + each.ru_stime for each in map(getrusage, (RUSAGE_SELF, RUSAGE_CHILDREN)))


def _waited_for_a_core() -> float:
    """So far, where the system tells. That time is the machine's, not the stabilizer's."""
    with suppress(OSError, ValueError, IndexError):
        return int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9
    return 0


def _crash(error: BaseException) -> Crash:
    if isinstance(error, OverBudget):
        ending = Ending.STALLED if isinstance(error, _Stalled) else Ending.OUT_OF_TIME
        return Crash(ending, _NO_RETURN, _trace_of(error, with_error=False))
    ending = Ending.OUT_OF_MEMORY if isinstance(error, MemoryError) else Ending.RAISED
    built_in = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return Crash(ending, f"raised {describe(error)}", _trace_of(error), built_in)


def _crash_of_worker(lost: WorkerLost, dump: IO[bytes]) -> Crash:
    trace = _trace_in(os.pread(dump.fileno(), 1 << 16, 0).decode(errors="replace"))
    if lost.is_hang:
        return Crash(Ending.OUT_OF_TIME if lost.cause is Cause.CPU else Ending.STALLED, _NO_RETURN, trace)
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
    signal.signal(signal.SIGALRM, _on_alarm)
    # Code that segfaults, or is stuck in a compiled loop, raises nothing. This still tells where it was.
    faulthandler.enable(dump, all_threads=False)
    faulthandler.register(signal.SIGPROF, dump, all_threads=False, chain=True)
    call = _within(IMPORT_BUDGET, stabilizer.load)
    channel.send((None if callable(call) else call, 0, 0))
    while callable(call):
        start, contract, budget = channel.recv()
        cpu, waited = _cpu_so_far(), _waited_for_a_core()
        answer = _within(budget, partial(call, start, contract))
        channel.send((answer, _cpu_so_far() - cpu, _waited_for_a_core() - waited))


def _exchange(worker: Worker, budget: Budget, request: object = None) -> tuple[Answer | None, float, float]:
    """With the CPU time that it took, and how long it waited for a core."""
    if request:
        worker.send(request)
    # The worker's own alarm comes first, because it can tell the line.
    answer, cpu, waited = worker.receive(replace(budget.as_backstop(), wall=budget.wall + 1))
    if isinstance(answer, UsageError):
        raise answer
    return answer, cpu, waited


def _failed_import(stabilizer: Stabilizer, crash: Crash) -> UsageError:
    problem = "was still running after its time limit" if crash.detail == _NO_RETURN else crash.detail
    parts = [f"cannot import {stabilizer.name}: it {problem}", crash.trace]
    if crash.is_limit or crash.raised in (SystemExit, EOFError):
        parts.append(_GUARD)
    return UsageError("\n\n".join(filter(None, parts)))


@contextmanager
def _loaded(stabilizer: Stabilizer) -> Iterator[tuple[Worker, IO[bytes]]]:
    with TemporaryFile("a+b") as dump, forked(partial(_serve, stabilizer, dump)) as worker:
        try:
            crash = _exchange(worker, IMPORT_BUDGET)[0]
        except WorkerLost as lost:
            crash = _crash_of_worker(lost, dump)
        if isinstance(crash, Crash):
            raise _failed_import(stabilizer, crash)
        yield worker, dump


class Caller(Restartable[tuple[Worker, IO[bytes]]]):
    """After `close`, the next call is the first of a fresh process. `spent` is for all calls and imports so far.
    `warm_up` is what the very first call took. `slowest` and `peak_memory` are of the calls that gave an answer.

    Only if it `expects_deadlock` does it give up soon on a call that waits, which might else be for another machine.
    """

    def __init__(self, stabilizer: Stabilizer, *, expects_deadlock: bool = False) -> None:
        super().__init__(partial(_loaded, stabilizer))
        self.stabilizer = stabilizer
        self.spent = self.slowest = Timing(0, 0)
        self.peak_memory = 0
        self._idle = _DEADLOCK_SECONDS if expects_deadlock else math.inf
        self.warm_up: Timing | None = None

    def call(self, start: Rows, contract: Contract, budget: Budget) -> tuple[Answer, Timing | None]:
        """The answer, and what it took. That is None for a process's first call, which may compile."""
        is_first, before = not self.is_running, time.monotonic()
        worker, dump = self.get()
        if is_first and (warm_up := self.warm_up):
            budget = replace(budget, cpu=budget.cpu + 3 * warm_up.cpu, wall=budget.wall + 3 * warm_up.wall)
        dump.truncate(0)
        began = time.monotonic()
        try:
            answer, cpu, waited = _exchange(worker, replace(budget, idle=self._idle), (start, contract, budget))
        except WorkerLost as lost:
            answer, cpu, waited = _crash_of_worker(lost, dump), budget.cpu if lost.cause is Cause.CPU else 0, 0
            self.close()
        timing = Timing(cpu, time.monotonic() - began - waited)
        self.spent = Timing(self.spent.cpu + cpu, self.spent.wall + time.monotonic() - before - waited)
        if not isinstance(answer, Crash):
            self.slowest = Timing(*map(max, self.slowest, timing))
            self.peak_memory = max(self.peak_memory, worker.peak_memory)
        if self.warm_up is None:
            self.warm_up = Timing(0, 0) if isinstance(answer, Crash) and answer.is_limit else timing
        assert answer is not None
        return answer, None if is_first else timing
