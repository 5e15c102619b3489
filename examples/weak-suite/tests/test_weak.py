from hypothesis import given
from hypothesis import strategies as st
from sandpile import stabilize

three_by_three = st.lists(st.lists(st.integers(0, 9), min_size=3, max_size=3), min_size=3, max_size=3)


def test_centre_pile():
    assert stabilize([[0, 0, 0], [0, 4, 0], [0, 0, 0]]) == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_shape_is_kept():
    assert len(stabilize([[1], [2]])) == 2


@given(three_by_three)
def test_result_is_stable(start):
    assert max(map(max, stabilize(start))) < 4
