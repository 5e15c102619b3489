from itertools import pairwise

import packing
import pytest
from hypothesis import given
from hypothesis import strategies as st

items = st.lists(st.integers(0, 2))
fields = st.lists(st.text("ab,\\"), min_size=1)


@given(items)
def test_runs_come_back(given_items):
    assert packing.decode_runs(packing.encode_runs(given_items)) == given_items


@given(items)
def test_neighbouring_runs_differ(given_items):
    assert all(one[0] != other[0] for one, other in pairwise(packing.encode_runs(given_items)))


@given(st.integers())
def test_zigzag_is_never_negative(number):
    assert packing.zigzag(number) >= 0


@given(st.lists(st.integers()))
def test_numbers_come_back(numbers):
    assert packing.decode_numbers(packing.encode_numbers(numbers)) == numbers


@given(st.integers(-64, 63))
def test_a_small_number_takes_one_byte(number):
    assert len(packing.encode_numbers([number])) == 1


@given(st.integers(min_value=64))
def test_a_number_that_is_cut_short_is_refused(number):
    with pytest.raises(ValueError, match="cut short"):
        packing.decode_numbers(packing.encode_numbers([number])[:-1])


@given(fields)
def test_fields_come_back(given_fields):
    assert packing.split_fields(packing.join_fields(given_fields)) == given_fields
