"""Which kept results hold after a change, and which tests run again for the others."""

from dataclasses import replace

import pytest

from harness.project.cache import fingerprints
from harness.project.cache.reuse import Cause, Changes, Earlier, reuse_of
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.records import Rules
from records import mutant, record

SUITE = tuple("abcdef")
SWAPPED = Candidate(mutant("m"), Stage.TEST, 1, tuple("bdf"), frozenset(), ())
IMPORTED = Candidate(mutant("m"), Stage.IMPORT)
KILLED, SURVIVED = record("m", killed="d", ran=("b", "d")), record("m", "survived", ran=tuple("bdf"))
HUNG = record("m", "hung", hung="d", ran=("b", "d"))


def suite(tests="abcdef", changed="", edited="", leaking="", setting_up="", common="", at_import="", around=""):
    prints = {
        test: fingerprints.TestPrint(
            str(test in edited), str(test in changed + edited), test in leaking, test in setting_up
        )
        for test in tests
    }
    return fingerprints.SuitePrint(common, at_import, around, prints)


def reused(kept, candidate=SWAPPED, then=None, first_kill=True, uses_hold=True, skipped="", earlier=None, **now):
    tests, state = tuple(now.get("tests", SUITE)), {key: now.get(key, "") for key in ("leaking", "setting_up")}
    passing = tuple(test for test in tests if test not in skipped)
    rules = Rules(tests, passing, *map(frozenset, state.values()), first_kill, checkpoints=(0, 1, 3))
    changes = Changes.between(suite(**state if then is None else then), suite(**now))
    found = Earlier(kept, candidate.stage, (), True)._replace(**earlier or {})
    return reuse_of(found, candidate, changes, rules, own_uses_hold=uses_hold)


def outcome(*arguments, **options):
    """Return "holds", "anew", or the tests that run again after the position that they start from."""
    found = reused(*arguments, **options)
    assert bool(found.record) is not bool(found.cause)
    return (
        "holds"
        if found.record
        else f"{found.recheck.position}{''.join(found.recheck.tests)}"
        if found.recheck
        else "anew"
    )


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({}, "holds"),
        ({"changed": "abcef"}, "holds"),
        ({"edited": "ef", "at_import": "other"}, "holds"),
        ({"changed": "d"}, "3d"),
        ({"around": "other"}, "3d"),
        ({"around": "other", "earlier": {"leaking": ("b",)}}, "anew"),
        ({"common": "other"}, "3d"),
        ({"tests": "abcdfe"}, "3d"),
        ({"uses_hold": False}, "3d"),
        ({"edited": "c"}, "3d"),
        ({"edited": "a"}, "3d"),
        ({"tests": "abcde"}, "holds"),
        ({"then": {"tests": "abcde"}}, "holds"),
        ({"edited": "b"}, "1bd"),
        ({"edited": "abc"}, "1bcd"),
        ({"edited": "b", "setting_up": "ace"}, "1bcd"),
        ({"then": {"tests": "acdef"}}, "1bd"),
        ({"then": {}, "leaking": "a"}, "holds"),
        ({"earlier": {"leaking": ("b",)}, "changed": "c"}, "anew"),
        ({"earlier": {"leaking": ("b",)}, "changed": "ae"}, "holds"),
        ({"earlier": {"leaking": ("z",)}}, "anew"),
        ({"candidate": SWAPPED._replace(tests=("b", "f"))}, "anew"),
        ({"candidate": SWAPPED._replace(lines=None), "changed": "b"}, "anew"),
        ({"candidate": IMPORTED, "earlier": {"stage": Stage.TEST}}, "anew"),
        ({"earlier": {"stage": Stage.IMPORT}, "changed": "d", "leaking": "a"}, "0ad"),
        ({"earlier": {"stage": Stage.START}, "changed": "a"}, "anew"),
        ({"candidate": IMPORTED, "at_import": "other"}, "0d"),
    ],
)
def test_a_first_kill_rests_on_its_killer_and_on_edits_before_that(now, expected):
    assert outcome(KILLED, **now) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"edited": "ace", "around": "other"}, "holds"),
        ({"changed": "f"}, "1f"),
        ({"changed": "c", "leaking": "bd"}, "1bc"),
        ({"common": "other"}, "1bdf"),
        ({"changed": "f", "leaking": "c"}, "1cf"),
        ({"changed": "ce", "leaking": "d"}, "1de"),
        ({"changed": "e", "leaking": "d", "candidate": SWAPPED._replace(preparing=frozenset("d"))}, "holds"),
        ({"changed": "f", "earlier": {"is_final": False}}, "anew"),
        ({"candidate": IMPORTED, "uses_hold": False}, "anew"),
        ({"candidate": SWAPPED._replace(tests=()), "common": "other"}, "holds"),
        ({"candidate": SWAPPED._replace(tests=()), "uses_hold": False}, "anew"),
    ],
)
def test_a_survivor_meets_the_changed_tests_that_can_notice_it(now, expected):
    assert outcome(SURVIVED, **now) == expected


