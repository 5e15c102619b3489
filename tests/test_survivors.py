import pytest

from harness.api import run_audit
from harness.mutants.mutant import Edit
from harness.sandpile.reference.settings import ReferenceSettings
from support import assert_refused, audit_edits, harness, mostly_long, with_json

WEAK = ("--only", "stack-is-queue", "--only", "early-stop", "--invariants", "stability")


@pytest.mark.parametrize("seed", mostly_long(range(20), 0))
def test_the_default_audit_detects_every_generated_mutant(seed):
    result = run_audit(ReferenceSettings(seed=seed, only=("generated",)))
    assert len(result.outcomes) > 100
    assert {outcome.verdict for outcome in result.outcomes} <= {"killed", "crashed", "hung"}
    assert (result.stale, result.unmutated) == ({}, ())


def test_a_survivor_differs_or_shows_no_difference():
    edits = [
        Edit("same", "", "self.pops += 1", "self.pops -= -1"),
        Edit("float", "", "self.pops += 1", "self.pops += 1.0"),
    ]
    same, typed = audit_edits(edits, invariants=("stability",)).outcomes
    assert (same.verdict, same.record.differs, same.record.witness) == ("survived", False, None)
    assert (typed.verdict, typed.record.differs, typed.record.witness.example) == ("survived", True, "[[4]]")


def test_the_pasted_line_accepts_a_survivor_once_it_has_a_reason(tmp_path):
    line = next(line for line in harness("audit", *WEAK, cwd=tmp_path).stdout.splitlines() if '= ""' in line)
    config = tmp_path / "pyproject.toml"
    config.write_text(f"[tool.harness.accepted]\n{line}\n")
    assert_refused(harness("audit", *WEAK, cwd=tmp_path), "needs a written reason")
    config.write_text(config.read_text().replace('""', '"order does not matter to us"'))
    done, facts = with_json("audit", *WEAK, cwd=tmp_path)
    assert (done.returncode, facts["kill_rate"], facts["counts"]["accepted"]) == (0, 100, 1)
    assert "order does not matter to us" in done.stdout


def test_entries_that_no_longer_apply_are_reported(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.harness.accepted]\ngone-1 = "x"\nearly-stop = "x"\n')
    done, facts = with_json("audit", "--examples", 40, cwd=tmp_path)
    assert facts["stale_accepted"] == {"gone-1": "no such mutant any more", "early-stop": "now killed"}
    assert "Accepted entries to remove" in done.stdout


def test_explain_works_for_generated_mutants(tmp_path):
    _, facts = with_json("audit", "--only", "generated", cwd=tmp_path)
    for verdict in ("killed", "crashed"):
        mutant = next(mutant for mutant in facts["mutants"] if mutant["verdict"] == verdict)
        done = harness("explain", mutant["id"], cwd=tmp_path)
        assert "Smallest example: [[" in done.stdout
        assert f"\n{verdict}: " in done.stdout
