"""Which survivors are new, and when an acceptance lapses."""

import json
from dataclasses import replace

import pytest

from harness.errors import UsageError
from harness.mutants.code_digest import code_digest
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Acceptance, stale_entries, standing_reasons
from harness.results.baseline import Listed, compare, read_baseline
from records import audit, record, scope

DIFF = "@@ -9 +9 @@\n unchanged\n-A  =  1  # a note\n+A = 2"


def listed(name, verdict="survived", diff=DIFF, description="an edit"):
    return Listed(name, verdict, "other.py", description, diff)


def compared(earlier, *records, is_whole=True, reasons=None):
    found = compare(earlier, audit(*records, reasons=reasons).outcomes, is_whole=is_whole)
    return "".join(sorted(found.old)), "".join(each.id for each in found.mended)


def test_a_survivor_is_old_by_its_id_and_mended_once_it_is_detected():
    now = record("a", "survived"), record("b"), record("c", "blocked"), record("d", "survived"), record("e")
    assert compared([listed(name) for name in "abd"], *now, reasons={"d": "why"}) == ("a", "b")


def test_one_whose_id_is_gone_stands_for_one_other_with_the_same_edit():
    now = record("x", "survived"), record("y", "survived")
    assert compared([listed("a")], *now) == ("x", "")
    assert compared([listed("a"), listed("x")], now[0]) == ("x", "a")
    assert compared([listed("a"), listed("x", "killed"), listed("b", "accepted")], now[0]) == ("", "a")
    assert compared([listed("a")], *now, is_whole=False) == ("", "")
    others = [listed("a", diff=DIFF + "0"), listed("b", description="another"), listed("c", diff="-B=1\n+A=2")]
    assert compared(others, *now) == ("", "abc")


def test_new_survivors_come_first_and_unreached_ones_last():
    records = record("old", "survived"), record("far", "survived", reached=False), record("near", "survived")
    plain = audit(*records, record("dead"))
    result = replace(plain, comparison=compare([listed("old")], plain.outcomes, is_whole=True))
    assert [each.mutant.id for each in result.survivors] == ["near", "far", "old"]
    assert [list(map(each.is_new, plain.outcomes)) for each in (result, plain)] == [
        [False, True, True, None],
        [None] * 4,
    ]
    assert (result.gate.old, plain.gate.old, plain.gate.is_unchanged) == (1, None, False)
    assert audit(scope=scope("")).gate.passed


def test_a_report_is_read_as_powershell_saves_it(tmp_path):
    entries = [listed(verdict, verdict) for verdict in ("survived", "blocked", "accepted", "killed")]
    (file := tmp_path / "old.json").write_text(json.dumps({"format": 1, "mutants": list(map(vars, entries))}), "utf-16")
    assert read_baseline(file) == entries


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "No such file or directory; make one"),
        ('{"format": 2}', "audit: its format is 2"),
        ('{"format": 1}', "audit: it has no 'mutants'"),
        ("[]", "audit: list indices"),
        ("[" * 200_000, "audit: "),
    ],
    ids=range(5),
)
def test_anything_else_is_refused(text, problem, tmp_path):
    if text:
        (tmp_path / "old.json").write_text(text)
    with pytest.raises(UsageError, match=problem):
        read_baseline(tmp_path / "old.json")


CODE = 'A = 1\nclass C:\n    @wrap\n    def f(self, x=2):\n        if x > 3:\n            return f"{x!r:>{A}} x"\n'


def at(old, text=CODE):
    return Mutant("m", Origin.GENERATED, "", Source("m.py", text), text.index(old), text.index(old) + 1, "0")


def test_the_digests_that_users_have_stored_never_change():
    assert [code_digest(at(old)) for old in "123"] == ["3e768496f903", "538f151f3623", "538f151f3623"]


def test_an_acceptance_outlasts_comments_and_other_code_but_not_its_function():
    accepted = {"m": Acceptance("why", code_digest(at("3"))), "plain": Acceptance("because")}
    respelled = CODE.replace("A = 1", "# A note.\nA = 5").replace(
        "        if x > 3:", '        "Doc."\n        if (x>3):'
    )
    assert standing_reasons(accepted, [at("3", respelled)]) == {"m": "why", "plain": "because"}
    assert standing_reasons(accepted, [at("3", CODE.replace("return", "raise"))]) == {"plain": "because"}
    assert standing_reasons({"m": Acceptance("why")}, [at("3")]) == {"m": "why"}
    assert standing_reasons({}, [at("3")]) == {}
    assert stale_entries(["m"], None, {}, audit(record("m", "survived")).outcomes)["m"].startswith("lapsed: its")
