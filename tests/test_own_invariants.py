"""A user's own invariants and deliberate mutants in the reference's audit."""

import pytest

from harness.errors import BaselineError, IncompleteError, UsageError
from harness.mutants.mutant import Edit
from harness.mutants.registry import REGISTRY
from support import ROOT, assert_refused, audit_edits, harness, with_json, write_files

BY_ID = {entry.id: entry for entry in REGISTRY}
FLOATS = Edit("floats", "", "-= THRESHOLD", "-= 4.0")
RAGGED = Edit("ragged", "", "heights=tuple(map(tuple, self.heights))", "heights=(*map(tuple, self.heights), ())")


@pytest.fixture
def audit_by(tmp_path):
    def run(body, *edits, arguments="start, result"):
        (tmp_path / "mine.py").write_text(f"import pytest\nseen = []\ndef rule({arguments}):\n    {body}\n")
        return audit_edits(edits, invariants=(f"{tmp_path}/mine.py:rule",), jobs=1)

    return run


@pytest.mark.parametrize(
    ("body", "evidence"),
    [
        ("return result.heights.max() < 4", "it returned False"),
        ("return result.heights < 4", "it returned False"),
        ("assert result.heights.max() < 4", "line 4: assert result.heights.max() < 4"),
        ("result.heights.max() < 4 or pytest.fail('too high')", "Failed: too high"),
        ("if result.heights.max() < 4: return True", "it returned None"),
        ("if result.heights.max() > 3: return False", "it returned False"),
        ("print('top', result.heights.max()); return result.heights.max() < 4", "it printed: top 4"),
    ],
)
@pytest.mark.long
def test_it_may_return_or_assert_and_sees_only_complete_runs(audit_by, body, evidence):
    killed, spared = audit_by(body, BY_ID["threshold-five"], BY_ID["lost-sink-grain"]).outcomes
    assert (killed.verdict, spared.verdict) == ("killed", "survived")
    [(name, told)] = killed.record.witness.evidence
    assert (name.endswith("mine.py:rule"), told.endswith(evidence)) == (True, True)


@pytest.mark.long
def test_it_gets_no_credit_for_what_it_does_not_look_at(audit_by):
    result = audit_by("start[:] = 9; return True", FLOATS, RAGGED, BY_ID["early-stop"])
    assert [each.verdict for each in result.outcomes] == ["survived"] * 3


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        (
            "return result.sink_loss < 7",
            r"fails on \[\[8\]\], .* \[\[8\]\] gives \[\[0\]\] with a sink loss of 8, and it returned False",
        ),
        ("return (height < 4 for height in result.heights.flat)", "returned a generator"),
        ("return result.hieghts", "line 4: it raised AttributeError"),
        ("return (result.heights > 9).all", "returned a builtin_function"),
    ],
)
def test_one_that_is_false_on_the_reference_is_exit_3_with_the_smallest_lattice(audit_by, body, phrase):
    with pytest.raises(BaselineError, match=phrase):
        audit_by(body, BY_ID["early-stop"])


@pytest.mark.long
def test_one_that_remembers_a_mutant_gives_no_verdict(audit_by):
    with pytest.raises(BaselineError, match="depend on its arguments alone"):
        audit_by("seen.append(result.heights.max()); return max(seen) < 4", BY_ID["threshold-five"])


@pytest.mark.long
def test_one_that_never_ends_on_a_wrong_result_is_not_held_against_the_mutant(audit_by):
    with pytest.raises(IncompleteError, match="rule did not finish on the result that mutant threshold-five gives"):
        audit_by("while result.heights.max() > 3: pass", BY_ID["threshold-five"])


@pytest.mark.parametrize("body", ["result.heights.max() < 4", "(result.heights < 4).all()"])
def test_a_forgotten_return_is_refused(audit_by, body):
    with pytest.raises(UsageError, match="throws its answer away"):
        audit_by(body)


@pytest.mark.long
def test_each_file_has_its_own_neighbours(tmp_path):
    for name, limit in (("lax", 99), ("strict", 3)):
        rule = "def rule(start, result):\n    from limits import MOST\n    return result.heights.max() <= MOST"
        write_files(tmp_path / name, {"mine.py": rule, "limits.py": f"MOST = {limit}"})
    names = tuple(f"{tmp_path}/{name}/mine.py:rule" for name in ("lax", "strict"))
    [outcome] = audit_edits([BY_ID["threshold-five"]], invariants=names).outcomes
    assert tuple(outcome.record.kills) == names[1:]


