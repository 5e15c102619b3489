"""One mutant tried on its tests, in as many processes as it takes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from harness.audit.runner import Result, Runner, Tests, Trial
from harness.mutants.mutant import Mutant
from harness.results.record import Failure, Record
from harness.results.verdict import DETECTED, Verdict, gravest

# A sleeper costs a wall-clock limit in every test, and after this many there is little left to learn.
MOST_STALLS = 2
# Likewise for a mutant that costs a new process in every one of hundreds of tests.
MOST_LOSSES = 25


class Job(NamedTuple):
    """`preparing` tests do not reach the mutant. They are among `tests` for the state that they leave."""

    mutant: Mutant
    tests: Tests
    preparing: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Attempt:
    """`shows_alone` is false if what catches the mutant does so only after the tests before it."""

    job: Job
    trials: tuple[Trial, ...]
    shows_alone: bool = True

    @classmethod
    def of(cls, job: Job, runner: Runner, *, first_kill: bool, is_faithful: bool) -> "Attempt":
        """Unless it `is_faithful`, it takes shortcuts, and after a lost process the next goes on with the next test."""
        run = partial(runner.run, [job.mutant], first_kill=first_kill, shortcuts=not is_faithful)
        attempt = cls(job, (run(job.tests),))
        while not is_faithful and not first_kill and attempt._is_worth_resuming:
            trial = run(attempt.trials[-1].untried, detected_as=attempt._detected_as)
            attempt = replace(attempt, trials=(*attempt.trials, trial))
        return attempt

    @property
    def _is_worth_resuming(self) -> bool:
        stalls = sum(result.stalled for result in self.failures)
        is_cheap = stalls < MOST_STALLS and len(self.trials) < MOST_LOSSES
        return bool(self.trials[-1].untried) and self.verdict is not Verdict.BLOCKED and is_cheap

    @cached_property
    def failures(self) -> list[Result]:
        return [result for trial in self.trials for result in trial.failures]

    @cached_property
    def verdict(self) -> Verdict:
        return gravest(trial.verdict for trial in self.trials)

    @property
    def _detected_as(self) -> Verdict:
        """One hang makes further ones likely, whatever else happened."""
        return Verdict.HUNG if any(result.verdict is Verdict.HUNG for result in self.failures) else self.verdict

    @cached_property
    def evidence(self) -> list[Result]:
        """The results behind the verdict. Hangs after the first had less time, so they prove less."""
        verdict = self.verdict
        found = [result for result in self.failures if result.verdict is verdict]
        return found[:1] if verdict is Verdict.HUNG else found

    def tests_up_to_failure(self, trial: Trial) -> Tests:
        """What the original must pass for that trial's failures to be the mutant's doing."""
        if not trial.has_started:
            return ()
        if self.job.tests is None and trial is self.trials[0]:
            return None
        ran = [result.test for result in trial.results]
        last = trial.failures[-1].test
        return tuple(filter(None, ran[: ran.index(last) + 1]))

    def _needs(self) -> tuple[tuple[str, ...], ...]:
        trial = next(trial for trial in self.trials if self.evidence[0] in trial.results)
        catching = tuple(dict.fromkeys(filter(None, (result.test for result in self.evidence))))
        if not trial.has_started:
            return (trial.uncollected,) if trial.uncollected else ()
        if catching and self.shows_alone:
            return (catching,)
        ran = [result.test for result in trial.results]
        return tuple((test,) for test in ran[: ran.index(self.evidence[0].test) + 1] if test)

    def record(self, known: tuple[str, ...]) -> Record:
        """`known` are the tests that the original passes."""
        verdict, by_test = self.verdict, defaultdict(list)
        for result in self.failures:
            if result.test:
                by_test[result.test].append(result)
        ran = tuple(dict.fromkeys(result.test for trial in self.trials for result in trial.results if result.test))
        failures = {test: _failure(results) for test, results in by_test.items()}
        return Record(
            mutant_id=self.job.mutant.id,
            verdict=verdict,
            tried=sum(test in failures or test not in self.job.preparing for test in ran),
            shown_on=sum(failure.verdict is verdict for failure in failures.values()),
            failures=failures,
            ran=None if ran == known else ran,
            untried=self.trials[-1].untried,
            needs=self._needs() if verdict in DETECTED else (),
            detail=None if verdict in (Verdict.KILLED, Verdict.SURVIVED) else self.evidence[0].evidence,
            seconds=sum(trial.seconds for trial in self.trials),
        )


def _failure(results: Sequence[Result]) -> Failure:
    """A test has several results if a mutant gave it more cases."""
    verdict = gravest(result.verdict for result in results)
    showing = [result for result in results if result.verdict is verdict]
    return Failure(verdict, showing[0].evidence, len(showing), showing[0].examples)
