"""Which survivors share a run of the whole suite, and when that run proves anything."""

import pytest

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.plugin.messages import packed
from harness.project.running.survivors import Survivor, are_reached_as_before, groups_of

TEXT = "def f(a=0):\n    x = 1\n    y = (2,\n         3)\n    z = 4\ndef g(b=5):\n    return 6\n"


def survivor(old, lines, tests="", new="9", may_share=True, path="m.py"):
    start = TEXT.index(old)
    mutant = Mutant(old, Origin.GENERATED, "", Source(path, TEXT), start, start + len(old), new)
    own = lines and tuple((path, line) for line in lines)
    return Survivor(Candidate(mutant, Stage.TEST, lines=own), frozenset(tests), may_share, record=None)


def grouped(*survivors):
    return ["".join(each.candidate.mutant.id for each in group) for group in groups_of(survivors)]


def test_no_test_reaches_two_of_a_group():
    assert grouped(survivor("1", [2], "a"), survivor("4", [5], "ab"), survivor("6", [7], "c")) == ["46", "1"]
    assert grouped(survivor("1", [2], "a"), survivor("4", [5], "b"), survivor("6", [7], "b")) == ["14", "6"]


def test_they_keep_off_each_others_lines():
    assert grouped(survivor("2", [3, 4]), survivor("3", [3, 4])) == ["2", "3"]
    assert grouped(survivor("0", [2, 3, 4, 5, -1]), survivor("1", [2]), survivor("6", [7])) == ["06", "1"]
    assert grouped(survivor("0", [-1]), survivor("a", [])) == ["0", "a"]
    assert grouped(survivor("1", [2]), survivor("1", [2], path="other.py")) == ["11"]


def test_one_that_may_have_left_something_behind_runs_alone():
    assert grouped(survivor("1", [2], may_share=False), survivor("4", None), survivor("6", [7])) == ["1", "4", "6"]


def traces(**lines):
    return [(test, {"m.py": packed(dict.fromkeys(numbers, 1))}) for test, numbers in lines.items()]


@pytest.mark.parametrize(
    ("seen", "is_proof"),
    [
        ({"a": [2, 5], "b": [7]}, True),
        ({"a": [2, 7], "b": [7]}, False),
        ({"a": [2]}, False),
        ({"a": [7], "b": [2]}, False),
    ],
)
def test_each_must_be_reached_by_just_the_tests_that_reach_the_original(seen, is_proof):
    assert are_reached_as_before([survivor("1", [2], "a"), survivor("6", [7], "b")], traces(**seen)) is is_proof


@pytest.mark.parametrize(("new", "moved"), [("2", -1), ("(2,\n3,\n4)", 1), ("(2,\n0)", 0)])
def test_lines_are_followed_where_an_edit_has_moved_them(new, moved):
    resized, elsewhere = survivor("(2,\n         3)", [3, 4], "a", new), survivor("1", [2], new="(\n\n1)", path="o.py")
    group = [resized, survivor("4", [5], "b"), survivor("5", [7, -6], "c"), elsewhere]
    assert are_reached_as_before(group, traces(a=[2, 3], b=[5 + moved], c=[-6 - moved], d=[2, 6 + moved]))
    assert not are_reached_as_before(group, traces(a=[3], b=[6 + moved], c=[7 + moved]))