def test_a_row_of_the_matrix_rests_on_all_of_its_tests_and_on_which_of_them_leave_state():
    def matrix(kept=KILLED, **now):
        return outcome(kept, first_kill=False, **now)

    assert [matrix(changed=test) for test in "bef"] == ["1bd", "holds", "1df"]
    assert (matrix(then={}, leaking="a"), matrix(then={}, setting_up="a"), matrix(SURVIVED, then={}, leaking="a")) == (
        "anew",
        "anew",
        "holds",
    )
    for kept in (replace(KILLED, needs=(("d",), ("b",))), replace(KILLED, untried=("f",))):
        assert (matrix(kept), matrix(kept, changed="b")) == ("holds", "anew")
    assert matrix(replace(KILLED, needs=(("d",), ("z",)))) == "anew"


def test_a_crash_or_a_hang_in_the_matrix_holds_or_is_judged_anew():
    assert [outcome(HUNG, changed=test) for test in "bdf"] == ["holds", "3d", "holds"]
    assert [outcome(HUNG, first_kill=False, changed=test) for test in "be"] == ["anew", "holds"]
    assert outcome(HUNG, SWAPPED._replace(tests=("d",), lines=None)) == "anew"
    at_import, at_end = record("m", "crashed", ran=()), record("m", "crashed")
    assert [outcome(at_import, IMPORTED, edited="a", first_kill=each) for each in (True, False)] == ["holds", "anew"]
    assert [outcome(at_import, IMPORTED, **now) for now in ({"at_import": "other"}, {"uses_hold": False})] == [
        "anew"
    ] * 2
    assert [outcome(at_end, IMPORTED, tests=tests) for tests in ("abcdef", "abcde")] == ["holds", "anew"]


def test_what_only_the_import_uses_counts_for_a_mutant_that_runs_then():
    at_import = record("m", "crashed", ran=())
    assert (outcome(at_import, IMPORTED, common="other"), outcome(at_import, uses_hold=False)) == ("anew", "anew")
    assert outcome(replace(SURVIVED, ran=()), changed="d") == "1d"
    assert (
        outcome(replace(KILLED, needs=(SUITE,)), first_kill=False, tests="abcdef", then={"tests": "abcdefg"}) == "holds"
    )


def test_a_reuse_has_only_the_parts_that_apply():
    assert (reused(KILLED)[1:], reused(HUNG, first_kill=False, changed="d")[::2]) == ((None, None), (None, None))
    assert reused(KILLED, IMPORTED, at_import="other").cause is Cause.TESTS
    assert all(cause[0].islower() and not cause.endswith((".", "X")) for cause in Cause)


def test_the_record_names_todays_tests():
    def named(*arguments, **options):
        found = reused(*arguments, **options).record
        return found.ran and "".join(found.ran), found.tried

    preparing = SWAPPED._replace(tests=tuple("bcdf"), preparing=frozenset("cd"))
    assert [named(KILLED, leaking="b"), named(KILLED, preparing), named(SURVIVED, preparing)] == [
        ("bd", 2),
        ("bcd", 2),
        ("bf", 2),
    ]
    assert named(KILLED, first_kill=False, leaking="b", skipped="cde") == ("bdf", 3)
    assert named(replace(KILLED, ran=None), IMPORTED, skipped="acd", leaking="c") == ("bd", 2)
    assert named(KILLED, preparing._replace(preparing=frozenset("bc")), first_kill=False, leaking="f") == ("bcdf", 2)
    assert named(KILLED, first_kill=False, leaking="b") == ("bcdef", 5)
    assert named(SURVIVED, IMPORTED, skipped="a") == (None, 5)


def test_the_cause_is_told_and_a_result_that_was_only_made_sure_of_counts_as_reused():
    changes = [{"common": "other"}, {"uses_hold": False}, {"edited": "b"}, {"edited": "c"}]
    found = [reused(KILLED, **now) for now in changes]
    assert [each.cause for each in found] == [Cause.COMMON, Cause.OWN_USES, Cause.TESTS, Cause.DOUBT]
    assert [each.recheck.record.reused for each in found] == [False, False, False, True]


@pytest.mark.parametrize(
    ("now", "expected"),
    [({}, "holds"), ({"changed": "c"}, "anew"), ({"tests": "abcde"}, "anew"), ({"at_import": "other"}, "anew")],
)
def test_an_imported_survivor_meets_the_whole_suite_again_after_any_change_to_it(now, expected):
    assert outcome(record("m", "survived"), IMPORTED, **now) == expected
