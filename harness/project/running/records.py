"""Trials, which are runs of some tests on a mutant or on the original, and the record that sums up a mutant's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from harness.project.clean_run.coverage import Candidate
from harness.project.plugin.node_ids import function_of
from harness.results.record import Failure, Record, Verdict, gravest

Tests = tuple[str, ...] | None
"""Test ids, in the order in which to run them. None is the whole suite, and the end of the session too."""


class Result(NamedTuple):
    """How one test ended or, with no `test`, the session around the tests.

    A Hypothesis test failed on the first of `examples`, and could have had the second. With `has_died`, its process
    ended by itself.
    """

    test: str | None
    verdict: Verdict
    evidence: str = ""
    message: str = ""
    examples: tuple[int, int] | None = None
    in_teardown: bool = False
    has_died: bool = False


@dataclass(frozen=True)
class Trial:
    """`untried` tests were not come to, and `uncollected` ones failed to load.

    pytest knows the `renamed` ones by other ids than ours, so they can only be named by their functions.
    """

    results: tuple[Result, ...]
    untried: tuple[str, ...] = ()
    uncollected: tuple[str, ...] = ()
    renamed: frozenset[str] = frozenset()
    seconds: float = 0

    @cached_property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.verdict is not Verdict.SURVIVED]

    @property
    def failure(self) -> Result | None:
        return next(iter(self.failures), None)

    @property
    def has_killed(self) -> bool:
        """Whether its first failure is that of a test, and not a hang, a crash or a refusal."""
        return self.failure is not None and self.failure.verdict is Verdict.KILLED

    @cached_property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(result.test for result in self.results if result.test))


class Shown(NamedTuple):
    """A `trial` whose failure has repeated, and that the original passes. No `tests` stand for the whole suite."""

    tests: tuple[str, ...]
    trial: Trial

    @property
    def node_ids(self) -> tuple[str, ...]:
        """The tests as pytest must be given them."""
        return tuple(dict.fromkeys(function_of(test) if test in self.trial.renamed else test for test in self.tests))

    @property
    def needs(self) -> tuple[tuple[str, ...], ...] | None:
        """As in `Record`: one of the tests that failed to load, any test that kills alone, or all that have run."""
        if self.trial.uncollected:
            return (self.trial.uncollected,)
        if len(self.tests) == 1 and self.trial.has_killed:
            return None
        return tuple((test,) for test in self.trial.tests)


def _failure(results: Sequence[Result]) -> Failure:
    """A test has several results if a mutant gave it more cases."""
    verdict = gravest(result.verdict for result in results)
    showing = [result for result in results if result.verdict is verdict]
    return Failure(verdict, showing[0].evidence, len(showing), showing[0].examples)


def _met(trials: Iterable[Trial]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test for trial in trials for test in trial.tests))


def survivor_record(candidate: Candidate, trials: Sequence[Trial]) -> Record:
    """It meets every test in the end, so its record names those that reach it."""
    ran, seconds = candidate.tests, sum(trial.seconds for trial in trials)
    tried = len(_met(trials) if ran is None else ran)
    return Record(mutant_id=candidate.mutant.id, verdict=Verdict.SURVIVED, tried=tried, ran=ran, seconds=seconds)


def flaky_record(candidate: Candidate, trials: Sequence[Trial]) -> Record:
    detail = f"failed once in {trials[0].failures[0].test or 'the session'}, but not when that was repeated"
    return replace(survivor_record(candidate, trials), detail=detail)


def detected_record(candidate: Candidate, searches: Sequence[Trial], shown: Shown) -> Record:
    """Also for a mutant that is blocked, although no command shows that."""
    result, met = shown.trial.failures[0], _met([*searches, shown.trial])
    failures = {result.test: _failure([result])} if result.test else {}
    record = Record(
        mutant_id=candidate.mutant.id,
        verdict=result.verdict,
        tried=len(met),
        shown_on=len(failures),
        failures=failures,
        ran=met,
        needs=shown.needs,
        shown_by=shown.node_ids,
        detail=None if shown.trial.has_killed else result.evidence,
        seconds=sum(search.seconds for search in searches),
    )
    return replace(record, needs=(), shown_by=None) if result.verdict is Verdict.BLOCKED else record


def _failures_in(row: Sequence[Trial]) -> dict[str, Failure]:
    by_test = defaultdict(list)
    for result in (result for trial in row for result in trial.failures):
        if result.test:
            by_test[result.test].append(result)
    return {test: _failure(results) for test, results in by_test.items()}


def with_row(record: Record, row: Sequence[Trial]) -> Record:
    """Add its row of the full matrix. A test that was stopped early or refused something there has shown nothing."""
    found, failures = _failures_in(row), dict(record.failures)
    for test, failure in found.items():
        contradicts_confirmed = test in record.failures and failure.verdict is not record.failures[test].verdict
        if failure.verdict in (Verdict.KILLED, Verdict.CRASHED) and not contradicts_confirmed:
            failures[test] = failure
    untried = tuple(test for test in (*found, *row[-1].untried) if test not in failures)
    ran = tuple(test for test in dict.fromkeys([*_met(row), *failures]) if test not in untried)
    return replace(
        record,
        tried=len(ran),
        shown_on=sum(failure.verdict is record.verdict for failure in failures.values()),
        failures=failures,
        ran=ran,
        untried=untried,
        seconds=record.seconds + sum(trial.seconds for trial in row),
    )
