"""What `certify` says of a result that is right on other terms."""

import numpy as np
import pytest

from harness.errors import UsageError
from harness.model import reference
from harness.sandpile.large import certifying
from harness.sandpile.large.starting import from_recipe
from harness.sandpile.large.text_grid import Hints

RECIPE = {"size": "6x9", "grains": 90, "preset": "seeded"}


def result_of(**recipe):
    return np.array(reference.stabilize(from_recipe(**recipe).lattice).heights)


def refutation(tmp_path, final, needs_truth=False, **recipe):
    np.save(tmp_path / "final.npy", final)
    certifier = certifying.Certifier(from_recipe(**recipe), needs_truth=needs_truth)
    facts = certifier.judge(tmp_path / "final.npy", Hints()).facts
    assert not facts.passed
    return facts.refutation


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (np.flipud, "when it is flipped upside down"),
        (np.transpose, "when it is transposed"),
        (np.rot90, "when it is turned a quarter to the right"),
        (lambda rows: rows + 1, "with heights counted from 1."),
        (lambda rows: np.fliplr(rows) + 1, "with heights counted from 1, and when it is flipped left to right"),
    ],
)
def test_another_orientation_or_convention_is_named(tmp_path, change, told):
    assert told in str(refutation(tmp_path, change(result_of(**RECIPE)), **RECIPE).cause)


@pytest.mark.parametrize("at", ["4,5", "0,0", "9,3"])
def test_another_cell_is_found_though_grains_fall_off(tmp_path, at):
    recipe = {"size": "10x12", "grains": 700, "fill": 1}
    assert f"give --at {at}." in str(refutation(tmp_path, result_of(**recipe, at=at), **recipe).cause)


def test_a_plainly_wrong_result_gets_no_cause_and_another_shape_is_bad_input(tmp_path):
    wrong = result_of(**RECIPE)
    wrong[2, 3] ^= 1
    told = refutation(tmp_path, wrong, **RECIPE)
    assert (told.cause, told.wrong_count, told.wrong_cells[0][:2]) == (None, 1, (2, 3))
    with pytest.raises(UsageError, match="the start is 6x9 but the final lattice is 9x6"):
        refutation(tmp_path, wrong.T, **RECIPE)


def test_a_large_lattice_is_stabilized_only_for_a_picture_of_the_difference(tmp_path, monkeypatch):
    monkeypatch.setattr(certifying, "_MOST_CELLS_STABILIZED", 8)
    assert refutation(tmp_path, np.zeros((3, 3)), size="3", grains=4).wrong_count is None
    assert refutation(tmp_path, np.zeros((3, 3)), needs_truth=True, size="3", grains=4).wrong_count == 4
