"""The unmutated tests, run until they have shown that they pass, and pass every time."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness.audit.budget import MIB, Budget
from harness.errors import BaselineError, UsageError
from harness.project.failure import Failure
from harness.project.survey import Cost, Manner, Survey

PLAIN, TRACED, BACKWARDS = MANNERS = Manner(), Manner(traced=True), Manner(traced=True, backwards=True)
# A quick suite is run again and again, since that costs little and shows more flakiness.
_REPEAT_SECONDS = 0.5
_MOST_RUNS = 5
_RUNS_AFTER_A_FAILURE = 3
_MOST_NAMED = 20
# What the first test in a forked worker pays for the memory that it touches.
_FORK_SECONDS = 0.01


def repeated(run: Callable[[Manner], Survey], manner: Manner) -> list[Survey]:
    began, surveys = time.monotonic(), [run(manner)]
    while len(surveys) < _MOST_RUNS:
        if any(survey.failures for survey in surveys):
            if len(surveys) >= _RUNS_AFTER_A_FAILURE - (manner == PLAIN):
                break
        elif manner != PLAIN or time.monotonic() - began > _REPEAT_SECONDS:
            break
        surveys.append(run(manner))
    return surveys


def _failing(surveys: Sequence[Survey]) -> tuple[dict[str, Failure], set[str]]:
    """Every failure, and the tests that failed each time."""
    failures = {name: failure for survey in surveys for name, failure in survey.failures.items()}
    return failures, set.intersection(*(set(survey.failures) for survey in surveys))


def _beyond_noise(one: float, other: float) -> float:
    return max(one - 2 * other, other - 2 * one, 0)


def _refuse(kinds: Mapping[str, Mapping[str, Failure]]) -> None:
    lines = [
        f"  {kind}: {name}\n    {failure.summary}" for kind, tests in kinds.items() for name, failure in tests.items()
    ]
    if lines:
        more = [f"  and {len(lines) - _MOST_NAMED} more"] * (len(lines) > _MOST_NAMED)
        hint = ["Tests that share a port or a fixed path need --jobs 1."] * bool(kinds["flaky"])
        opening = "these tests fail on the unmutated code, so no mutant was judged:"
        raise BaselineError("\n".join([opening, *lines[:_MOST_NAMED], *more, *hint]))


@dataclass(frozen=True)
class Baseline:
    """A step is an index into `tests`, which leaves out those that are skipped.

    `dependent` steps pass only after the tests before them. `untraceable` ones fail when they are traced.
    """

    tests: tuple[str, ...]
    surveys: Mapping[Manner, Survey]
    costs: tuple[Cost, ...]
    dependent: frozenset[int]
    untraceable: frozenset[int]

    @classmethod
    def of(cls, runs: Mapping[Manner, Sequence[Survey]]) -> "Baseline":
        plain = runs[PLAIN][0]
        if not plain.names:
            raise UsageError("no tests were collected; check --tests, and that pytest finds tests there")
        for survey in (survey for surveys in runs.values() for survey in surveys):
            if unsteady := set(survey.names) ^ set(plain.names):
                raise BaselineError(f"tests such as {min(unsteady)} are flaky: not every collection finds them")
        failing = {manner: _failing(surveys) for manner, surveys in runs.items()}
        flaky = {name: why for found, always in failing.values() for name, why in found.items() if name not in always}
        failed = {name: why for name, why in failing[PLAIN][0].items() if name not in flaky}
        _refuse({"fails": failed, "flaky": flaky})
        tests = tuple(name for name in plain.names if not plain.tests[name].skipped)
        if not tests:
            raise UsageError(f"all {len(plain.names)} tests are skipped, so none can judge a mutant")
        untraceable, dependent = (
            frozenset(step for step, name in enumerate(tests) if name in failing[manner][1])
            for manner in (TRACED, BACKWARDS)
        )
        firsts = {manner: surveys[0] for manner, surveys in runs.items()}
        # Whichever test comes first pays for shared fixtures and cold caches. The two orders show how much.
        pairs = [[firsts[manner].tests[name].cost for manner in (TRACED, BACKWARDS)] for name in tests]
        shared = Cost(*(max(_beyond_noise(one[part], other[part]) for one, other in pairs) for part in (0, 1)))
        own = (min(survey.tests[name].cost for survey in runs[PLAIN]) for name in tests)
        costs = tuple(Cost(cost.cpu + shared.cpu + _FORK_SECONDS, cost.wall + shared.wall) for cost in own)
        return cls(tests, firsts, costs, dependent - untraceable, untraceable)

    def budget(self, step: int | None, hung_before: bool) -> Budget:
        plain = self.surveys[PLAIN]
        cost = plain.collection.cost if step is None else self.costs[step]
        return Budget.after(*cost, 1024 * MIB + 2 * plain.memory, hung_before=hung_before)
