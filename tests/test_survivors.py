import shlex

import pytest

from harness.api import run_audit
from harness.errors import BaselineError
from harness.mutants.mutant import Edit, Source
from harness.mutants.registry import reference_source
from harness.sandpile.reference.settings import ReferenceSettings
from harness.sandpile.reference.subject import ReferenceSubject
from support import assert_refused, audit_edits, harness, with_json

WEAK = ("--only", "stack-is-queue", "--only", "early-stop", "--invariants", "stability")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(1, 5))
def test_the_default_audit_passes_with_only_equivalent_mutants_accepted(seed):
    """tests/test_audit_command.py has seed 0."""
    result = run_audit(ReferenceSettings(seed=seed))
    assert len(result.outcomes) > 200
    assert (result.gate.kill_rate, result.stale, result.unmutated) == (100, {}, ())
    assert [outcome.record.differs for outcome in result.outcomes if outcome.reason] == [False]


BLIND_SPOTS = {
    Edit("gives-up", "", "self.cap)", "self.cap, 10_000)"): "cap",
    Edit("gives-up-in-one-call", "", "+ topplings,", "+ min(topplings, 5_000),"): "cap",
    Edit("sink-wraps", "", "sink_loss=self.sink_loss", "sink_loss=self.sink_loss % 65_536"): "conservation",
    Edit("ignores-n", "", "min(self.topplings + topplings, self.cap)", "self.cap"): "cap",
    Edit("one-more", "", "+ topplings,", "+ topplings + 1,"): "cap",
    Edit("late-queue", "", "is Schedule.QUEUE else", "is Schedule.QUEUE or self.pops >= 8 else"): "schedule-order",
    Edit("later-stack", "", "is Schedule.QUEUE else", "is Schedule.QUEUE and self.pops < 5_000 else"): "schedule-order",
    Edit("wrong-height", "", "column), height,", "column), height + 1,"): "odometer",
    Edit("late-height", "", "column), height,", "column), height + (self.pops == 300),"): "odometer",
    Edit("short-worklist", "", "deque[Cell] = deque()", "deque[Cell] = deque(maxlen=2_000)"): "schedule-order",
    Edit(
        "peak-stalls", "", "max(self.peak, len(self.worklist))", "max(self.peak, len(self.worklist) * (self.pops < 99))"
    ): "ledger",
}


@pytest.mark.long
def test_faults_that_only_a_long_or_paused_run_shows(monkeypatch):
    monkeypatch.setattr(ReferenceSubject, "_witness", lambda *_: None)
    result = audit_edits(list(BLIND_SPOTS), examples=200)
    for outcome, invariant in zip(result.outcomes, BLIND_SPOTS.values(), strict=True):
        assert invariant in outcome.record.kills, outcome.mutant.id
    assert "deep cases" in result.scope.notes[-1]


def test_the_unmutated_code_meets_the_deep_cases():
    broken = Source("broken.py", next(iter(BLIND_SPOTS)).apply(reference_source()).text)
    with pytest.raises(BaselineError, match="cap does not hold"):
        audit_edits([], broken)


def test_a_survivor_differs_or_shows_no_difference():
    edits = [
        Edit("same", "", "self.pops += 1", "self.pops -= -1"),
        Edit("float", "", "self.pops += 1", "self.pops += 1.0"),
    ]
    same, typed = audit_edits(edits, invariants=("stability",)).outcomes
    assert (same.verdict, same.record.differs, same.record.witness) == ("survived", False, None)
    assert (typed.verdict, typed.record.differs, typed.record.witness.example) == ("survived", True, "[[4]]")


@pytest.mark.long
def test_the_printed_command_accepts_a_survivor_once_it_has_a_reason(tmp_path):
    assert "harness accept" not in harness("audit", *WEAK, cwd=tmp_path).stdout
    (tmp_path / "pyproject.toml").write_text(
        '[[tool.harness.mutants]]\nid = "same"\nfile = "model/stabilizer.py"\n'
        'old = "self.pops += 1"\nnew = "self.pops -= -1"\n'
    )
    only = ("--only", "same,early-stop", "--examples", 12)
    line = next(line for line in harness("audit", *only, cwd=tmp_path).stdout.splitlines() if "harness accept" in line)
    assert_refused(harness(*shlex.split(line)[1:], cwd=tmp_path), "a written reason")
    harness(*shlex.split(line.replace('""', '"order does not matter to us"'))[1:], cwd=tmp_path)
    done, facts = with_json("audit", *only, cwd=tmp_path)
    assert (done.returncode, facts["kill_rate"], facts["counts"]["accepted"]) == (0, 100, 1)
    assert "order does not matter to us" in done.stdout


@pytest.mark.long
def test_accept_takes_several_ids_and_writes_all_or_none(tmp_path):
    (tmp_path / "pyproject.toml").write_text("")
    assert_refused(harness("accept", "early-stop", "no-such-mutant", "why", cwd=tmp_path), "no-such-mutant")
    for last in ("stack-is-queue", "topple-0123456789"):
        assert_refused(harness("accept", "early-stop", last, cwd=tmp_path), "a written reason")
    assert (tmp_path / "pyproject.toml").read_text() == ""
    harness("accept", "early-stop", "stack-is-queue", "why", cwd=tmp_path)
    assert (tmp_path / "pyproject.toml").read_text().count('reason = "why"') == 2


@pytest.mark.long
def test_entries_that_no_longer_apply_are_reported(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.harness.accepted]\ngone-1 = "x"\nearly-stop = "x"\n')
    done, facts = with_json("audit", "--examples", 40, cwd=tmp_path)
    assert facts["stale_accepted"] == {"gone-1": "no such mutant any more", "early-stop": "now killed"}
    assert "Accepted entries that no longer apply" in done.stdout


@pytest.mark.long
def test_explain_works_for_generated_mutants(tmp_path):
    _, facts = with_json("audit", "--only", "generated", cwd=tmp_path)
    for verdict in ("killed", "crashed"):
        mutant = next(mutant for mutant in facts["mutants"] if mutant["verdict"] == verdict)
        done = harness("explain", mutant["id"], cwd=tmp_path)
        assert "Smallest example: [[" in done.stdout
        assert f"\n{verdict}: " in done.stdout
