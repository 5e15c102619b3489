"""The audit's cases and invariants as a Hypothesis test, which the benchmark hands to `mutmut run`."""

import os
from importlib import import_module
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings

from harness.model.result import Schedule
from harness.model.stabilizer import Run
from harness.properties.drafts import FAMILIES, MOST_TOPPLINGS, draft_of, shares
from harness.properties.finding import State
from harness.properties.invariants import judge

mutated = import_module("stabilizer")


@pytest.mark.parametrize(("family", "share"), list(shares(int(os.environ["EXAMPLES"])).items()))
def test_invariants(family: str, share: int) -> None:
    numbers = count()

    # No shrinking, since the audit does not shrink killed generated mutants either.
    @seed(0)
    @settings(
        max_examples=share,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(FAMILIES[family])
    def holds(start: list[list[int]]) -> None:
        draft = draft_of(family, start, next(numbers), 0)
        original = Run(draft.case.start, Schedule.QUEUE, MOST_TOPPLINGS, 0)
        original.advance(MOST_TOPPLINGS)
        case = draft.capped(original.topplings)
        assert all(finding.state is not State.MISMATCH for finding in judge(case, case.run(mutated.Run)).values())

    holds()
