"""Two classes with many properties, whose strategy calls the constructor that is under test."""

import unittest
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from intervals import Intervals

NUMBERS = st.integers(-30, 30)
RANGES = st.lists(st.tuples(NUMBERS, NUMBERS), max_size=6)
SETS = st.builds(Intervals, RANGES)


class TestAgainstSets:
    @given(RANGES)
    def test_members(self, ranges):
        assert set(Intervals(ranges)) == {number for each in ranges for number in range(*each)}

    @given(SETS)
    def test_ranges_are_apart(self, one):
        assert all(low < high for low, high in pairwise(edge for each in one.ranges for edge in each))

    @given(SETS)
    def test_length(self, one):
        assert len(one) == len(set(one))

    @given(SETS, NUMBERS)
    def test_contains(self, one, number):
        assert (number in one) == (number in set(one))

    @given(SETS, SETS)
    def test_union(self, one, other):
        assert set(one | other) == set(one) | set(other)

    @given(SETS, SETS)
    def test_intersection(self, one, other):
        assert set(one & other) == set(one) & set(other)

    @given(SETS, SETS)
    def test_difference(self, one, other):
        assert set(one - other) == set(one) - set(other)

    @given(SETS, SETS)
    def test_subset(self, one, other):
        assert (one <= other) == (set(one) <= set(other))

    @given(SETS, NUMBERS)
    def test_shift(self, one, offset):
        assert set(one.shifted(offset)) == {number + offset for number in one}

    @given(SETS)
    def test_complement(self, one):
        assert set(one.complement(-10, 10)) == set(range(-10, 10)) - set(one)


class TestLaws(unittest.TestCase):
    @given(SETS, SETS)
    def test_union_commutes(self, one, other):
        assert one | other == other | one

    @given(SETS, SETS)
    def test_intersection_commutes(self, one, other):
        assert one & other == other & one

    @given(SETS, SETS, SETS)
    def test_intersection_distributes(self, one, other, third):
        assert one & (other | third) == (one & other) | (one & third)

    @given(SETS, SETS)
    def test_absorption(self, one, other):
        assert one | (one & other) == one

    @given(SETS, SETS)
    def test_de_morgan(self, one, other):
        assert (one | other).complement(-30, 30) == one.complement(-30, 30) & other.complement(-30, 30)

    @given(SETS)
    def test_complement_undoes_itself(self, one):
        assert one.complement(-30, 30).complement(-30, 30) == one

    @given(SETS, NUMBERS)
    def test_shift_undoes_itself(self, one, offset):
        assert one.shifted(offset).shifted(-offset) == one

    @given(SETS, SETS)
    def test_a_difference_is_a_subset(self, one, other):
        assert one - other <= one

    @given(SETS)
    def test_bounds_hold_every_member(self, one):
        assert one <= Intervals([one.bounds()])

    @given(SETS)
    def test_text_is_read_back(self, one):
        assert Intervals.parse(str(one)) == one
