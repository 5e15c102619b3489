"""The process of a shared session: the original's way through the suite, and single tests run on mutants."""

import time
from collections.abc import Sequence

from harness.mutants.mutant import Mutant
from harness.project.clean_run.coverage import Candidate, Stage, Start
from harness.project.plugin.messages import Looks, RunTests
from harness.project.running.judge import Unsuited
from harness.project.running.process import Process
from harness.project.running.recovery import Recovery
from harness.project.running.results import results_of
from harness.project.running.runner import Runner
from harness.project.running.trial import Purpose, Trial


class SessionRunner:
    """The original has run `position` tests in its process. In a new one, it cannot get past `unreachable`."""

    def __init__(self, runner: Runner, recovery: Recovery) -> None:
        self._runner, self._recovery, self._plan = runner, recovery, runner.plan
        self._process: Process | None = None
        self._position, self._unreachable = 0, len(self._plan.suite)
        self._has_served = False

    def end(self) -> None:
        if self._process:
            # Its fixtures are torn down next, which the original had better do.
            self._process.swap([])
        self._runner.end_process()
        self._process, self._position = None, 0

    def _run(self, mutants: Sequence[Mutant], tests: Sequence[str]) -> Trial:
        """Hypothesis draws for itself here, since it must for a kill anyway."""
        assert self._process
        began, process = time.monotonic(), self._process
        seconds = self._plan.budgets.of_examples(tests, hung_before=False)
        process.swap(mutants)
        order = RunTests(tuple(tests), first_kill=True, is_last=False, looks=Looks(), keeps_fixtures=True)
        process.run_tests(order._replace(example_seconds=seconds))
        is_reusable = process.is_alive and not any(step.measured.is_spent for step in process.run.steps)
        results, taken = tuple(results_of(process.run.steps, self._plan)), time.monotonic() - began
        trial = Trial(
            Purpose.SEARCH if mutants else Purpose.CONTROL,
            results,
            process=process.number,
            is_reusable=is_reusable,
            seconds=taken,
            may_spoil=True,
        )
        self._recovery.note(mutants, trial)
        return trial

    def _advance_to(self, position: int) -> int | None:
        """Return the position of the test that the original fails, if there is one."""
        if not self._process:
            self._process = self._runner.new_process(Start(Stage.IMPORT))
            self._process.load([])
        while self._position < position:
            if self._run([], [self._plan.suite[self._position]]).failures or not self._process.is_alive:
                return self._position
            self._position += 1
        self._process.settle()
        return None if self._process.is_alive else position - 1

    def advance_past(self, test: str) -> None:
        while self._position <= (wanted := self._plan.positions[test]):
            if wanted >= self._unreachable:
                raise Unsuited
            if (failed := self._advance_to(wanted + 1)) is not None:
                self.end()
                if self._has_served:
                    self._recovery.distrust(self._plan.suite[failed])
                else:
                    self._unreachable = failed
                self._has_served = False

    def run_mutant(self, candidate: Candidate, test: str) -> Trial:
        assert self._process
        self._has_served = True
        return self._run([candidate.mutant], [test])

    def end_and_check(self) -> int | None:
        if not self._process:
            return None
        number, again = self._process.number, self._runner.rules.passing_again
        has_finished = self._advance_to(len(self._plan.suite)) is None
        is_sound = has_finished and not self._run([], again).failures and self._process.is_alive
        self.end()
        self._has_served = False
        if is_sound:
            self._recovery.note_sound()
        else:
            self._recovery.distrust(None)
        return number if is_sound else None

    def original_passes(self, test: str) -> bool:
        trial = self._run([], [test])
        return trial.is_reusable and not trial.failures
