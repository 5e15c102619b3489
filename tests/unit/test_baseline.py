"""Which survivors are new, and how a baseline is stored."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.baseline import (
    Baseline,
    Entry,
    Extent,
    Listed,
    baseline_text,
    compare,
    read_baseline,
    resemblance_to,
)
from records import audit, record, scope

STORED = Path(__file__).parent.parent / "fixtures" / "baselines" / "format-1.txt"
FEE = "def fee(n, least=0):\n    x = n * 2\n    return x + 1 if x > 10 else least\n"
OTHER = "def other():\n    return 3\n"


def edit(text, old="10", new="11", path="m.py", last=False):
    start = text.rindex(old) if last else text.index(old)
    return Mutant(f"{path}{start}", Origin.GENERATED, "", Source(path, text), start, start + len(old), new)


def against(saved, *mutants, verdict="survived", also=(), is_whole=True, root=None):
    outcomes = [Outcome(each, record(each.id, verdict)) for each in mutants]
    extent = Extent([*(each.source for each in mutants), *also], root)
    return compare(Baseline([Entry.of(each)._replace(id="") for each in saved]), outcomes, extent, is_whole=is_whole)


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (FEE, "m.py"),
        (FEE, "moved.py"),
        (OTHER + FEE.replace("fee", "charge"), "m.py"),
        (FEE.replace("x", "doubled").replace("(n,", "(count,").replace("n *", "count *"), "m.py"),
        (FEE.replace("    x =", "    'Doc.'\n    y = 0  # a note\n    x ="), "m.py"),
        (FEE.replace("x + 1 if x > 10 else least", "(\n        x+1\n        if (x>10) else least)"), "m.py"),
        ("class C:\n    " + FEE.replace("\n ", "\n     "), "m.py"),
    ],
)
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_survivor_stays_old(text, path, is_whole):
    found = against([edit(FEE)], today := edit(text, path=path), is_whole=is_whole)
    assert (found.old, found.fixed, found.untried) == ({today.id}, (), ())
    assert resemblance_to(Baseline([Entry.of(edit(FEE))]))(today)


@pytest.mark.parametrize(
    "today",
    [
        edit(FEE, new="9"),
        edit(FEE.replace("least=0", "most=0, least=0").replace("else least", "else most")),
        edit(FEE.replace("x > 10", "n > 10")),
        edit(FEE.replace("else least", "else 0")),
        edit(FEE.replace("fee", "charge").replace("* 2", "* 3")),
        edit(FEE + FEE.replace("fee", "copy"), last=True),
        edit(FEE + "    return x + 1 if x > 10 else least\n", last=True),
    ],
)
def test_a_survivor_is_new(today):
    found = against([edit(FEE)], today)
    assert (found.old, found.fixed) == (set(), ("m.py: fee: " + edit(FEE).on_one_line(140),))


def test_a_function_that_is_gone_stands_for_only_one_copy():
    copies = [edit(FEE, path=path) for path in ("a.py", "b.py")]
    assert against([edit(FEE)], *copies).old == {copies[0].id}
    assert against([edit(FEE)], copies[0], also=[Source("m.py", FEE)]).old == set()


def test_a_long_table_may_grow_and_a_branch_may_change():
    table = f"RATES = {dict(zip('abcdefghijklmnopqrstuvwxyz', range(10, 36), strict=True))}\n"
    assert against([edit(table)], edit(table.replace("}", ", 'more': 1}"))).old
    branch = "if A:\n    pass\nelif B > 10:\n    C = 1\n"
    assert against([edit(branch)], edit(branch.replace("C = 1", "C = 2"))).old


def test_a_partial_audit_says_nothing_of_those_that_it_has_not_tried(tmp_path):
    saved, lines = (
        [edit(FEE), edit(FEE, "2", "3"), edit(OTHER, "3", "4", "other.py")],
        ["other.py: other: return 3 -> return 4"],
    )
    found = against(saved, saved[0], verdict="killed", is_whole=False)
    assert (len(found.fixed), [each.label for each in found.untried][1:], len(found.untried)) == (1, lines, 2)
    assert (len(against(saved, saved[0]).fixed), against(saved, saved[0], root=tmp_path).untried) == (2, ())
    (tmp_path / "other.py").touch()
    found = against(saved, saved[0], edit(OTHER, "3", "4", "copy.py"), root=tmp_path)
    assert (found.old, len(found.fixed), [each.label for each in found.untried]) == ({saved[0].id}, 1, lines)


def test_an_accepted_survivor_leaves_the_baseline_and_is_not_called_fixed():
    accepted = Outcome(mutant := edit(FEE), record(mutant.id, "survived"), "why")
    found = compare(Baseline([Entry.of(mutant)]), [accepted], Extent([mutant.source]), is_whole=False)
    assert (found.old, found.fixed, found.untried) == (set(), (), ())


def test_a_survivor_takes_only_one_entry_and_a_report_names_the_fixed_by_their_ids():
    found = against([edit(FEE), edit(FEE, path="gone.py")], edit(FEE))
    assert [name.partition(":")[0] for name in found.fixed] == ["gone.py"]
    killed = [Outcome(each, record(each.id)) for each in (edit(FEE), edit(FEE, "2", "3"))]
    found = compare(Baseline([Entry.of(edit(FEE))]), killed, Extent([edit(FEE).source]), is_whole=False)
    assert found.fixed == (edit(FEE).id,)


def test_lines_are_sorted_and_a_long_edit_is_cut():
    entries = [Entry.of(edit(FEE, "2", "3")), Entry.of(edit(FEE))]
    lines = baseline_text(entries, ()).splitlines()[3:5]
    assert lines == [entries[1].line, entries[0].line]
    assert len(Entry.of(edit("A = 10" + " + B" * 40 + "\n")).edit) == 140


def test_a_baseline_has_either_entries_or_the_mutants_of_an_early_report(tmp_path):
    line = Entry("a.py", "'b.py: c: d' -> 1", Entry.of(edit(FEE)).identity)
    (tmp_path / "old").write_text(f"\n{STORED.read_text().splitlines()[0]}\n{line.line}")
    assert read_baseline(tmp_path / "old") == ([line], ())
    early = {key: value for key, value in vars(listed("a")).items() if key != "baseline"}
    (tmp_path / "old").write_text("\n" + json.dumps({"format": 1, "mutants": [early]}))
    found = read_baseline(tmp_path / "old")
    assert (found.entries, found.listed[0].baseline) == ((), None)
    assert compare(found, (), Extent([]), is_whole=True).untried == ()


def stored_mutants():
    text = (
        f"LIMIT = 10\n{FEE}{OTHER}class C:\n    def m(self):\n        return f'{{self!r:>5}} 7', '{'long ' * 30}' * 8\n"
    )
    return [edit(text, last=True), edit(text, "2", "3"), edit(text), edit(text, "8", "9")]


def test_todays_writer_gives_the_stored_format_but_for_where_a_long_edit_is_cut():
    mutants = stored_mutants()
    written = baseline_text(map(Entry.of, mutants), Extent([mutants[0].source]).places)
    assert written.replace("..." + "long " * 8, "") == STORED.read_text()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", " \r\n"), ("utf-16", "\r")])
def test_a_stored_baseline_is_read_however_it_was_saved(encoding, newline, tmp_path):
    (tmp_path / "old").write_bytes(STORED.read_text().replace("\n", newline).encode(encoding))
    expected = {(each.path, each.identity, each.edit[-20:]) for each in map(Entry.of, stored_mutants())}
    entries = read_baseline(tmp_path / "old", may_be_report=False).entries
    assert {(each.path, each.identity, each.edit[-20:]) for each in entries} == expected


DIFF = "@@ -9 +9 @@\n unchanged\n-A  =  1  # a note\n+A = 2"


def listed(name, verdict="survived", diff=DIFF, description="an edit"):
    return Listed(name, verdict, "other.py", description, diff)


def compared(earlier, *records, is_whole=True, reasons=None):
    found = compare(Baseline(listed=earlier), audit(*records, reasons=reasons).outcomes, Extent([]), is_whole=is_whole)
    return "".join(sorted(found.old)), "".join(found.fixed)


def test_in_an_early_report_a_survivor_is_old_by_its_id_and_fixed_once_it_is_detected():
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
    result = replace(
        plain, comparison=compare(Baseline(listed=[listed("old")]), plain.outcomes, Extent([]), is_whole=True)
    )
    assert [each.mutant.id for each in result.survivors] == ["near", "far", "old"]
    assert [list(map(each.is_new, plain.outcomes)) for each in (result, plain)] == [
        [False, True, True, None],
        [None] * 4,
    ]
    assert (result.gate.old, plain.gate.old, plain.gate.is_narrowed) == (1, None, False)
    assert audit(scope=scope(is_narrowed=True)).gate.passed


def test_a_report_is_read_as_powershell_saves_it(tmp_path):
    def read(entries):
        (tmp_path / "old").write_text(json.dumps({"format": 1, "mutants": list(map(vars, entries))}), "utf-16")
        return read_baseline(tmp_path / "old")

    entries, entry = (
        [listed(verdict, verdict) for verdict in ("survived", "blocked", "accepted", "killed")],
        Entry.of(edit(FEE)),
    )
    entries[0] = replace(entries[0], baseline=entry.line)
    assert read(entries) == Baseline(listed=entries)
    assert read([entries[0], entries[3]]) == Baseline([entry._replace(id="survived")])
    with pytest.raises(UsageError, match="is not a baseline, and is not overwritten: it does not begin with '# Surv"):
        read_baseline(tmp_path / "old", may_be_report=False)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (None, "No such file or directory; make one with --save-baseline"),
        ('{"format": 2}', "audit: its format is 2"),
        ('{"format": 1}', "audit: it has no 'mutants'"),
        ("[]", "audit: list indices"),
        ("[" * 200_000, "audit: "),
        ("\n", "audit: it does not begin with"),
        ("# Surviving mutants, format 1.\n\n<<<<<<< HEAD", "on line 3, '<<<<<<< HEAD' names no survivor"),
        ("# Surviving mutants, format 1.\na.py: f: 1 -> 2  # 01234567 012345678", "on line 2"),
        ("# Surviving mutants, format 1.\na.py: : 1 -> 2  # 01234567 01234567", "on line 2"),
        ("# Surviving mutants, format 1.\na.py: f: 1 -> 2# 01234567 01234567", "on line 2"),
    ],
    ids=range(10),
)
def test_anything_else_is_refused(text, problem, tmp_path):
    if text:
        (tmp_path / "old.json").write_text(text)
    with pytest.raises(UsageError, match=problem):
        read_baseline(tmp_path / "old.json")


def test_a_survivor_that_resembles_none_of_the_baseline_is_known_at_once_to_be_new():
    old, other, moved = edit(FEE), edit(FEE, new="9", path="n.py"), edit(FEE, path="moved.py")
    assert not resemblance_to(Baseline([Entry.of(old)]))(other)

    def early(verdict):
        return resemblance_to(Baseline(listed=[Listed(old.id, verdict, "m.py", "", old.diff())]))

    assert list(map(early("survived"), [old, edit(FEE, new="9"), moved, other])) == [True, True, True, False]
    assert not any(map(early("killed"), [old, moved]))
