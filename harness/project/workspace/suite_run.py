"""What happened in one pytest process, step by step."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.project.plugin import command
from harness.project.plugin.calls.messages import Watch
from harness.project.plugin.messages import Collected, Ended, Finished, Inputs, Migrated, Raised, RunTests, Step, Trace
from harness.project.workspace.processes import PytestProcess
from harness.runtime.budget import Budget
from harness.runtime.confinement.journal import Event, Journal
from harness.runtime.pool import remark
from harness.runtime.supervision import WorkerLost

COLLECTION, SESSION_END = "<collection>", "<end of session>"
"""The names of the steps that are not tests."""
_NOTHING = Step(0, 0, has_meddled=False, trace=Trace({}, unseen=True))
_SLOW_SECONDS = 3


def during(step: str) -> str:
    return {COLLECTION: "while the tests were collected", SESSION_END: "as the session ended"}.get(step, f"in {step}")


class StepRun(NamedTuple):
    name: str
    measured: Step
    wall: float
    events: tuple[Event, ...]
    failure: Raised | None = None
    skipped: bool = False
    lost: WorkerLost | None = None

    @property
    def refusals(self) -> list[Event]:
        return [event for event in self.events if event.is_refusal]

    @property
    def problem(self) -> str | None:
        if self.lost:
            return f"it {self.lost.detail}"
        return self.failure.summary if self.failure else None


@dataclass
class SuiteRun:
    """`planned` tests are those of the last order.

    `modules`, `migrated` and `inputs` are as in `Ended`. `recordings` is the folder in which it kept Hypothesis's
    examples, if it did. `errors` is the end of its standard error. Hypothesis found so many `constants` in the modules
    that were loaded.
    """

    collected: Collected | None = None
    planned: tuple[str, ...] = ()
    steps: list[StepRun] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    migrated: Migrated | None = None
    inputs: Inputs = field(default_factory=Inputs)
    peak_memory: int = 0
    written: int = 0
    recordings: str = ""
    errors: str = ""
    constants: int = 0

    @property
    def tests(self) -> list[StepRun]:
        return [step for step in self.steps if step.name not in (COLLECTION, SESSION_END)]

    @property
    def seconds(self) -> float:
        return sum(step.wall for step in self.steps)

    @property
    def is_command(self) -> bool:
        return self.planned == (command.TEST,)

    @property
    def problems(self) -> dict[str, str]:
        return {step.name: step.problem for step in self.steps if step.problem}

    def events(self) -> Iterator[tuple[str, Event]]:
        return ((step.name, event) for step in self.steps for event in step.events)


class Recorder:
    """Follows one process. `budget` gives that of a step, from its name and the run so far."""

    def __init__(self, process: PytestProcess, journal: Journal, budget: Callable[[str, SuiteRun], Budget]) -> None:
        self.run = SuiteRun()
        self.process, self._journal, self._budget = process, journal, budget
        self._current, self._began = COLLECTION, time.monotonic()
        self._is_remarked = False
        process.on_wait = self._remark_if_slow

    def _remark_if_slow(self, seconds: float) -> None:
        if seconds > _SLOW_SECONDS and not self._is_remarked:
            remark(self._current.strip("<>"))
            self._is_remarked = True

    def _receive(self) -> Any:
        if self.process.channel.has_unread:
            return self.process.received()
        try:
            return self.process.receive(self._budget(self._current, self.run))
        finally:
            if self._is_remarked:
                remark("")
            self._is_remarked = False

    def _add(self, measured: Step, failure: Raised | None, *, skipped: bool = False) -> StepRun:
        wall, self._began = time.monotonic() - self._began, time.monotonic()
        step = StepRun(self._current, measured, wall, self._journal.take(measured.journal), failure, skipped)
        self.run.steps.append(step)
        return step

    def lose(self, lost: WorkerLost) -> None:
        wall = time.monotonic() - self._began
        self.run.steps.append(StepRun(self._current, _NOTHING, wall, self._journal.take(), lost=lost))

    def ask(self, order: object) -> Any:
        self.process.send(order)
        return self._receive()

    def collect(self, order: object) -> Collected | None:
        answer = self.ask(order)
        if isinstance(answer, Ended):
            self._add(answer.step, answer.failure or Raised(f"exit status {answer.status} before any test", ""))
            return None
        assert isinstance(answer, Collected)
        self._add(answer.step, next(iter(answer.errors.values()), None))
        self.run.collected = answer
        return answer

    def run_tests(self, order: RunTests, is_fatal: Callable[[Event], bool] = lambda event: False) -> bool:
        """Return whether the process can take another order. It is not followed past an event that `is_fatal`."""
        return self._follow(order, order, is_fatal)

    def watch(self, order: Watch) -> tuple[Any, ...]:
        if not self._follow(order, order.order, lambda event: False) or isinstance(found := self._receive(), Ended):
            raise self.process.death()
        return tuple(found)

    def _follow(self, message: object, order: RunTests, is_fatal: Callable[[Event], bool]) -> bool:
        self._current = COLLECTION
        planned = self.ask(message)
        if isinstance(planned, Ended):
            self._end(planned)
            return False
        assert isinstance(planned, tuple)
        self.run.planned, self._began = planned, time.monotonic()
        waiting = iter(planned)
        while (test := next(waiting, None)) or order.is_last:
            self._current = test or SESSION_END
            answer: Finished | Ended = self._receive()
            if isinstance(answer, Ended):
                self._end(answer)
                return False
            step = self._add(answer.step, answer.failure, skipped=answer.skipped)
            if any(map(is_fatal, step.events)):
                return False
            if order.first_kill and step.failure:
                waiting = iter(())
        return True

    def _end(self, ended: Ended) -> None:
        self._current, run = SESSION_END, self.run
        status = self.process.wait_for_exit(self._budget(SESSION_END, run))
        run.modules, run.migrated, run.written = ended.modules, ended.migrated, self.process.written
        run.inputs = ended.inputs
        run.peak_memory = max(ended.peak_memory, self.process.peak_memory)
        failure = ended.failure or Raised(f"pytest's exit status {status}", "")
        is_news = status != 0 and not any(step.failure for step in run.steps)
        self._add(ended.step._replace(journal=self._journal.size()), failure if is_news else None)
