"""One mutant tried on its tests, in as many processes as it takes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from harness.audit.outcome import Kill, MutantOutcome
from harness.audit.runner import Haste, Result, Runner, Tests, Trial
from harness.audit.verdict import Verdict, gravest
from harness.mutants.mutant import Mutant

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
    def of(cls, job: Job, runner: Runner, *, first_kill: bool, resumes: bool) -> "Attempt":
        """If it `resumes`, a lost process ends one test only, and the next process goes on from the following one."""
        attempt = cls(job, (runner.run([job.mutant], job.tests, first_kill=first_kill),))
        while resumes and not first_kill and attempt._is_worth_resuming:
            trial = runner.run([job.mutant], attempt.trials[-1].untried, first_kill=False, haste=attempt.haste)
            attempt = replace(attempt, trials=(*attempt.trials, trial))
        return attempt

    @property
    def _is_worth_resuming(self) -> bool:
        stalls = sum(result.stalled for result in self.failures)
        is_cheap = stalls < MOST_STALLS and len(self.trials) < MOST_LOSSES
        return bool(self.trials[-1].untried) and self.verdict is not Verdict.BLOCKED and is_cheap

    @property
    def failures(self) -> list[Result]:
        return [result for trial in self.trials for result in trial.failures]

    @property
    def verdict(self) -> Verdict:
        return gravest(trial.verdict for trial in self.trials)

    @property
    def haste(self) -> Haste:
        verdicts = {result.verdict for result in self.failures}
        if Verdict.HUNG in verdicts:
            return Haste.HUNG_BEFORE
        return Haste.KILLED_BEFORE if Verdict.KILLED in verdicts else Haste.NONE

    @property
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

    def outcome(self) -> MutantOutcome:
        verdict, failures = self.verdict, self.failures
        killing = self.evidence if verdict is Verdict.KILLED else []
        counts = Counter(result.test for result in killing)
        kills = {result.test: Kill(counts[result.test], result.evidence) for result in reversed(killing) if result.test}
        others = [result.test for result in failures if result.test and result.test not in kills]
        tried = {result.test for trial in self.trials for result in trial.results if result.test}
        shown = {result.test for result in failures if result.verdict is verdict and result.test}
        return MutantOutcome(
            self.job.mutant,
            verdict,
            kills=dict(reversed(kills.items())),
            tried=len(tried - (self.job.preparing - shown)),
            shown_on=len(shown),
            detail=self.evidence[0].evidence if self.evidence and not kills else None,
            may_catch=tuple(dict.fromkeys([*others, *self.trials[-1].untried])),
            needs=self._needs() if verdict not in (Verdict.SURVIVED, Verdict.BLOCKED) else (),
        )
