"""What `check` finds in stabilizers, and what it says of them."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from harness.errors import UsageError
from harness.sandpile.check import diagnosis, narrowing, pace, search
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.function import Function
from harness.sandpile.check.run import check
from harness.sandpile.check.truth import truth_of
from support import FIXTURES, mostly_long

FOLDER = FIXTURES / "stabilizers"
SMALL = {"max_side": 6, "max_height": 40}


@pytest.fixture(autouse=True)
def without_the_clock(monkeypatch):
    """What is covered, shrunk and diagnosed must not depend on this machine's speed."""
    for module, limit in (
        (search, "LONGEST_FAMILY"),
        (search, "LONGEST_CALL"),
        (narrowing, "_SECONDS"),
        (diagnosis, "_SECONDS"),
    ):
        monkeypatch.setattr(module, limit, math.inf)


def checked(file, name, **contract):
    return check(Function.named(f"{FOLDER / file}.py:{name}"), Contract(**contract))


def kinds(result):
    return [each.kind for each in result.counterexample.diagnoses]


def broken(result):
    return [name for name, _ in result.counterexample.witness.evidence]


@pytest.mark.parametrize("seed", mostly_long(range(20), 0))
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


def test_a_call_that_never_returns_on_a_tiny_lattice_is_a_fault(monkeypatch):
    monkeypatch.setattr(pace, "GRACE", 0)
    failure = checked("field_faults", "never_returns").counterexample
    assert (failure.start, failure.problem) == (((4,),), "did not return")
    assert "in never_returns" in failure.trace


def test_recursion_shows_on_an_even_lattice():
    result = checked("field_faults", "recurses")
    assert result.counterexample.start == ((6,) * 9,) * 8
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


def test_slow_code_passes_on_what_is_within_its_reach(monkeypatch):
    monkeypatch.setattr(search, "LONGEST_CALL", 1)
    monkeypatch.setattr(pace.Pace, "estimate", lambda _, work: work / 100_000)
    result = checked("right_styles", "one_toppling_a_pass")
    [avalanches] = (covered for covered in result.covered if covered.family == "avalanches")
    assert result.passed
    assert "too long" in avalanches.stopped


def test_running_out_of_time_on_a_large_lattice_is_coverage_not_reached(monkeypatch):
    monkeypatch.setattr(pace, "GRACE", 0)
    result = checked("unruly", "stalls_on_large_lattices", max_side=12, max_height=40)
    assert result.passed
    assert "it ran out of time on 12x12" in [covered.stopped for covered in result.covered]


def test_nothing_is_claimed_if_the_basic_lattices_are_out_of_reach(monkeypatch):
    monkeypatch.setattr(search, "FIRST_CALL", replace(pace.FIRST_CALL, cpu=0.3))
    result = checked("unruly", "stalls_on_large_lattices", min_side=90)
    assert (result.state, result.exit_code, result.counterexample) == ("incomplete", 4, None)


@pytest.mark.parametrize(
    ("name", "start", "invariants", "diagnoses"),
    [
        ("nearly_whole", ((0,),), ["stability"], []),
        ("transposed", ((0, 0),), ["stability"], []),
        ("forgets_to_return_when_stable", ((0,),), [], []),
        ("over_topples", ((3, 3),), ["least-action"], []),
        ("wrong_on_one_lattice", ((7, 2),), ["odometer"], []),
        ("wrong_sink_loss", ((4,),), ["conservation", "odometer"], ["counts-only"]),
        ("wrong_odometer", ((8,),), ["odometer"], ["forged-odometer", "counts-only"]),
    ],
)
def test_faults_that_are_easy_to_miss(name, start, invariants, diagnoses):
    result = checked("odd_faults", name)
    assert (result.counterexample.start, broken(result), kinds(result)) == (start, invariants, diagnoses)


def test_a_loop_that_gives_up_after_a_thousand_sweeps(monkeypatch):
    monkeypatch.setattr(narrowing, "_SECONDS", 0)
    assert broken(checked("odd_faults", "gives_up")) == ["stability"]


def test_a_bare_number_is_judged_only_on_request():
    assert broken(checked("right_styles", "heights_and_area", count="topplings")) == ["ledger"]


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


@pytest.mark.parametrize(("name", "kind"), [("padded", "ring"), ("padded_square", "ring+square")])
def test_the_wrapper_that_a_diagnosis_shows_passes(name, kind, tmp_path):
    [found] = checked("conventions", name).counterexample.diagnoses
    assert found.kind == kind
    text = f"import numpy as np\nfrom conventions import *\nif True:\n{found.code}"
    file = beside_the_fixtures(tmp_path, "wrapped.py", text)
    assert check(Function.named(f"{file}:adapted"), Contract(**SMALL, square="square" in kind)).passed


@pytest.mark.parametrize(
    "name",
    [
        "returns_odometer",
        "two_lattices",
        "other_key",
        "other_attribute",
        "heights_method",
        "topplings_by_cell",
        "yields_frames",
    ],
)
def test_a_doubtful_return_value_gets_a_wrapper_that_works(name, tmp_path):
    with pytest.raises(UsageError, match="wrapper") as refusal:
        checked("conventions", name)
    code = str(refusal.value).partition("\n\n")[2]
    assert len(code.splitlines()) == 3
    file = beside_the_fixtures(tmp_path, "wrapped.py", f"from conventions import *\nif True:\n{code}")
    assert check(Function.named(f"{file}:adapted"), Contract(**SMALL)).passed


@pytest.mark.parametrize(
    ("name", "mended", "contract"),
    [
        ("wraps_at_edges", "new_lists", {}),
        ("wraps_at_edges", "new_lists", {"min_side": 30, "lists": True}),
        ("not_put_back", "in_place", {}),
        ("counts_pops", "mapping", {}),
        ("recurses", "new_lists", {}),
    ],
)
def test_the_test_to_paste_fails_until_the_fault_is_mended(name, mended, contract, tmp_path):
    test = checked("field_faults", name, **contract).counterexample.test
    mend = test.replace(f"from field_faults import {name}", f"from right_styles import {mended} as {name}")
    for text, exit_code in ((test, 1), (mend, 0)):
        file = beside_the_fixtures(tmp_path, f"test_{exit_code}.py", text)
        done = subprocess.run([sys.executable, "-m", "pytest", file], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == exit_code, done.stdout


def test_a_narrowed_check_keeps_to_the_promise_and_still_tries_oblongs():
    def strict(grid):
        assert 10 <= min(grid.shape) <= max(grid.shape) <= 11
        assert 1 <= grid.min() <= grid.max() <= 9
        assert grid.shape != (11, 10)
        return truth_of(grid - 1).heights + np.ones_like(grid)

    contract = Contract(min_side=10, max_side=11, max_height=9, heights_from=1)
    assert check(Function.of(strict), contract).counterexample.start == ((1,) * 10,) * 11
    assert check(Function.of(strict), replace(contract, square=True)).passed
