"""A user's own strategy of lattices in the reference's audit."""

import pytest

from harness.errors import UsageError
from harness.mutants.mutant import Edit
from harness.mutants.registry import REGISTRY
from support import assert_refused, audit_edits, harness, with_json

BY_ID = {entry.id: entry for entry in REGISTRY}
IMPORTS = "import numpy as np\nfrom hypothesis import strategies as st\n"


@pytest.fixture
def audit_on(tmp_path):
    def run(strategy, *edits):
        (tmp_path / "mine.py").write_text(f"{IMPORTS}starts = {strategy}\n")
        return audit_edits(edits, lattices=f"{tmp_path}/mine.py:starts")

    return run


def test_the_report_tells_what_it_draws_what_it_misses_and_how_many_examples_a_kill_took(tmp_path):
    (tmp_path / "mine.py").write_text(f"{IMPORTS}def starts():\n    return st.sampled_from([[[1]], [[4]]])")
    only = "lost-sink-grain,dropped-neighbor"
    done, facts = with_json("audit", "--lattices", "mine.py:starts", "--only", only, cwd=tmp_path)
    told = " ".join(done.stdout.split())
    assert done.returncode == 1
    assert "mine.py:starts drew 2 lattices (2 different), 1x1 to 1x1, with heights up to 4: 1 toppled" in told
    assert "dropped-neighbor [[4,0]] needs a strategy that draws more" in told
    assert "lost-sink-grain . . 2* 2* ." in told
    assert [each["kills"].get("odometer", {}).get("examples") for each in facts["mutants"]] == [None, 2]
    assert_refused(harness("audit", "--lattices", "mine.py:starts", "--json", "mine.py", cwd=tmp_path), "is an input")


@pytest.mark.long
def test_each_lattice_runs_to_its_end_in_every_way_and_then_under_a_tight_cap(audit_on):
    past_the_cap = Edit("past-the-cap", "", "topplings, self.cap)", "topplings, self.cap + 1)")
    edits = BY_ID["late-early-stop"], BY_ID["seeded-tie-corruption"], past_the_cap
    late, seeded, capped = (each.record.kills for each in audit_on("st.just(np.array([[900, 9]]))", *edits).outcomes)
    assert ("stability" in late, "seed-independence" in seeded, "cap" in capped) == (True, True, True)


def test_it_gets_no_credit_for_a_shape_that_it_never_drew(audit_on):
    [outcome] = audit_on("st.integers(4, 7).map(lambda _: [[0, 0, 0]])", BY_ID["assumes-square"]).outcomes
    assert outcome.verdict == "survived"


@pytest.mark.long
def test_every_command_draws_the_same_lattices(tmp_path):
    (tmp_path / "mine.py").write_text(f"{IMPORTS}starts = st.integers(0, 5000).map(lambda height: [[height]])")
    words = "audit", "--lattices", "mine.py:starts", "--only", "lost-sink-grain"
    with_more_loaded = "import runpy, harness.sandpile.check.run; runpy.run_module('harness', run_name='__main__')"
    first = harness(*words, cwd=tmp_path)
    second = harness(*words, cwd=tmp_path, command=[first.args[0], "-c", with_more_loaded])
    assert (first.returncode, first.stdout.split("Repeat")[0]) == (0, second.stdout.split("Repeat")[0])


@pytest.mark.parametrize(
    ("strategy", "phrase"),
    [
        ("[[4]]", "must be a Hypothesis strategy"),
        ("st.just([[1, 2], [3]])", "no lattice: row 2 has 1 cells"),
        ("st.just([[-1]])", "no lattice: the height in row 1, column 1"),
        ("st.just([[4]]).filter(lambda _: False)", "drew no lattice"),
        ("st.just([[10**9]])", "30,000 topplings"),
        ("st.just([[0] * 101] * 100)", "10,000 cells"),
        ("st.just(0).map(lambda zero: 1 / zero)", "raised ZeroDivisionError"),
        ("st.integers().map(lambda _: np.random.default_rng().integers(9, size=(3, 3)))", "other lattices each time"),
        ("__import__('os')._exit(0)", "exit code 0"),
    ],
)
def test_a_strategy_that_gives_no_lattices_is_refused_with_the_cause(audit_on, strategy, phrase):
    with pytest.raises(UsageError, match=phrase):
        audit_on(strategy)
