"""What `check` finds in stabilizers, and what it says of them."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from harness.errors import UsageError
from harness.model.lattice import as_rows
from harness.sandpile.check import evidence, pace, search
from harness.sandpile.check.contract import Contract, Reply
from harness.sandpile.check.function import Function
from harness.sandpile.check.run import check
from harness.sandpile.check.trial import Trial, truth_of
from support import FIXTURES, mostly_long

FOLDER = FIXTURES / "stabilizers"
SMALL = {"max_side": 6, "max_height": 40, "time": 0}


def checked(file, name, **contract):
    """On the fixed set alone, unless a `time` is given."""
    return check(Function.named(f"{FOLDER / file}.py:{name}"), Contract(**{"time": 0, **contract}))


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(pace, "_GRACE", 0.2)
    for module in (pace, search):
        monkeypatch.setattr(module, "PATIENCE", 1)
    for module in (pace, search):
        monkeypatch.setattr(module, "FIRST_CALL", replace(pace.FIRST_CALL, cpu=1))


def assert_fails_until_fixed(test, old, new, folder):
    for text, exit_code in ((test, 1), (test.replace(old, new), 0)):
        file = beside_the_fixtures(folder, f"test_{exit_code}.py", text)
        done = subprocess.run([sys.executable, "-m", "pytest", file], cwd=folder, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stdout


def kinds(result):
    return [each.kind for each in result.counterexample.diagnoses]


def broken(result):
    return [name for name, _ in result.counterexample.witness.evidence]


@pytest.mark.parametrize("seed", mostly_long(range(10), 0))
def test_field_faults_are_caught_shrunk_and_diagnosed(seed):
    for name, start, invariants, diagnoses in (
        ("wraps_at_edges", ((4,),), ["odometer"], ["wraps-at-edges"]),
        ("no_far_check", ((4,),), [], []),
        ("rows_bound_columns", ((4, 0),), ["odometer"], ["rows-bound-columns", "square"]),
        ("stale_topple", ((4, 4),), ["stability", "legality"], ["stale-topple"]),
        ("not_put_back", ((8,),), ["stability"], ["early-stop"]),
        ("counts_pops", ((4, 0),), ["ledger"], ["counts-only"]),
    ):
        result = checked("field_faults", name, seed=seed)
        assert (result.counterexample.start, broken(result), kinds(result)) == (start, invariants, diagnoses), name


@pytest.mark.long
def test_a_call_that_never_returns_on_a_tiny_lattice_is_a_fault(impatient):
    failure = checked("field_faults", "never_returns").counterexample
    assert (failure.start, failure.problem) == (((4,),), "did not return")
    assert "in never_returns" in failure.trace


def test_recursion_shows_on_one_tall_cell():
    result = checked("field_faults", "recurses")
    assert result.counterexample.start[0][0] in range(3_900, 4_001, 4)
    assert kinds(result) == ["recursion"]


@pytest.mark.parametrize(("name", "height"), [("eight_bits", 256), ("sixteen_bits", 65_536)])
def test_overflow_shows_at_its_first_height_unless_that_is_not_promised(name, height):
    assert checked("field_faults", name, max_side=6).counterexample.start == ((height, 0),)
    assert checked("field_faults", name, max_side=6, max_height=200).passed


@pytest.mark.parametrize(
    ("name", "contract", "judged"),
    [
        *((name, {}, []) for name in ("in_place", "new_lists", "floats", "unsigned", "tuples", "heights_and_area")),
        *((name, {"lists": True}, []) for name in ("in_place", "lists_only", "count_alone")),
        *((name, {"count": "topplings"}, ["topplings"]) for name in ("count_alone", "heights_and_count")),
        *((name, {}, ["odometer", "sink_loss", "topplings"]) for name in ("mapping", "attributes")),
        ("named_tuple", {}, ["odometer"]),
        ("in_place", {"count": "topplings"}, []),
    ],
)
def test_right_stabilizers_pass_and_only_what_was_judged_is_claimed(name, contract, judged):
    result = checked("right_styles", name, **SMALL, **contract)
    assert result.passed
    assert result.checked == ["heights", *judged]
    assert set(result.not_checked) == {"odometer", "sink_loss", "topplings"} - set(judged)


def test_the_fixed_set_is_the_same_for_slow_code_and_quick_code_goes_deeper():
    slow, quick = (
        checked("right_styles", "one_toppling_a_pass", max_side=9, max_height=99),
        checked("large_faults", "in_bulk", max_side=9, max_height=99, time=1_000),
    )
    assert slow.passed
    assert [each for each in slow.covered if each.lattices] == [each for each in quick.covered if each.required]
    assert not any(each.stopped for each in quick.covered)
    assert all("--time" in each.stopped for each in slow.covered if not each.required)


def test_code_too_slow_for_the_fixed_set_is_incomplete_with_the_options(monkeypatch):
    monkeypatch.setattr(search, "ALLOWANCE", 1)
    result = checked("right_styles", "one_toppling_a_pass")
    assert (result.state, result.exit_code, result.counterexample) == ("incomplete", 4, None)
    assert "--max-" in result.shortfall
    assert "--time 4" in result.shortfall


@pytest.mark.parametrize(
    ("name", "shape", "problem"),
    [
        ("first_rows_only", (21, 1), "did not return"),
        pytest.param("sixteen_bit_index", (164, 200), "gives the wrong heights", marks=pytest.mark.long),
        pytest.param("bounded_queue", None, "gives the wrong heights", marks=pytest.mark.long),
    ],
)
@pytest.mark.long
def test_the_fixed_set_has_large_lattices_that_are_cheap(name, shape, problem, impatient, tmp_path):
    failure = checked("large_faults", name).counterexample
    assert (failure.problem, shape in (None, np.shape(failure.start))) == (problem, True)
    assert "Shown are rows" in failure.witness.notes[0]
    assert all(len(panel.rows) == 8 for panel in failure.witness.panels[0])
    assert failure.wrong is None or failure.witness.panels[0][-1].marked
    assert len(failure.test) < 1_000
    if failure.wrong:
        assert_fails_until_fixed(failure.test, f"import {name}", f"import in_bulk as {name}", tmp_path)


@pytest.mark.long
def test_a_cap_that_only_a_great_pile_reaches(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 0)
    failure = checked("large_faults", "capped_sweeps", time=600).counterexample
    assert (np.shape(failure.start), np.sum(failure.start)) == ((201, 201), 65_536)
    assert_fails_until_fixed(failure.test, "import capped_sweeps", "import in_bulk as capped_sweeps", tmp_path)


@pytest.mark.long
def test_a_hang_that_no_cheap_lattice_shows_is_incomplete_and_a_pause_is_no_hang(impatient, monkeypatch):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 2)
    result = checked("large_faults", "spins_on_a_great_avalanche")
    assert (result.state, "far longer than smaller lattices predict" in result.shortfall) == ("incomplete", True)
    monkeypatch.setattr(search, "PATIENCE", 8)
    monkeypatch.setattr(pace, "PATIENCE", 8)
    assert checked("large_faults", "pauses_once_to_compile", max_side=70).passed


def test_a_hang_that_needs_earlier_calls_is_no_pass(impatient, monkeypatch):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 0)
    assert "hung once" in checked("large_faults", "hangs_after_many_calls", **SMALL).shortfall


def test_nothing_is_claimed_if_the_basic_lattices_are_out_of_reach(monkeypatch):
    monkeypatch.setattr(pace, "FIRST_CALL", replace(pace.FIRST_CALL, cpu=0.3))
    monkeypatch.setattr(search, "PATIENCE", 0)
    result = checked("unruly", "stalls_on_large_lattices", min_side=90)
    assert (result.state, result.counterexample, "a lower --min-side" in result.shortfall) == ("incomplete", None, True)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "start", "invariants", "diagnoses"),
    [
        ("nearly_whole", ((0,),), ["stability"], []),
        ("transposed", ((0, 0),), ["stability"], []),
        ("relaxes_and_transposes", ((0, 0),), ["stability"], ["returned"]),
        ("forgets_to_return_when_stable", ((0,),), [], []),
        ("over_topples", ((3, 3),), ["least-action"], []),
        ("wrong_on_one_lattice", ((7, 2),), ["odometer"], []),
        ("wrong_sink_loss", ((4,),), ["conservation", "odometer"], ["counts-only"]),
        ("wrong_odometer", ((8,),), ["odometer"], ["forged-odometer", "counts-only"]),
    ],
)
def test_faults_that_are_easy_to_miss(name, start, invariants, diagnoses):
    result = checked("odd_faults", name, max_side=6, max_height=40)
    assert (result.counterexample.start, broken(result), kinds(result)) == (start, invariants, diagnoses)


def test_a_loop_that_gives_up_after_a_thousand_sweeps(monkeypatch):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 0)
    assert broken(checked("odd_faults", "gives_up")) == ["stability"]


def test_a_bare_number_is_judged_only_on_request():
    for name, meaning, other in (("heights_and_area", "area", "topplings"), ("count_alone", "topplings", "area")):
        result = checked("right_styles", name, count=other)
        assert (broken(result), kinds(result)) == (["ledger"], ["counts-only", "count"])
        assert f"--count {meaning}" in result.counterexample.diagnoses[1].text
        assert checked("right_styles", name, **SMALL, count=meaning).checked == ["heights", meaning]
        assert f"--count {meaning}" in checked("right_styles", name, **SMALL).not_checked["topplings"]


def test_an_odometer_beside_a_changed_input_is_told_by_its_values():
    result = checked("conventions", "returns_odometer", **SMALL)
    assert (result.passed, result.checked) == (True, ["heights", "odometer"])
    assert len(checked("large_faults", "odometer_of_first_row").counterexample.start) == 2
    with pytest.raises(UsageError, match="a 1 for each cell that toppled"):
        checked("conventions", "marks_what_toppled", **SMALL)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("sets_to_zero", "set-to-zero"),
        ("sets_to_zero_in_place", "set-to-zero"),
        ("keeps_the_remainder", "remainder-only"),
        ("closed_boundary", "closed-boundary"),
        pytest.param("torus", "torus", marks=pytest.mark.long),
        ("flat_indices", "flat-index-wraps"),
        ("repeated_indices", "repeated-indices"),
        pytest.param("fixed_window", "window", marks=pytest.mark.long),
        pytest.param("topples_only_in_a_window", "window", marks=pytest.mark.long),
        ("two_hundred_sweeps", "sweep-limit"),
    ],
)
def test_the_classic_causes_are_named(name, kind, impatient, monkeypatch):
    monkeypatch.setattr(search, "_SHRINKING_SECONDS", 1)
    result = checked("classic_faults", name)
    assert [each for each in kinds(result) if not each.startswith("max-")] == [kind]
    if kind == "sweep-limit":
        assert "exactly 200 sweeps" in result.counterexample.diagnoses[0].text


def test_the_window_that_is_shown_holds_the_cell_that_the_evidence_names():
    start = np.zeros((40, 40), int)
    start[2, 2] = start[30, 35] = 4
    wrong = np.array(truth_of(start).heights)
    wrong[1, 2], wrong[30, 35] = 0, 4
    trial = Trial(as_rows(start), Reply({"heights": as_rows(wrong)}), None)
    shown = evidence.witness(trial, Contract(), ())
    assert ("(30, 35)" in shown.evidence[0][1], "rows 26-33 and columns 32-37" in shown.notes[0]) == (True, True)


@pytest.mark.parametrize("name", ["says_so", "raises"])
def test_a_cap_is_reported_and_is_a_pass_only_past_the_fixed_set(name, monkeypatch):
    monkeypatch.setenv("CAP", "20")
    low = checked("capped", name, **SMALL)
    assert (low.state, "raise its cap" in low.shortfall) == ("incomplete", True)
    fixed_set = checked("right_styles", "in_place", **SMALL).covered
    monkeypatch.setenv("CAP", str(max(each.most_topplings for each in fixed_set)))
    high = checked("capped", name, **SMALL | {"time": 30})
    assert (high.state, high.cap.startswith("it called its result incomplete")) == ("pass", True)


@pytest.mark.parametrize(
    ("name", "invariant"),
    [("says_nothing", "stability"), ("loses_a_grain_at_the_cap", "odometer"), ("miscounts_at_the_cap", "ledger")],
)
def test_a_capped_result_is_judged_as_far_as_it_goes(name, invariant, monkeypatch):
    monkeypatch.setenv("CAP", "3")
    failure = checked("capped", name, **SMALL).counterexample
    assert next(iter(dict(failure.witness.evidence))) == invariant
    assert name == "says_nothing" or "stability" not in dict(failure.witness.evidence)


def test_a_named_tuples_fields_are_judged_by_their_names():
    assert broken(checked("counts", "area_named_topplings", **SMALL)) == ["ledger"]


def test_heights_and_odometer_are_judged_in_full():
    assert checked("conventions", "two_lattices", **SMALL).checked == ["heights", "odometer"]
    for name in ("sweeps_by_cell", "sweeps_by_cell_alone"):
        result = checked("counts", name, **SMALL)
        assert (result.counterexample.start, broken(result)) == (((8,),), ["odometer"])


@pytest.mark.parametrize("name", ["minus_one", "sum_of_sweeps", "sweeps"])
def test_a_number_that_fits_no_meaning_is_no_pass(name):
    result = checked("counts", name, **SMALL)
    assert (result.state, "--count ignore" in result.shortfall) == ("incomplete", True)
    assert checked("counts", name, **SMALL, count="ignore").passed


def test_state_kept_between_calls_is_pointed_out():
    [*_, note] = checked("odd_faults", "counts_across_calls").counterexample.witness.notes
    assert "In a fresh process this lattice passes" in note


@pytest.mark.parametrize(
    ("file", "name", "kind", "contract"),
    [
        ("conventions", "from_one", "heights-from", {"heights_from": 1}),
        ("field_faults", "rows_bound_columns", "square", {"square": True}),
        ("right_styles", "lists_only", "lists", {"lists": True}),
    ],
)
def test_the_option_that_a_diagnosis_names_makes_it_pass(file, name, kind, contract):
    assert kind in kinds(checked(file, name))
    assert checked(file, name, **SMALL, **contract).passed


def beside_the_fixtures(folder, name, text):
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("name", "kind"), [("padded", "ring"), ("padded_square", "ring+square"), ("one_sweep", "one-sweep")]
)
@pytest.mark.long
def test_the_wrapper_that_a_diagnosis_shows_passes(name, kind, tmp_path):
    [found] = checked("conventions", name).counterexample.diagnoses
    assert found.kind == kind
    text = f"from conventions import {name}\nif True:\n{found.code}"
    file = beside_the_fixtures(tmp_path, "wrapped.py", text)
    assert check(Function.named(f"{file}:adapted"), Contract(**SMALL, square="square" in kind)).passed


def checked_through_its_wrapper(file, name, folder, blanks=()):
    """Paste the last wrapper that the refusal shows, with these blanks filled in."""
    with pytest.raises(UsageError, match="def adapted") as refusal:
        checked(file, name, **SMALL)
    code = str(refusal.value).rpartition("\n\n")[2]
    for field, expression in dict(blanks).items():
        code, found = re.subn(rf'"{field}": (\.\.\.|None)', f'"{field}": {expression}', code)
        assert found == 1
    wrapped = beside_the_fixtures(folder, "wrapped.py", f"from {file} import {name}\nif True:\n{code}")
    return check(Function.named(f"{wrapped}:adapted"), Contract(**SMALL))


@pytest.mark.parametrize("name", ["all_frames", "yields_frames", "drop"])
def test_frames_and_a_dropped_grain_get_a_wrapper_that_works(name, tmp_path):
    assert checked_through_its_wrapper("conventions", name, tmp_path).passed


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "blanks"),
    [
        ("returns_toppled_cells", {"heights": "lattice", "area": "result.sum()"}),
        ("odometer_first", {"heights": "result[1]", "odometer": "result[0]"}),
        ("heights_and_start", {"heights": "result[0]"}),
        ("other_attribute", {"heights": "result.grid"}),
        ("heights_method", {"heights": "result.heights()"}),
        ("topplings_by_cell", {"heights": "lattice", "odometer": "result['topplings']"}),
        ("count_first", {"heights": "result[1]", "topplings": "result[0]"}),
        ("other_names", {"heights": "result['final']", "sink_loss": "result['lost']", "topplings": "result['n']"}),
    ],
)
def test_a_doubtful_result_gets_a_template_and_what_is_filled_in_is_judged(name, blanks, tmp_path):
    result = checked_through_its_wrapper("conventions", name, tmp_path, blanks)
    assert (result.passed, set(result.checked)) == (True, set(blanks))


@pytest.mark.parametrize(
    ("name", "fixed", "contract"),
    [
        ("wraps_at_edges", "new_lists", {}),
        ("wraps_at_edges", "new_lists", {"min_side": 30, "lists": True}),
        ("not_put_back", "in_place", {}),
        ("counts_pops", "mapping", {}),
        ("recurses", "new_lists", {}),
    ],
)
@pytest.mark.long
def test_the_test_to_paste_fails_until_the_fault_is_fixed(name, fixed, contract, tmp_path):
    test = checked("field_faults", name, **contract).counterexample.test
    assert_fails_until_fixed(test, f"field_faults import {name}", f"right_styles import {fixed} as {name}", tmp_path)


def test_a_narrowed_check_keeps_to_the_promise_and_still_tries_oblongs():
    def strict(grid):
        assert 10 <= min(grid.shape) <= max(grid.shape) <= 11
        assert 1 <= grid.min() <= grid.max() <= 9
        assert grid.shape != (11, 10)
        return truth_of(grid - 1).heights + np.ones_like(grid)

    contract = Contract(min_side=10, max_side=11, max_height=9, heights_from=1, time=0)
    assert check(Function.of(strict), contract).counterexample.start == ((1,) * 10,) * 11
    assert check(Function.of(strict), replace(contract, square=True)).passed
