"""The parts of an explanation that need no second process."""

import datetime
import math
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from harness.project.explain.comparison import Tally, Unlike, check_of, outcomes
from harness.project.explain.variation import turns
from harness.project.plugin.calls.messages import CODE, CUT, IMPORTS
from harness.project.plugin.calls.values import code_of
from harness.reports.wording import step_for
from harness.results.explanation import Difference, Explanation, Pin
from records import audit, record

DAYS = pd.date_range("2020-01-01", periods=2, tz="Europe/Oslo", name="day")
VALUES = [
    math.nan,
    Decimal("1.5"),
    datetime.date(2020, 1, 2),
    np.False_,
    np.array([[1.5, np.nan], [-np.inf, 1 / 3]]),
    np.array([1, 2], dtype="uint8"),
    np.zeros((0, 3)),
    pd.NaT,
    pd.Timestamp("2020-01-02 03:04", tz="UTC"),
    DAYS,
    pd.Series([], dtype=float),
    pd.Series(["a", None], dtype=pd.CategoricalDtype(["b", "a"], ordered=True)),
    pd.Series([1 / 3, None], index=DAYS, name=("a", 1)),
    pd.Series([1, None], index=["a", "b"], dtype="Int64"),
    pd.Series(pd.to_datetime(["2020-01-01", None]).as_unit("s"), index=pd.interval_range(0, 2)),
    pd.DataFrame({"a": [1, 2], "b": ["x", None], 3: np.float32([1, 2])}, index=DAYS.as_unit("ms")),
    pd.DataFrame([[1, 2.5]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["x", None])),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_passes_the_check_that_is_written_for_it_and_another_fails_it(value):
    code = code_of(value, rounds=True)
    program = "\n".join([*IMPORTS.values(), check_of(Unlike("result", CODE + code, "None"))])
    assert not re.search("repr|__name__", program)
    exec(program, {"result": value})
    with pytest.raises((AssertionError, AttributeError)):
        exec(program, {"result": np.ones((2, 2)) if isinstance(value, np.ndarray) else 7})


def test_what_cannot_be_written_has_no_code():
    assert [code_of(each) for each in (pd.Series([object()]), np.zeros(10**5), object())] == [None] * 3


@pytest.mark.parametrize(
    ("key", "original", "mutated", "check"),
    [
        ("result", "0.123456789", "1.0", "assert result == pytest.approx(0.1234568)"),
        ("result", "0.123456789", "0.123456788", None),
        ("(result is prices)", "False", "True", "assert result is not prices"),
        ("<warned>", "['UserWarning']", "[]", "assert recwarn.pop(UserWarning)"),
        ("result", "<Thing>", "None", None),
        ("len(repr(result))", "303", "304", None),
        ("result.kind.__name__", "'A'", "'B'", None),
        ("result._cache", "1", "2", None),
        ("result", repr("a" * 700), "''", None),
    ],
)
def test_only_checks_that_a_reviewer_would_want_are_written(key, original, mutated, check):
    assert check_of(Unlike(key, original, mutated)) == check


def test_long_values_are_told_from_where_they_differ():
    one, other = (repr("a" * 500 + end) for end in "xy")
    told = outcomes({"result": one}, {"result": other}, Unlike("result", one, other))
    assert [each[-3:] for each in told] == ["ax'", "ay'"]


def test_each_turn_is_found_from_both_sides():
    def course(number):
        return None if number > 10**5 else (number > 60, number >= 3600, number < -7)

    assert [list(turns(course, 5, direction)) for direction in (1, -1)] == [[60, 61, 3599, 3600], [-7, -8]]


@pytest.mark.parametrize(
    ("codes", "own", "calls", "words"),
    [
        ([f"f({n}, 'a', [{n}] * 2)" for n in range(10)], {}, 10, "in which only numbers were varied"),
        ([f"f({n}, '{n}')" for n in range(10)], {}, 10, "only numbers and strings were"),
        ([f"f({n})" for n in range(9)], {}, 0, "only 9 calls with other inputs could be made"),
        ([], {}, 0, "its inputs could not be varied; the tests' own 1 call came out the same"),
        ([], {CUT: "returns a Socket"}, 0, "it returns a Socket"),
    ],
)
def test_no_difference_is_said_only_of_varied_calls(codes, own, calls, words):
    tally = Tally()
    tally.note_own(own, own)
    for code in codes:
        tally.note_generated(code)
    explanation = tally.explanation(has_lines=True)
    assert (explanation.calls, words in (explanation.tried or explanation.obstacle)) == (calls, True)


FOUND = Difference("f()", "", "")


@pytest.mark.parametrize(
    ("verdict", "explanation", "command"),
    [
        ("survived", None, "explain f-1 --seed 3 -- -x"),
        ("blocked", None, "run f-1 --seed 3 -- -x"),
        ("survived", Explanation(), "run f-1 --seed 3 -- -x"),
        ("survived", Explanation(found=FOUND), "run f-1 --seed 3 -- -x"),
        ("survived", Explanation(found=FOUND, pin=Pin("", "")), "audit --only 'f-*' --seed 3 -- -x"),
        ("survived", Explanation(calls=10), 'accept f-1 "" --seed 3'),
    ],
)
def test_the_next_step_follows_from_what_is_known(verdict, explanation, command):
    found = record("f-1", verdict).explained_by(explanation) if explanation else record("f-1", verdict)
    result = audit(found, subject_options=("--seed", "3", "--", "-x"))
    assert step_for(result, result.findings[0]).command == f"harness {command}"
