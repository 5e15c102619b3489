import numpy as np
import pytest
from PIL import Image

from harness.model import reference
from harness.model.presets import additions
from harness.sandpile.large.forecast import Forecast
from support import assert_refused, harness, with_json

RECIPE = ("--size", "9x12", "--grains", 200)
HEIGHTS = np.array(reference.stabilize(additions("center", 9, 12, 200)).heights)
COLOURS = np.array([(9, 9, 9), (200, 0, 0), (255, 255, 255), (0, 0, 200)], np.uint8)


def certified(folder, pixels, recipe=RECIPE):
    Image.fromarray(pixels.repeat(3, 0).repeat(3, 1)).save(folder / "pile.PNG")
    return harness("certify", *recipe, "pile.PNG", cwd=folder)


def test_our_own_picture_is_proved_from_its_recipe(tmp_path):
    _, made = with_json("stabilize", *RECIPE, "--fill", 1, "--out", "pile.png", cwd=tmp_path)
    done, facts = with_json("certify", *RECIPE, "--fill", 1, "pile.png", cwd=tmp_path)
    assert (done.returncode, facts["hashes"], facts["initial"], facts["added"]) == (0, made["hashes"], 108, 200)
    assert facts["colours"] == {"#ffffff": 0, "#00bfff": 1, "#ffd700": 2, "#b03060": 3}


def test_anyones_colours_are_tried_and_the_proved_ones_are_named(tmp_path):
    done = certified(tmp_path, COLOURS[HEIGHTS])
    assert (done.returncode, "#090909 is 0, #c80000 is 1, #ffffff is 2, #0000c8 is 3" in done.stdout) == (0, True)
    assert certified(tmp_path, (65_535 - 300 * HEIGHTS).astype(np.uint16)).returncode == 0


def test_a_picture_with_one_wrong_cell_is_a_mismatch(tmp_path):
    wrong = HEIGHTS.copy()
    wrong[4, 4] ^= 1
    done = certified(tmp_path, COLOURS[wrong])
    assert (done.returncode, "none of the 24 ways" in done.stdout) == (1, True)


def test_what_is_no_picture_of_cells_is_refused(tmp_path):
    assert_refused(certified(tmp_path, COLOURS[HEIGHTS][1:]), "no whole number of pixels a cell")
    assert_refused(certified(tmp_path, COLOURS[HEIGHTS], ("--size", "3x4")), "is not one flat colour")
    assert_refused(certified(tmp_path, np.arange(108, dtype=np.uint8).reshape(9, 12)), "has 108 colours")
    (tmp_path / "pile.PNG").write_bytes((tmp_path / "pile.PNG").read_bytes()[:60])
    assert_refused(harness("certify", *RECIPE, "pile.PNG", cwd=tmp_path), "cannot read pile.PNG as a PNG")
    assert_refused(harness("stabilize", "pile.PNG", cwd=tmp_path), "is a picture")


def test_the_time_left_is_foretold_from_smaller_scales():
    times = iter([0, 0.05, 0.55, 1.55, 30.55])
    forecast = Forecast(1_025, lambda: next(times))
    assert [forecast.seconds_left(side) for side in (64, 128)] == [None, None]
    assert [forecast.seconds_left(256) for _ in range(3)] == pytest.approx([7.5 * 241, 7.5 * 241 - 1, 37.5 * 241 - 30])
    compiling = Forecast(500, iter([0, 0.01, 2]).__next__)
    assert [compiling.seconds_left(side) for side in (31, 62, 125)] == [None] * 3
