from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.results import cover
from harness.results.gate import Gate
from harness.results.verdict import Verdict


def gate(least=100, **counts):
    return Gate(Counter({Verdict(name): count for name, count in counts.items()}), least)


def test_crashes_and_hangs_count_and_accepted_mutants_do_not():
    summary = gate(killed=1, crashed=2, hung=3, survived=2, accepted=9).summary
    assert summary == "kill rate 75% (1 killed + 2 crashed + 3 hung of 8), gate 100%"


@pytest.mark.parametrize("counts", [{}, {"accepted": 3}])
def test_nothing_judged_fails_any_gate(counts):
    assert not gate(0, **counts).passed


def test_one_survivor_in_thousands_is_not_rounded_away():
    almost = gate(killed=99_999, survived=1)
    assert not almost.passed
    assert "99.9%" in almost.summary


def test_a_rate_exactly_at_the_gate_passes():
    assert gate(99.9, killed=999, survived=1).passed


CHECKS = "abcdefg"


@given(st.lists(st.sets(st.sampled_from(CHECKS), min_size=1, max_size=3), max_size=14))
def test_the_cover_is_as_small_as_exhaustive_search_finds(killers):
    found = cover.smallest_cover(CHECKS, killers)
    assert found.exact
    assert all(group & set(found.checks) for group in killers)
    for smaller in combinations(CHECKS, len(found.checks) - 1) if killers else ():
        assert not all(group & set(smaller) for group in killers)


def test_a_search_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(cover, "_SEARCH_EFFORT", 1)
    killers = [set(pair) for pair in combinations(CHECKS, 2)]
    found = cover.smallest_cover(CHECKS, killers)
    assert not found.exact
    assert all(group & set(found.checks) for group in killers)
