"""Acceptance, and what an audit says that each check is worth."""

import json

import pytest

from harness.mutants.mutant import Origin
from harness.results.acceptance import Outcome, stale_entries
from harness.results.json_text import json_text
from harness.results.matrix import Advice
from harness.results.record import Panel, Verdict, Witness
from harness.results.scope import PytestCommand, Scope, Shard
from harness.results.triage import Concern
from records import audit, mutant, record, scope


@pytest.mark.parametrize(("verdict", "accepted"), [("survived", True), ("blocked", True), ("hung", False)])
def test_only_an_undetected_mutant_is_accepted(verdict, accepted):
    [outcome, other] = audit(record("m", verdict), record("n", verdict), reasons={"m": "why"}).outcomes
    assert (outcome.verdict, outcome.reason) == (("accepted", "why") if accepted else (verdict, None))
    assert (other.verdict, outcome.record.verdict) == (verdict, verdict)


def test_entries_are_stale_if_their_mutant_is_gone_or_detected():
    reasons = dict.fromkeys(("gone", "caught", "kept", "elsewhere"), "why")
    outcomes = audit(record("caught"), record("kept", "survived"), record("other"), reasons=reasons).outcomes
    existing = {"caught", "kept", "elsewhere"}
    assert stale_entries(reasons, existing, {}, outcomes) == {"gone": "no such mutant any more", "caught": "now killed"}
    assert stale_entries(reasons, None, {"gone": "typing", "x": "y"}, outcomes) == {
        "gone": "now left out (typing)",
        "caught": "now killed",
    }


def test_the_gate_counts_verdicts_after_acceptance():
    result = audit(record("m"), record("n", "survived"), record("o", "hung"), reasons={"n": "why"})
    assert (result.gate.passed, result.gate.judged, result.gate.min_kill_rate) == (True, 2, 90)
    assert result.with_verdict(Verdict.ACCEPTED, Verdict.HUNG) == list(result.outcomes[1:])


def test_an_empty_shard_passes_only_if_others_hold_mutants():
    shards = (None, Shard(2, 2, 0, {}), Shard(2, 2, 1, {}))
    assert [audit(shard=shard).gate.passed for shard in shards] == [False, False, True]


def test_deliberate_mutants_are_told_apart():
    outcomes = tuple(Outcome(mutant("m", origin), record("m")) for origin in Origin)
    assert audit(outcomes=outcomes).deliberate == [outcomes[0]]
    assert outcomes[0].reason is None


def test_shards_are_dealt_in_turn():
    assert (str(Shard(2, 3, 7, {})), Shard(2, 3, 7, {}).share("abcdefg")) == ("2/3", "be")


def test_a_case_is_no_check():
    assert scope().steps_are_checks
    assert not Scope("", (), "invariant", "case", ()).steps_are_checks


def test_the_envelope_gives_the_format():
    assert json_text({"a": 1}) == '{\n  "format": 1,\n  "a": 1\n}\n'
    assert json.loads(json_text({})) == {"format": 1}


MATRIX = record("m", killed="ba", hung="c"), record("n", killed="b")


def test_kills_are_listed_in_the_order_of_the_checks():
    matrix = audit(*MATRIX).matrix
    assert matrix.killed_by(MATRIX[0]) == ["a", "b"]
    assert matrix.kills == {"a": ["m"], "b": ["m", "n"], "c": [], "d": []}
    assert matrix.sole_kills == {"a": [], "b": ["n"], "c": [], "d": []}
    assert (matrix.minimal_set, matrix.idle) == ((("b",), True), ["d"])
    assert MATRIX[1].failures["b"].count == 1
    assert audit(*MATRIX, scope=scope("dcba")).matrix.killed_by(MATRIX[0]) == ["b", "a"]
    assert [each.has_hung for each in MATRIX] == [True, False]


def test_a_blocked_mutant_has_no_kills():
    blocked = record("m", "blocked", killed="a")
    assert (blocked.kills, blocked.needed_groups) == ({}, [])


def test_the_smallest_set_has_one_check_from_each_needed_group():
    matrix = audit(record("m", killed="d", needs=(("a",), ("d",))), record("n", "hung", needs=(("b", "d"),))).matrix
    assert (matrix.minimal_set, matrix.idle) == ((("a", "d"), True), ["b", "c"])


def test_a_check_that_was_not_tried_is_not_idle():
    assert audit(record("m", killed="a", untried=("b",))).matrix.idle == ["c", "d"]


def test_a_check_that_only_a_mutant_runs_comes_last():
    assert audit(record("m", killed="za", needs=(("y",),))).matrix.checks == tuple("abcdyz")


