import copy
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import published
from harness.model import presets
from harness.model.errors import ModelError
from harness.model.lattice import as_lattice
from harness.model.reference import begin, stabilize
from harness.properties import strategies


def lists(rows):
    return [list(row) for row in rows]


@pytest.mark.parametrize("schedule", ["queue", "stack"])
@pytest.mark.parametrize(
    ("start", "heights", "sink_loss"),
    [
        ([[0, 0, 0], [0, 4, 0], [0, 0, 0]], [[0, 1, 0], [1, 0, 1], [0, 1, 0]], 0),
        ([[0, 4, 0], [0, 0, 0], [0, 0, 0]], [[1, 0, 1], [0, 1, 0], [0, 0, 0]], 1),
        ([[4, 0, 0], [0, 0, 0], [0, 0, 0]], [[0, 1, 0], [1, 0, 0], [0, 0, 0]], 2),
        ([[0, 4]], [[1, 0]], 3),
        ([[4]], [[0]], 4),
    ],
    ids=["interior", "edge", "corner", "strip", "single"],
)
def test_one_toppling(start, heights, sink_loss, schedule):
    result = stabilize(start, schedule=schedule)
    assert (lists(result.heights), result.sink_loss, result.topplings) == (heights, sink_loss, 1)
    assert lists(result.odometer) == [[height // 4 for height in row] for row in start]


def test_the_order_of_work_is_fixed():
    start = [[0, 3, 0], [3, 8, 3], [0, 3, 0]]
    queue, stack = (stabilize(start, schedule=schedule).first_events for schedule in ("queue", "stack"))
    assert queue[0] == (1, (1, 1), 8, ((0, 1), (1, 2), (2, 1), (1, 0), (1, 1)))
    assert [event.cell for event in queue[1:6]] == list(queue[0].pushed)
    assert [event.cell for event in stack[1:3]] == [(1, 1), (1, 0)]


@pytest.mark.parametrize(("cap", "complete", "left"), [(0, False, 12), (2, False, 4), (3, True, 0)])
def test_the_cap_keeps_a_partial_ledger(cap, complete, left):
    result = stabilize([[12]], cap=cap)
    assert (result.complete, result.heights, result.sink_loss) == (complete, ((left,),), 12 - left)


def test_the_default_cap_is_a_million_and_history_stays_bounded():
    result = stabilize([[4_000_004]])
    assert (result.complete, result.topplings) == (False, 1_000_000)
    assert len(result.first_events) == len(result.last_events) == 8


@given(strategies.dense(strategies.shapes()), st.integers(1, 5))
def test_a_run_in_steps_equals_one_at_once_and_leaves_its_input_alone(start, step):
    before = copy.deepcopy(start)
    run = begin(start)
    snapshot = run.result()
    while not (result := run.result()).complete:
        assert np.sum(result.heights) + result.sink_loss == np.sum(start)
        assert np.min(result.heights) >= 0
        run.advance(step)
    assert result == stabilize(start)
    assert start == before == lists(snapshot.heights)


@pytest.mark.parametrize(
    ("lattice", "message"),
    [
        ([[1, -1]], "row 1, column 2"),
        ([[0], [1.5]], "row 2, column 1 must be a whole number"),
        ([[Fraction(1, 2)]], "whole number"),
        ([[math.nan]], "whole number"),
        ([[math.inf]], "whole number"),
        ([[True]], "whole number"),
        ([["4"]], "whole number"),
        ([[10**400]], "must be from 0"),
        ([[1, 2], [3]], "row 2 has 1 cells"),
        ([], "at least one row"),
        ([[]], "at least one row"),
        ([1, 2], "list of rows"),
        (np.array([[0.0, 2.5]]), "column 2"),
        (np.array([[np.nan]]), "whole number"),
        (np.array([[2**64 - 1]], dtype=np.uint64), "must be from 0"),
        (np.ma.masked_equal([[1, 2]], 2), "whole number"),
        (np.zeros(3), "two dimensions"),
        ([[10**12, 1]], "past the limit"),
    ],
)
def test_what_is_not_a_lattice_is_rejected(lattice, message):
    with pytest.raises(ModelError, match=message):
        stabilize(lattice)


@pytest.mark.parametrize("options", [{"cap": -1}, {"cap": 1.5}, {"schedule": "heap"}, {"seed": "1"}])
def test_bad_options_are_rejected(options):
    with pytest.raises(ModelError, match=next(iter(options))):
        stabilize([[4]], **options)


def test_whole_floats_are_whole_numbers():
    assert as_lattice([[4.0, np.uint8(3)]]).tolist() == as_lattice(np.array([[4.0, 3.0]])).tolist() == [[4, 3]]


@pytest.mark.parametrize(("start", "stable"), published.SMALL_CASES)
def test_published_small_cases(start, stable):
    assert lists(stabilize(start).heights) == stable


def test_published_toppling_total():
    side, level, topplings = published.TOPPLING_TOTALS[0]
    assert stabilize(np.full((side, side), level)).topplings == topplings


@pytest.mark.long
def test_published_first_spills():
    # By additivity each pile can be grown from the one before, which keeps this quick.
    heights, held = np.zeros((1, 1), dtype=int), 0
    for grains in published.FIRST_SPILLS:
        centre = len(heights) // 2
        heights[centre, centre] += grains - 1 - held
        result = stabilize(heights)
        assert (result.complete, result.sink_loss) == (True, 0)
        heights, held = np.array(result.heights), grains - 1
        one_more = heights + presets.additions("center", *heights.shape, 1)
        assert stabilize(one_more).sink_loss > 0
        heights = np.pad(heights, 1)


@pytest.mark.long
@pytest.mark.parametrize(("side", "total"), list(enumerate(published.IDENTITY_TOTALS, 2)))
def test_published_identities(side, total):
    sixes = np.full((side, side), 6)
    identity = lists(stabilize(sixes - stabilize(sixes, cap=10**7).heights, cap=10**7).heights)
    assert np.sum(identity) == total
    assert identity == published.IDENTITIES.get(side, identity)
