from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.results import cover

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


def needs(*groups):
    return [frozenset(map(int, group)) for group in groups]


def test_ties_go_to_the_earlier_check():
    assert cover.smallest_cover("cba", ["ab", "ab"]) == (("b",), True)
    assert cover.smallest_cover("abc", ["ab", "bc", "ac"]) == (("a", "b"), True)


def test_a_check_is_dropped_only_for_one_that_does_all_that_it_does():
    assert cover._undominated(needs("012", "12", "23", "4", "34")) == {2, 3, 4}
    assert cover._undominated(needs("01")) == {0}


def test_forced_checks_are_taken_until_nothing_more_follows():
    assert cover._reduced(set(needs("0", "01", "12", "23"))) == ({0, 2}, [])
    ring = needs("01", "03", "12", "024", "134", "234")
    assert cover._reduced(set(ring)) == (set(), ring)


def test_the_first_guess_takes_the_most_useful_check_and_drops_what_later_ones_make_needless():
    assert cover._greedy(needs("03", "13", "23")) == {3}
    assert cover._greedy(needs("01", "02", "03", "14", "25", "36")) == {1, 2, 3}


def test_needs_that_share_no_check_bound_the_size():
    assert [cover._at_least(needs(*groups)) for groups in ([], ["01", "12", "23", "03", "4"])] == [0, 3]
    assert cover._at_least(needs("01", "23", "04")) == 2


def test_the_search_beats_a_poor_guess_and_keeps_a_good_one():
    triangle = needs("01", "02", "12")
    assert cover._search(triangle, frozenset({0, 1, 2})) == ({0, 1}, True)
    assert cover._search(triangle, frozenset({1, 2})) == ({1, 2}, True)


@pytest.mark.parametrize(("effort", "exact"), [(15, False), (16, True)])
def test_effort_is_the_needs_that_were_looked_at(effort, exact, monkeypatch):
    monkeypatch.setattr(cover, "_SEARCH_EFFORT", effort)
    assert cover._search(needs("01", "02", "12"), frozenset({0, 1, 2}))[1] is exact