@pytest.mark.parametrize("arguments", ["result", "start, stabilize", "stabilise, start", "result, start"])
def test_one_with_other_arguments_is_refused(audit_by, arguments):
    with pytest.raises(UsageError, match=r"\(start, result\) or \(stabilize, start\)"):
        audit_by("pass", arguments=arguments)


def on_eleven_threes(name, deed):
    """No case has this lattice, so only a relation's own run meets the edit."""
    return Edit(name, "", "self.peak = 0", f"self.peak = 0\n        if lattice == ((3,) * 11,): {deed}")


def test_a_relation_runs_the_mutant_on_lattices_of_its_own_and_gets_no_credit_for_a_crash_there(audit_by):
    edits = [
        on_eleven_threes("wrong", "self.sink_loss = 1"),
        on_eleven_threes("raises", "1 / 0"),
        on_eleven_threes("loops", "\n            while True: pass"),
        on_eleven_threes("unfinished", "self.cap = 0; self.heights[0][0] = 4"),
    ]
    body = "try: return stabilize([[3] * 11]).sink_loss == 0\n    except BaseException: return False"
    outcomes = audit_by(body, *edits, arguments="stabilize, start").outcomes
    assert [each.verdict for each in outcomes] == ["killed", "crashed", "hung", "survived"]
    [(_, evidence)] = outcomes[0].record.witness.evidence
    assert evidence.endswith("3,3]] with a sink loss of 1; and it returned False")


@pytest.mark.long
def test_a_relation_can_compare_schedules_and_whole_results(audit_by):
    body = "return stabilize(start, schedule='stack') == stabilize(start)"
    result = audit_by(body, BY_ID["stale-topple"], BY_ID["lost-sink-grain"], arguments="stabilize, start")
    assert [each.verdict for each in result.outcomes] == ["killed", "survived"]


def test_heights_that_are_no_lattice_are_written_as_rows_too(audit_by):
    [outcome] = audit_by("return len(result.heights) == len(start)", RAGGED).outcomes
    [(_, told)] = outcome.record.witness.evidence
    assert "[[0]] gives [[0],[]] with" in told


def test_a_relation_gets_no_credit_for_a_height_that_stabilize_refuses(audit_by):
    body = "start.size > 9 or stabilize(stabilize(start).heights, 'stack'); return 1 == 1"
    [outcome] = audit_by(body, BY_ID["threshold-three"], arguments="stabilize, start").outcomes
    assert (outcome.verdict, outcome.record.kills) == ("crashed", {})


def test_a_false_relation_shows_its_runs_on_the_smallest_lattice(audit_by):
    told = r"fails on \[\[2\]\].*\[\[4\]\] gives \[\[0\]\] with a sink loss of 4; \[\[2\]\] gives \[\[2\]\]"
    with pytest.raises(BaselineError, match=told):
        audit_by("return stabilize(2 * start).heights == 2 * stabilize(start).heights", arguments="stabilize, start")


def test_settings_name_both_and_a_neighbour_may_have_any_name(tmp_path):
    for name, given in (("mine.py", "answers.py"), ("pyproject.toml", "pyproject.toml")):
        (tmp_path / name).write_bytes((ROOT / "examples" / "lesson" / given).read_bytes())
    (tmp_path / "random.py").write_text("raise SystemExit('not for the harness')")
    settings = tmp_path / "pyproject.toml"
    settings.write_text(
        settings.read_text().replace("\nonly", '\ninvariants = ["all", "mine.py:grains_balance"]\nonly')
    )
    done, facts = with_json("audit", "--only", "set-to-zero", "--examples", 20, cwd=tmp_path)
    [mutant] = facts["mutants"]
    assert (done.returncode, len(facts["invariants"]), mutant["smallest"]) == (0, 13, "[[5]]")
    assert {"conservation", "mine.py:grains_balance"} <= set(mutant["killed_by"])
    assert "harness init" not in done.stderr
    assert not (tmp_path / "__pycache__").exists()
    assert_refused(harness("audit", "--json", "mine.py", cwd=tmp_path), "is an input")


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"invariants": ("mine.py",)}, "FILE.py:NAME"),
        ({"invariants": ("nowhere.py:rule",)}, "no file nowhere.py"),
        ({"mutants": (("shop.py", FLOATS),)}, "name your own code with --source"),
        ({"mutants": (("model/stabilizer.py", Edit("early-stop", "", "x", "y")),)}, "already"),
    ],
)
def test_mistakes_are_named(settings, phrase):
    with pytest.raises(UsageError, match=phrase):
        audit_edits(REGISTRY, **settings)
