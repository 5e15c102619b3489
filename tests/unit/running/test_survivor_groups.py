"""Which survivors share a run of the whole suite."""

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.schedule import groups_of

TEXT = "def f():\n    x = 1\n    y = (2,\n         3)\n    z = 4\ndef g():\n    return 6\n"


def survivor(old, tests="", path="m.py"):
    start = TEXT.index(old)
    mutant = Mutant(old, Origin.GENERATED, "", Source(path, TEXT), start, start + len(old), "9")
    return Candidate(mutant, Stage.COLLECTED, tuple(tests))


def grouped(*survivors):
    return ["".join(each.mutant.id for each in group) for group in groups_of(survivors)]


def test_a_few_that_tests_reach_never_meet():
    assert grouped(survivor("1", "a"), survivor("4", "bc"), survivor("6")) == ["46", "1"]


def test_two_of_one_statement_never_meet():
    assert grouped(survivor("2"), survivor("3"), survivor("4")) == ["24", "3"]
    assert grouped(survivor("1"), survivor("1", path="other.py")) == ["11"]
    assert grouped(*[survivor("1")] * 12) == ["1"] * 12


def test_past_ten_runs_they_are_spread_evenly_and_away_from_their_own_tests():
    assert grouped(*(survivor("1", "a", f"{n}.py") for n in range(12))) == ["11"] * 2 + ["1"] * 8
    crowd = [survivor("1", "ab", f"{n}.py") for n in range(9)]
    assert grouped(*crowd, survivor("2", "c"), survivor("4", "b"), survivor("6", "a"))[-1] == "246"
    assert grouped(*crowd, survivor("2", "c"), survivor("4", "b"), survivor("6", "b"))[::9] == ["16", "24"]


def test_a_group_remembers_the_statements_and_the_tests_of_all_its_members():
    assert grouped(survivor("2"), survivor("4"), survivor("3")) == ["24", "3"]
    crowd = [survivor("1", "ab", f"{n}.py") for n in range(9)]
    groups = grouped(*crowd, survivor("2", "cd"), survivor("4", "a"), survivor("6", "b"), survivor("1", "a", "z.py"))
    assert (groups[0], groups[-1]) == ("11", "246")
