"""A mutant's trials, summed up as its record."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.project.clean_run.coverage import Candidate
from harness.project.running.trial import Result, Trial
from harness.results.record import Failure, Record
from harness.results.verdict import DETECTED, Verdict, gravest


@dataclass(frozen=True)
class Rules:
    """What holds for every mutant. The original passes the `passing` tests of the `suite`.

    In its run the `leaking` ones leave state behind, and those in `setting_up` set up a fixture that others share.
    In a shared session, the `repeatable` ones can run twice in a row, and some are `passing_again` after the last.
    `spoilable` names the servers and paths on which what a mutant does outlasts its session. The session can be forked
    after each number of tests in `checkpoints`.
    """

    suite: tuple[str, ...]
    passing: tuple[str, ...]
    leaking: frozenset[str]
    setting_up: frozenset[str]
    first_kill: bool
    repeatable: frozenset[str] = frozenset()
    passing_again: tuple[str, ...] = ()
    spoilable: tuple[str, ...] = ()
    checkpoints: tuple[int, ...] = (0,)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {test: position for position, test in enumerate(self.suite)}

    @cached_property
    def skipped(self) -> frozenset[str]:
        return frozenset(self.suite).difference(self.passing)

    @cached_property
    def unskippable(self) -> frozenset[str]:
        return self.leaking | self.setting_up

    def in_order(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(tests, key=self.positions.__getitem__))

    def between(self, start: int, last: str | None) -> tuple[str, ...]:
        """Return the tests from this position up to and including that test."""
        return self.suite[start : self.positions[last] + 1] if last in self.positions else ()


def _failure(results: Sequence[Result]) -> Failure:
    """A test has several results if a mutant gave it more cases."""
    verdict = gravest(result.verdict for result in results)
    showing = [result for result in results if result.verdict is verdict]
    return Failure(verdict, showing[0].evidence, len(showing), showing[0].examples)


def _needs(candidate: Candidate, search: Trial, proof: Trial, rules: Rules) -> tuple[tuple[str, ...], ...]:
    """Return groups of tests, of which one each is enough to detect the mutant.

    The tests that leave state behind in the original's run are kept anyway. So a killer needs only those that leave
    some because of the mutant.
    """
    first = proof.failures[0]
    if not proof.tests:
        return (proof.uncollected,) if proof.uncollected else ()
    if not first.test or candidate.leaks_unseen:
        return tuple((test,) for test in rules.between(0, first.test) or proof.tests)
    before = proof.results[: proof.results.index(first)]
    needed = [each.test for each in before if each.test and each.leaks and each.test not in rules.leaking]
    # A shared fixture's teardown fails in the last test, which need not be one that uses it.
    is_in_teardown = any(each.in_teardown for each in (first, *search.failures))
    if is_in_teardown or candidate.is_remembered or any(each.leaks for each in before):
        needed += [
            test for test in rules.between(0, search.failures[-1].test or first.test)[:-1] if test in rules.setting_up
        ]
    killers = [first.test]
    # A later one will do as well, until the mutant has left something else behind.
    for each in search.results:
        if each.leaks and each.test not in rules.leaking and each.test not in needed:
            break
        if each.test and each.verdict is first.verdict is Verdict.KILLED:
            killers.append(each.test)
    return (tuple(dict.fromkeys(killers)), *((test,) for test in dict.fromkeys(needed)))


def failures_in(results: Iterable[Result]) -> dict[str, Failure]:
    by_test = defaultdict(list)
    for result in results:
        if result.test:
            by_test[result.test].append(result)
    return {test: _failure(own) for test, own in by_test.items()}


def record_of(candidate: Candidate, searches: Sequence[Trial], proof: Trial, rules: Rules) -> Record:
    """`proof` is the trial that has shown the first failure with no test skipped."""
    results = [result for trial in searches for result in trial.failures]
    failures = failures_in(results)
    verdict = gravest(result.verdict for result in results)
    evidence = next((result.evidence for result in results if result.verdict is verdict), None)
    met = dict.fromkeys(test for trial in searches for test in trial.tests)
    ran = tuple(test for test in met if test in failures or test not in rules.skipped)
    if verdict is Verdict.SURVIVED and candidate.tests is not None:
        # It is going to meet every test, so its record names those that matter.
        ran = tuple(test for test in candidate.tests if test not in candidate.preparing)
    return Record(
        mutant_id=candidate.mutant.id,
        verdict=verdict,
        tried=sum(test in failures or test not in candidate.preparing for test in ran),
        shown_on=sum(failure.verdict is verdict for failure in failures.values()),
        failures=failures,
        ran=None if ran == rules.passing else ran,
        untried=searches[-1].untried,
        needs=_needs(candidate, searches[0], proof, rules) if verdict in DETECTED else (),
        detail=None if verdict is Verdict.KILLED else evidence,
        seconds=sum(trial.seconds for trial in searches),
    )


def flaky_record(candidate: Candidate, searches: Sequence[Trial], rules: Rules) -> Record:
    """Return the record of a mutant that plain pytest fails only sometimes."""
    detail = f"failed once in {searches[0].failures[0].test or 'the session'}, but not when that was repeated"
    record = record_of(candidate, searches, searches[0], rules)
    return replace(record, verdict=Verdict.SURVIVED, shown_on=0, failures={}, needs=(), detail=detail)
