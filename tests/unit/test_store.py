"""Shards come back from their JSON whole, whichever release wrote them."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from harness.errors import UsageError
from harness.results.migration import migrated
from harness.results.record import Failure, Panel, Record, Verdict, Witness
from harness.results.scope import Scope, Shard
from harness.results.store import decode_shard, encode_shard, merge
from records import audit, record, scope

OLD = Path(__file__).parent.parent / "fixtures" / "shards" / "0.1.0"
MARKS = {"tests": "t", "options": "o", "mutants": "8240b17b4744e1e84600fb665f3314e07aa37cbe1235746fb1340a730f10ecd0"}


def as_report(result):
    shard = encode_shard(result, result.shard)
    return json.loads(json.dumps({"format": 1, "min_kill_rate": 90, "command": "again", "shard": shard}))


def test_nothing_is_lost_on_the_way():
    panel = Panel("start", (("4",),), frozenset({(0, 0)}))
    witness = Witness("[[4]]", ((panel,),), ("note",), (("a", "why"),), (("a", "\udc80"),), (("a", "printed"),))
    facts = {"shown_on": 1, "ran": ("a", "b"), "untried": ("c",), "needs": (("a",),), "detail": "d", "reached": True}
    result = audit(
        record("m", killed="a", hung="b", witness=witness, **facts),
        record("n", "blocked", differs=False),
        reasons={"n": "why"},
        scope=scope(checks_digest="x", passed_over=("setup.py",), dependent=("b",)),
        stale={"z": "gone"},
        unmutated=("f",),
        left_out={"typing": 2},
        first_kill=True,
        is_selection=True,
        shard=Shard(1, 2, 3, MARKS),
    )
    first, second = result.outcomes
    result = replace(result, outcomes=(replace(first, mutant=replace(first.mutant, intended=("a",))), second))
    assert decode_shard(as_report(result)) == result


def test_a_record_says_nothing_that_it_was_not_told():
    bare = Record(mutant_id="m", verdict=Verdict.SURVIVED, tried=0)
    assert (bare.shown_on, bare.failures, bare.untried) == (0, {}, ())
    assert (bare.ran, bare.needs, bare.detail, bare.differs, bare.reached, bare.witness) == (None,) * 6
    assert scope() == scope(checks_digest="", passed_over=(), dependent=())
    assert Witness("") == Witness("", (), (), (), (), ())
    assert Panel("", ()).marked == frozenset()


@pytest.fixture
def shard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, index, ids, count=2, marks=MARKS):
        result = audit(*map(record, ids), shard=Shard(index, count, 3, marks), stale={name: "gone"})
        Path(name).write_text(json.dumps(as_report(result)))
        return Path(name)

    return write


def test_merged_shards_are_the_whole_audit_under_a_gate_of_its_own(shard):
    merged = merge([shard("two", 2, "n"), shard("one", 1, "mo")], 50, "merge")
    whole = audit(*map(record, "mno"), stale={"one": "gone", "two": "gone"})
    assert merged == replace(whole, min_kill_rate=50, command="merge")


def test_shards_that_do_not_belong_together_are_refused(shard):
    shard("two", 2, "n"), shard("third", 2, "n", count=3), shard("short", 2, ""), shard("other", 2, "n", marks={})
    Path("whole").write_text('{"format": 1, "shard": null}')
    Path("later").write_text('{"format": 2}')
    Path("bare").write_text("{}")
    Path("typed").write_text(Path("two").read_text().replace('"tried": 4', '"tried": "4"'))
    broken = "is not the whole JSON report of a shard:"
    for names, message in {
        "": "shard 2/2 is missing: 1 of 2 were given",
        "two one": "one and one are both shard 1/2; give each shard once",
        "third": "one and third are not shards of one audit: they differ in their number of shards",
        "other": "one and other are not shards of one audit: they differ in their tests and options and mutants",
        "short": "together the shards do not hold exactly the audit's mutants; run them again",
        "absent": "cannot read absent: No such file or directory",
        "whole": "whole is the report of a whole audit; write each shard's with --shard K/N --json FILE",
        "later": f"later {broken} its format is 2",
        "bare": f"bare {broken} it has no 'format'",
        "typed": f"typed {broken} Expected `int`, got `str` - at `$.mutants[0].record.tried`",
    }.items():
        with pytest.raises(UsageError) as refusal:
            merge([shard("one", 1, "mo"), *map(Path, names.split())], 100, "")
        assert str(refusal.value) == message
    with pytest.raises(UsageError, match="shard 1/2 is missing"):
        merge([Path("two")], 100, "")


def test_shards_of_a_project_from_0_1_0_still_merge():
    merged = merge(sorted(OLD.glob("project-*")), 100, "")
    idle, kills, hangs = checks = tuple(f"test_it.py::test_{name}" for name in ("idle", "kills", "hangs"))
    notes = ("1 source file; 3 tests passed on the unmutated code",)
    assert merged.scope == Scope("mine.py against test_it.py", checks, "test", "test", notes)
    killed, hung, accepted = merged.outcomes
    assert [each.verdict for each in merged.outcomes] == ["killed", "hung", "accepted"]
    assert (killed.record.kills[kills].count, killed.mutant.line, killed.mutant.replacement) == (1, 2, "1")
    assert hung.record == Record(
        mutant_id=hung.mutant.id,
        verdict=Verdict.HUNG,
        tried=1,
        shown_on=1,
        failures={hangs: Failure(Verdict.HUNG, "ran past its CPU budget")},
        needs=((hangs,),),
        detail="ran past its CPU budget",
        reached=True,
    )
    assert (accepted.reason, merged.matrix.idle, merged.first_kill) == ("nothing reads it", [idle], False)


def test_shards_of_the_reference_from_0_1_0_still_merge():
    merged = merge(sorted(OLD.glob("reference-*")), 100, "")
    killed, survivor = (outcome.record for outcome in merged.outcomes)
    assert (list(killed.kills), killed.witness.example) == (["stability"], "[[8]]")
    assert (survivor.differs, survivor.failures, merged.is_selection) == (True, {}, True)


def test_old_shards_keep_what_only_their_report_said():
    report = json.loads((OLD / "project-2.json").read_text())
    report["shard"]["mutants"][0]["shown_by"] = [2, 0]
    report |= {"command": "harness audit --since main", "stale_accepted": {"a": "b"}, "unmutated_functions": ["f"]}
    result = decode_shard(report)
    assert (result.is_selection, result.stale, result.unmutated) == (True, {"a": "b"}, ("f",))
    assert result.outcomes[0].record.needs == (("test_it.py::test_hangs",),)
    report["shard"]["nouns"] = ["invariant", "case"]
    assert decode_shard(report).outcomes[0].record.failures == {}
    report["shard"]["mutants"].clear()
    with pytest.raises(ValueError, match="shorter"):
        decode_shard(report)


@pytest.mark.parametrize(("checks", "is_narrowed"), [([], True), (["a"], False)])
def test_an_earlier_shard_with_no_checks_was_narrowed_to_nothing(checks, is_narrowed):
    stored = migrated({"shard": {"version": 2, "scope": {"checks": checks}, "mutants": []}})
    assert stored["scope"] == {"checks": checks, "is_narrowed": is_narrowed}


def test_a_shard_that_names_tests_which_leave_state_keeps_them_in_its_smallest_set():
    records = record("m", killed="c", hung="d"), record("n", "hung", needs=(("b",),)), record("o", "survived")
    report = as_report(audit(*records, shard=Shard(1, 1, 3, MARKS)))
    report["shard"]["scope"]["leaking"] = ["a"]
    del report["shard"]["scope"]["pytest"], report["shard"]["mutants"][0]["record"]["shown_by"]
    found = [each.record for each in decode_shard(report).outcomes]
    assert [each.needs for each in found] == [(("c",), ("a",)), (("b",), ("a",)), None]
    assert found[0].shown_by is None


@pytest.mark.parametrize(
    ("old", "tried"),
    [
        (
            {"is_metered": True, "has_other_value": False},
            "that reached the edit (the edited expression kept its value)",
        ),
        ({"has_other_value": True}, "(the edited expression had another value)"),
        ({"calls": 3}, ""),
        ({"tried": "as it is", "is_metered": True}, "as it is"),
    ],
)
def test_an_earlier_shard_keeps_what_its_explanations_said(old, tried):
    mutant = {"file": "a.py", "record": {"mutant_id": "a", "explanation": old}}
    [stored] = migrated({"shard": {"version": 2, "scope": {"checks": ["a"]}, "mutants": [mutant]}})["mutants"]
    assert stored == {"file": "a.py", "record": {"mutant_id": "a", "explanation": {**old, "tried": tried}}}
