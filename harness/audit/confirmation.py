"""Verdicts that can be believed: a kill is the mutant's doing, and a survivor has met the whole suite."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from harness.audit.attempt import Attempt, Job
from harness.audit.runner import Result, Runner, Tests, Trial, Unsuited
from harness.errors import BaselineError, HarnessError, IncompleteError, UsageError
from harness.mutants.mutant import Mutant
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict

_CONTROL_REPEATS = 2
_DOUBTING_REPEATS = 2


def _failed_control(mutant: Mutant, failure: Result) -> HarnessError:
    name = failure.test or "the suite"
    if failure.verdict is Verdict.BLOCKED:
        option = "--allow-write PATH" if "write" in failure.evidence.split() else "--allow-connect ADDRESS"
        return UsageError(f"in {name} the unmutated code {failure.evidence}; if it must, add {option}")
    if failure.verdict is Verdict.KILLED:
        return BaselineError(
            f"{name} is flaky, so no verdict can be trusted. It passed on the unmutated code, and failed on it after "
            f"mutant {mutant.id}: {failure.evidence}\n"
            f"If it uses a server or a path under --allow-write, which are not put back, a mutant may have spoilt that."
        )
    return IncompleteError(
        f"after mutant {mutant.id} the unmutated code {failure.evidence} too, in {name}, so that proves nothing; "
        f"run again on a quieter machine"
    )


def _starts_with(tests: Tests, start: Tests) -> bool:
    if tests is None or start is None:
        return tests is start or start == ()
    return tests[: len(start)] == start


class Judge:
    """`is_faithful` says that the runner does as plain pytest does, so that no better one is left to ask."""

    def __init__(self, runner: Runner, tests: tuple[str, ...], *, first_kill: bool, is_faithful: bool) -> None:
        self.runner, self._tests = runner, tests
        self._first_kill, self._is_faithful = first_kill, is_faithful
        # Once a failure has not come again, one that comes twice may be chance too.
        self._has_met_chance = False
        self._passes_alone = cache(lambda test: not self._original((test,)).failures)

    def judge(self, jobs: Sequence[Job]) -> list[Record]:
        """The records, but for those that are left to a more faithful runner."""
        records, doubtful = self._judge(jobs)
        for job, _ in doubtful:
            self.runner.restart()
            confirmed, failed_again = self._judge([job])
            records += confirmed
            if failed_again and self._is_faithful:
                raise _failed_control(job.mutant, failed_again[0][1])
        return records

    def close(self) -> None:
        self.runner.restart()

    def confirm_survivors(self, mutants: Sequence[Mutant]) -> list[Record]:
        """They meet the whole suite together. If that shows anything, they are halved until it is known whose it is."""
        trial = self.runner.run(mutants, None, first_kill=True, shortcuts=True)
        if not trial.failures and trial.is_as_usual:
            return [Attempt(Job(mutant, None), (trial,)).record(self._tests) for mutant in mutants]
        if len(mutants) == 1:
            return self.judge([Job(mutants[0], None)])
        half = len(mutants) // 2
        return self.confirm_survivors(mutants[:half]) + self.confirm_survivors(mutants[half:])

    def _judge(self, jobs: Sequence[Job]) -> tuple[list[Record], list[tuple[Job, Result]]]:
        """The records, and the jobs whose control failed. Controls come last, and each serves all that it can."""
        attempts = list(self._attempts(jobs))
        repeated = list(zip(attempts, self._repeated_all(attempts), strict=True))
        self._has_met_chance |= any(not again and self._is_chance(attempt) for attempt, again in repeated)
        for _ in range(_DOUBTING_REPEATS if self._has_met_chance else 0):
            repeated = [(attempt, again and self._repeated(again)) for attempt, again in repeated]
        wanted = [[each.tests_up_to_failure(trial) for trial in each.trials if trial.failures] for each in attempts]
        controls: dict[Tests, Result | None] = {}
        pending = [(attempt.job.mutant, tests) for attempt, own in zip(attempts, wanted, strict=True) for tests in own]
        for mutant, tests in sorted(pending, key=lambda pair: (pair[1] is not None, -len(pair[1] or ()))):
            if tests not in controls:
                is_served = any(not failure and _starts_with(done, tests) for done, failure in controls.items())
                controls[tests] = None if is_served else self._control(mutant, tests)
        records, doubtful = [], []
        for (attempt, again), own in zip(repeated, wanted, strict=True):
            if failure := next(filter(None, (controls[tests] for tests in own)), None):
                doubtful.append((attempt.job, failure))
            else:
                records.append(again.record(self._tests) if again else _not_repeated(attempt, self._tests))
        return records, doubtful

    def _is_chance(self, attempt: Attempt) -> bool:
        """Why it was not repeated."""
        return True

    def _attempts(self, jobs: Sequence[Job]) -> Iterator[Attempt]:
        for job in jobs:
            try:
                yield self._attempt(job)
            except Unsuited:
                continue

    def _attempt(self, job: Job) -> Attempt:
        return Attempt.of(job, self.runner, first_kill=self._first_kill, is_faithful=self._is_faithful)

    def _original(self, tests: Tests, *, shortcuts: bool = False) -> Trial:
        return self.runner.run((), tests, first_kill=True, shortcuts=shortcuts)

    def _control(self, mutant: Mutant, tests: Tests) -> Result | None:
        failure = next(iter(self._original(tests, shortcuts=not self._is_faithful).failures), None)
        if failure and failure.verdict is Verdict.KILLED:
            # A test that fails only with shortcuts is not flaky.
            again = [self._original(tests).failures for _ in range(_CONTROL_REPEATS)]
            if not all(again) and (self._is_faithful or any(again) or not self._fails_with_shortcuts(tests)):
                raise _failed_control(mutant, failure)
        if failure and failure.test:
            self.runner.spare(failure.test)
        return failure

    def _fails_with_shortcuts(self, tests: Tests) -> bool:
        return all(self._original(tests, shortcuts=True).failures for _ in range(_CONTROL_REPEATS))

    def _repeated_all(self, attempts: Sequence[Attempt]) -> list[Attempt | None]:
        return list(map(self._repeated, attempts))

    def _repeated(self, attempt: Attempt) -> Attempt | None:
        """None if what detected the mutant does not do so again."""
        if attempt.verdict not in DETECTED:
            return attempt
        # The last test to catch it has met the most of what others left behind. Alone, it meets none.
        last, mutants = attempt.evidence[-1], [attempt.job.mutant]
        trial = next(trial for trial in attempt.trials if last in trial.results)
        tests = attempt.tests_up_to_failure(trial)
        detected_as = Verdict.HUNG if attempt.verdict is Verdict.HUNG else None
        if last.test and tests != (last.test,) and attempt.shows_alone:
            alone = self.runner.run(mutants, (last.test,), first_kill=True, detected_as=detected_as)
            if alone.verdict is attempt.verdict and alone.has_started and self._passes_alone(last.test):
                return attempt
        again = self.runner.run(mutants, tests, first_kill=self._first_kill, detected_as=detected_as)
        caught_twice = {result.test for result in again.failures} & {result.test for result in attempt.evidence}
        if not caught_twice or again.verdict is Verdict.BLOCKED:
            return None
        return replace(attempt, shows_alone=tests == (last.test,))


def _not_repeated(attempt: Attempt, tests: tuple[str, ...]) -> Record:
    detail = f"failed once in {attempt.evidence[0].test or 'the session'}, but not when that was repeated"
    return replace(attempt.record(tests), verdict=Verdict.SURVIVED, shown_on=0, failures={}, needs=(), detail=detail)
