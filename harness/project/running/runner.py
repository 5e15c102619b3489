"""The runner: a pool process's checkpoints, and the processes that it forks from them."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.clean_run.plan import Plan
from harness.project.running.checkpoint import Checkpoints
from harness.project.running.judge import OriginalFails
from harness.project.running.process import Process
from harness.project.running.records import Tests, Trial
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.servers import run_reset
from harness.results.digests import digest
from harness.runtime.budget import MOST_LOSSES
from harness.runtime.pool import in_parent

# A longer list hardly saves time, and takes long to pick out.
_MOST_SELECTED = 200


class Runner(ExitStack):
    """It gives the judge its processes, and remembers which tests the original passes without the others.

    It `may_have_spoiled` a server or an allowed path once a mutant's process has used one.
    """

    def __init__(self, plan: Plan, sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox, self.plan, self._may_select = sandbox, plan, sandbox.config.may_select
        self._checkpoints = self.enter_context(Checkpoints(sandbox, plan))
        self._turn = self.enter_context((sandbox.scratch / "servers").open("wb"))
        self._not_swappable: set[str] = set()
        self._runs_alone: dict[tuple[str, ...], bool] = {}
        self._constants_alone: dict[tuple[str, ...], int] = {}
        self._passes_together: dict[tuple[str, ...], bool] = {}
        self.may_have_spoiled = False

    def _stage_of(self, candidate: Candidate) -> Stage:
        if candidate.stage < Stage.COLLECTED:
            return candidate.stage
        is_refused = candidate.mutant.id in self._not_swappable or not self._checkpoints.can_collect
        return Stage.IMPORT if is_refused else Stage.COLLECTED

    def _fork(self, candidate: Candidate, tests: Tests, *, is_mutated: bool) -> Process:
        """Fork the candidate's checkpoint. If that has yet to collect, it collects as few tests as we may."""
        checkpoint = self._checkpoints.get(self._stage_of(candidate), candidate.mutant.source.path)
        only = tests if tests and self._may_select and len(tests) <= _MOST_SELECTED else ()
        return Process(self._sandbox, self.plan, checkpoint, candidates=[candidate] if is_mutated else [], only=only)

    @contextmanager
    def _noting_use(self) -> Iterator[None]:
        yield
        if self.plan.spoilable:
            self.may_have_spoiled |= any(event.is_lasting for event in self._sandbox.journal.everything())
            # A driver in C connects unseen where there is no monitor.
            self.may_have_spoiled |= not self._sandbox.protection.monitor

    @contextmanager
    def process(self, candidate: Candidate, tests: Tests) -> Iterator[Process]:
        """The mutant is swapped in if it can be, and otherwise imported."""
        if self._stage_of(candidate) is Stage.COLLECTED:
            with self._noting_use(), self._fork(candidate, tests, is_mutated=True) as process:
                if process.swap_in():
                    yield process
                    return
            self._not_swappable.add(candidate.mutant.id)
        with self._noting_use(), self._fork(candidate, tests, is_mutated=True) as process:
            yield process

    def _run_original(self, candidate: Candidate, tests: Tests) -> Trial:
        with self._fork(candidate, tests, is_mutated=False) as process:
            return process.run(tests, ends_session=tests is None)

    def _run_alone(self, candidate: Candidate, tests: tuple[str, ...]) -> Trial:
        """Run these on the original to the end of the session, and note whether they can run alone."""
        with self._fork(candidate, tests, is_mutated=False) as process:
            trial = process.run(tests, ends_session=True)
        have_all_run = set(tests) - self.plan.skipped <= set(trial.tests)
        self._constants_alone[tests] = process.last_run.constants
        self._runs_alone[tests] = have_all_run and not trial.failure
        # For a property each worker must count the constants itself.
        if self._runs_alone[tests] and not any(map(self.plan.is_property, tests)):
            self._mark_of(tests).touch()
        return trial

    def control(self, candidate: Candidate, tests: Tests) -> Trial:
        """Raises OriginalFails for a test that passes only sometimes."""
        collects_least = self._stage_of(candidate) < Stage.COLLECTED or not self._may_select
        if tests and collects_least and not self._is_known_alone(tests):
            # One run then answers `can_run_alone` too.
            return self._run_alone(candidate, tests)
        trial = self._run_original(candidate, tests)
        if trial.failure and tests and self._runs_alone.get(tests):
            # The forks of one checkpoint all start alike, so if only some of them fail, that is chance.
            if not self._run_original(candidate, tests).failure:
                raise OriginalFails(trial.failure)
            # Something that was made as the checkpoints started, such as a token, may have expired.
            self.forget()
        return trial

    def _mark_of(self, tests: tuple[str, ...]) -> Path:
        """This file tells the other workers that these tests can run alone."""
        return self._sandbox.scratch / f"alone-{digest(tests)}"

    def _is_known_alone(self, tests: tuple[str, ...]) -> bool:
        if tests not in self._runs_alone and self._mark_of(tests).exists():
            self._runs_alone[tests] = True
        return tests in self._runs_alone

    def can_run_alone(self, candidate: Candidate, tests: tuple[str, ...]) -> bool:
        if not self._is_known_alone(tests):
            self._run_alone(candidate.at_import() if self._may_select else candidate, tests)
        return self._runs_alone[tests]

    def draws_as_alone(self, candidate: Candidate, test: str) -> bool:
        if not (self.plan.is_property(test) and self._may_select):
            return True
        return self.can_run_alone(candidate, (test,)) and self._constants_alone[test,] == self.plan.constants

    def forget(self) -> None:
        self._checkpoints.drop()
        self._runs_alone.clear()
        self._passes_together.clear()

    def run_plainly(self, tests: Tests) -> Trial:
        """Run these on the original, in a new pytest that has collected the whole suite."""
        with Process(self._sandbox, self.plan, self._checkpoints.get(Stage.START)) as process:
            return process.run(tests, ends_session=True)

    def passes_together(self, candidate: Candidate, tests: tuple[str, ...]) -> bool:
        """Return whether the original passes these without the tests between them."""
        if tests not in self._passes_together:
            with self._fork(candidate, tests, is_mutated=False) as process:
                self._passes_together[tests] = not process.search(tests).failure
        return self._passes_together[tests]

    def row(self, candidate: Candidate, tests: Tests) -> list[Trial]:
        """Run these to their end, in a new process whenever one is lost."""
        trials: list[Trial] = []
        while not trials or (tests and len(trials) < MOST_LOSSES):
            with self.process(candidate, tests) as process:
                trials.append(process.run_on(tests))
            tests = trials[-1].untried
        return trials

    def passes_whole_suite(self, survivors: Sequence[Candidate]) -> bool:
        """Return whether they pass it together after a fresh import. Several must also leave the same tests to run."""
        checkpoint = self._checkpoints.get(survivors[0].at_import().stage)
        with self._noting_use(), Process(self._sandbox, self.plan, checkpoint, candidates=survivors) as process:
            has_passed = not process.run_whole_suite().failure
            return has_passed and (len(survivors) == 1 or self.plan.is_as_usual(process.last_run))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """In this block no other worker uses what this one may spoil. Those with ids only keep out of a reset's way."""
        fcntl.flock(self._turn, fcntl.LOCK_EX if self.plan.is_serial else fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    def reset(self) -> bool:
        """Run the user's command, if there is one. The rest of this turn is taken alone, since it may wipe anything."""
        if command := self._sandbox.config.settings.reset:
            fcntl.flock(self._turn, fcntl.LOCK_EX)
            in_parent(partial(run_reset, command))
        return bool(command)