def test_a_dependent_check_keeps_those_before_it():
    chosen, other = (audit(record("m", killed=check), scope=scope(dependent=("c",))).matrix for check in "cd")
    assert (chosen.minimal_set, chosen.idle) == ((("a", "b", "c"), False), ["d"])
    assert (other.minimal_set, other.idle) == ((("d",), True), ["c"])


@pytest.mark.parametrize("part", [{"is_selection": True}, {"shard": Shard(1, 2, 4, {})}])
def test_a_partial_audit_gives_no_advice(part):
    matrix = audit(*MATRIX, **part).matrix
    assert (matrix.minimal_set, matrix.idle, matrix.sole_kills["b"]) == (((), False), [], ["n"])


def test_first_kill_and_an_audit_of_nothing_call_no_check_idle():
    matrix = audit(*MATRIX, first_kill=True).matrix
    assert (matrix.minimal_set, matrix.idle, matrix.sole_kills["b"]) == (((), False), [], [])
    assert audit().matrix.idle == []


def test_checks_that_only_support_others_are_told_apart():
    matrix = audit(record("m", killed="d", needs=(("a",), ("d",)))).matrix
    assert matrix.advice == (("b", "c"), (("a", "d"), True), ("a",), False)


def test_advice_that_was_tried_prevails():
    assert audit(*MATRIX, advice=Advice(("a",))).matrix.idle == ["a"]


def test_a_survivor_that_was_not_tried_in_full_leaves_no_advice():
    result = audit(*MATRIX, record("o", "survived", tried_in_full=False))
    assert (result.not_tried_in_full, result.is_partial, result.matrix.idle) == (1, False, [])


def test_a_pytest_command_names_the_tests_from_where_it_runs():
    command = PytestCommand(("tests",), ("-m", "not slow"), "..")
    assert command.for_tests(["a.py::t[1]"]) == "python -m pytest '../a.py::t[1]' -m 'not slow'"
    assert command.for_tests([]) == "python -m pytest tests -m 'not slow'"
    assert PytestCommand().for_tests(["a.py"]) == "python -m pytest a.py"
    assert (
        PytestCommand(checked_settings="s").for_tests([]) == "python -m django check --settings=s && python -m pytest"
    )
    assert PytestCommand(("tests",), command="make test").for_tests([]) == "make test"


def test_only_the_users_own_command_makes_a_scope_one():
    commands = (None, PytestCommand(), PytestCommand(command="make test"))
    assert [scope("a", pytest=each).is_command for each in commands] == [False, False, True]


def test_the_last_dependent_check_decides_what_is_kept():
    assert audit(record("m", killed="a"), scope=scope("abcde", dependent=("b", "d"))).matrix.idle == ["d", "e"]
    assert audit(record("m", killed="d"), scope=scope("abcde", dependent=("b", "d"))).matrix.idle == ["e"]


def test_a_search_that_gave_up_is_not_called_exact(monkeypatch):
    monkeypatch.setattr("harness.results.cover._SEARCH_EFFORT", 1)
    assert not audit(*(record(pair, killed=pair) for pair in ("ab", "bc", "ac"))).matrix.minimal_set.exact


def test_only_a_survivor_with_a_detail_is_flaky():
    records = record("m", "survived", detail="failed once"), record("m", "survived"), record("m", "hung", detail="spun")
    assert [each.is_flaky for each in records] == [True, False, False]


def test_checks_rank_by_their_sole_kills_and_then_by_their_kills():
    result = audit(record("m", killed="d"), record("n", killed="bc"), record("o", killed="bc"))
    assert result.matrix.by_worth == ["d", "b", "c", "a"]


PLAIN, MARKED = Panel("t", (("1",),)), Panel("t", (("2",),), frozenset({(0, 0)}))


def test_a_witness_knows_of_its_wrong_cells_and_takes_a_note_first():
    assert [Witness("e", ((PLAIN, panel),)).has_wrong_cells for panel in (PLAIN, MARKED)] == [False, True]
    assert Witness("e", notes=("old",)).with_note("new") == Witness("e", notes=("new", "old"))


def test_deliberate_survivors_with_wrong_heights_come_first_and_then_those_with_wrong_counts():
    right, wrong = (PLAIN, PLAIN), (PLAIN, MARKED)
    panels = {"same": (right, right), "counts": (right, wrong), "heights": (wrong, right)}
    outcomes = tuple(
        Outcome(mutant(name, Origin.REGISTRY), record(name, "survived", witness=Witness("e", each)))
        for name, each in panels.items()
    )
    [group] = audit(outcomes=outcomes).groups
    assert group.concern is Concern.DELIBERATE
    assert [each.mutant.id for each in group.outcomes] == ["heights", "counts", "same"]
