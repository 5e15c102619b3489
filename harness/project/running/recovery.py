"""Keeping verdicts true where mutants can spoil what is not put back: a server, or an allowed path.

No mutant may start on what another has spoiled. So there, mutants are judged one at a time, and the original runs the
whole suite after each that has been there. If that fails, it gets a new session. If it fails there too, `--reset` runs.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Protocol

from harness.errors import StoppedError
from harness.mutants.mutant import Mutant
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.judge import Running, judge
from harness.project.running.records import Rules
from harness.project.running.schedule import Passed
from harness.project.running.trial import Purpose, Request, Result, Trial
from harness.results.record import Record
from harness.wording import some


class Recovering(Running, Protocol):
    def run_original(self, stage: Stage) -> Trial:
        """Run the whole suite in a new session."""

    def end_process(self) -> None: ...

    def turn(self) -> AbstractContextManager[None]:
        """In this block no other worker uses what this one may spoil."""

    def reset(self) -> bool:
        """Run the user's command, and return whether there is one."""


class Recovery:
    """It stands between the judge and a runner, and does nothing unless the rules name something `spoilable`."""

    def __init__(self, runner: Recovering, rules: Rules) -> None:
        self._runner, self._rules = runner, rules
        # The ids of the mutants that have run, and how many had when the original last passed each test.
        self._history: list[str] = []
        self._passed_after: dict[str | None, int] = {}
        self._awaits_control = False

    def note(self, mutants: Sequence[Mutant], trial: Trial) -> None:
        """These mutants have had this trial or, if there are none, the original has."""
        if self._rules.spoilable:
            self._history += [mutant.id for mutant in mutants]
            self._awaits_control |= bool(mutants) and trial.may_spoil
            passed = () if mutants or trial.failures else trial.tests
            self._passed_after.update(dict.fromkeys(passed, len(self._history)))

    def note_sound(self) -> None:
        """The original has just passed the whole suite."""
        self._awaits_control = False

    def run(self, candidate: Candidate, request: Request) -> Trial:
        if not self._rules.spoilable or (request.purpose is Purpose.CONTROL and not self._awaits_control):
            return self._runner.run(candidate, request)
        if request.purpose is Purpose.CONTROL:
            return self._controlled(self._runner.run(candidate, request._replace(tests=None)))
        self.note([candidate.mutant], trial := self._runner.run(candidate, request))
        if candidate.stage is not Stage.START:
            return trial
        # A mutant that spoils ends up at this stage, where each of its runs must start from a sound server.
        self._restore()
        return replace(trial, is_alive=False)

    def distrust(self, test: str | None) -> None:
        self._runner.distrust(test)
        if self._rules.spoilable:
            self._restore()

    def _restore(self) -> None:
        """Return once the original has passed the whole suite under plain pytest."""
        # A session that fails may still clear up as it ends.
        failure = self._failure(Stage.START) and self._failure(Stage.START)
        if failure and not self._runner.reset():
            raise self._stopped(
                failure, "Repair that, and add --reset COMMAND so that the audit can repair it next time"
            )
        if failure and (failure := self._failure(Stage.START)):
            raise self._stopped(failure, "The --reset command did not repair that")

    def _controlled(self, control: Trial) -> Trial:
        self.note([], control)
        if not control.failures:
            self.note_sound()
        return control

    def _failure(self, stage: Stage) -> Result | None:
        return next(iter(self._controlled(self._runner.run_original(stage)).failures), None)

    def _stopped(self, failure: Result, advice: str) -> StoppedError:
        since = self._history[self._passed_after.get(failure.test, 0) :] or self._history
        suspects = list(dict.fromkeys(since))
        who = f"mutant {suspects[0]}" if len(suspects) == 1 else f"one of the mutants {some(suspects, 5)}"
        error = StoppedError(
            f"{who if suspects else 'a mutant'} has spoiled {some(self._rules.spoilable, 3)}: since it ran, the "
            f"unmutated code fails {failure.test or 'the suite'}, in a new session too ({failure.evidence}). {advice}"
        )
        error.suspects = suspects
        return error

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Mutants may run in this block. Afterwards the original must pass the suite, unless it just has."""
        with self._runner.turn() if self._rules.spoilable else nullcontext():
            yield
            if self._awaits_control and (failure := self._failure(Stage.IMPORT)):
                self.distrust(failure.test)
            self._runner.end_process()

    def judge(self, candidates: Sequence[Candidate]) -> Iterator[list[Record | Passed | Candidate]]:
        """Yield the outcomes of as many together as may share their controls."""
        for group in [[each] for each in candidates] if self._rules.spoilable else [candidates]:
            with self.turn():
                yield list(judge(group, self, self._rules))
