import shlex
from collections import Counter
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from harness import stabilize
from harness.errors import UsageError
from harness.model import reference
from harness.model.presets import additions
from harness.sandpile.large.certifying import Certifier, UnknownColours
from harness.sandpile.large.picture import colours_in
from harness.sandpile.large.proven import Forecast
from harness.sandpile.large.starting import from_recipe
from harness.sandpile.large.text_grid import Hints
from support import assert_refused, harness, with_json

RECIPE = ("--size", "9x12", "--grains", 200)
HEIGHTS = np.array(reference.stabilize(additions("center", 9, 12, 200)).heights)
COLOURS = np.array([(9, 9, 9), (200, 0, 0), (255, 255, 255), (0, 0, 200)], np.uint8)
NAMES = [f"#{each.tobytes().hex()}" for each in COLOURS]


def certified(folder, pixels, recipe=RECIPE):
    Image.fromarray(pixels.repeat(3, 0).repeat(3, 1)).save(folder / "pile.PNG")
    return harness("certify", *recipe, "pile.PNG", cwd=folder)


def test_our_own_picture_is_proved_from_its_recipe(tmp_path):
    _, made = with_json("stabilize", *RECIPE, "--fill", 1, "--out", "pile.png", cwd=tmp_path)
    done, facts = with_json("certify", *RECIPE, "--fill", 1, "pile.png", cwd=tmp_path)
    assert (done.returncode, facts["hashes"], facts["initial"], facts["added"]) == (0, made["hashes"], 108, 200)
    assert facts["colours"] == {"#ffffff": 0, "#00bfff": 1, "#ffd700": 2, "#b03060": 3}


def test_other_colours_are_proved_only_once_they_are_given(tmp_path):
    done = certified(tmp_path, COLOURS[HEIGHTS])
    assert_refused(done, "#090909 is 0, #c80000 is 1, #ffffff is 2, #0000c8 is 3")
    assert harness(*shlex.split(done.stderr.splitlines()[-1])[1:], cwd=tmp_path).returncode == 0
    assert harness("certify", *RECIPE, "pile.PNG", "--colours", ",".join(NAMES[::-1]), cwd=tmp_path).returncode == 1
    assert_refused(harness("certify", *RECIPE, "pile.PNG", "--colours", "red", cwd=tmp_path), "four different colours")


def test_a_picture_that_no_colours_make_right_is_a_mismatch(tmp_path):
    wrong = HEIGHTS.copy()
    wrong[4, 4] ^= 1
    done = certified(tmp_path, COLOURS[wrong])
    assert (done.returncode, "none of the 24 ways" in done.stdout) == (1, True)


def test_a_cell_in_a_fifth_colour_is_named(tmp_path):
    pixels = COLOURS[HEIGHTS]
    pixels[2, 7] = 1, 2, 3
    done = certified(tmp_path, pixels)
    assert (done.returncode, "(2,7) in #010203" in " ".join(done.stdout.split())) == (1, True)


def resized(heights, scale=4, margin=0, colour="green"):
    image = Image.fromarray(COLOURS[heights])
    return ImageOps.expand(
        image.resize((round(image.width * scale), round(image.height * scale)), Image.NEAREST), margin, colour
    )


def plotted(heights, file):
    figure = Figure()
    figure.subplots().imshow(heights)
    figure.savefig(file)


def judged(file, size="9x12", grains=200, colours=NAMES, **recipe):
    return Certifier(from_recipe(size, grains, **recipe)).judge(file, Hints(), colours).facts


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("a.gif", lambda heights, file: resized(heights, 3).save(file)),
        ("a.bmp", lambda heights, file: resized(heights, 1, (0, 0, 4, 9)).save(file)),
        ("a.webp", lambda heights, file: resized(heights, 21, 7, "white").save(file, lossless=True)),
    ],
)
def test_a_grid_with_a_margin_is_proved_and_its_wrong_cell_is_found(tmp_path, name, draw):
    draw(HEIGHTS, tmp_path / name)
    assert judged(tmp_path / name).passed
    wrong = HEIGHTS.copy()
    wrong[0, 11] = 3
    draw(wrong, tmp_path / name)
    assert judged(tmp_path / name).refutation.wrong_cells == [(0, 11, 3, 0)]


@pytest.mark.parametrize(
    ("name", "draw", "words"),
    [
        ("a.png", lambda file: plotted(HEIGHTS, file), "np.save"),
        ("a.png", lambda file: resized(HEIGHTS, 3.5).save(file), "np.save"),
        ("a.png", lambda file: resized(np.hstack([HEIGHTS, HEIGHTS]), 2, 5).save(file), "np.save"),
        ("a.png", lambda file: ImageOps.expand(resized(HEIGHTS, 2, 1), 3, "grey").save(file), "np.save"),
        ("a.png", lambda file: resized(np.pad(HEIGHTS, ((0, 1), (0, 0)), constant_values=3)).save(file), "height 3"),
        ("a.svg", lambda file: file.write_text("<?xml version='1.0'?><svg/>"), "np.save"),
        ("a.jpg", lambda file: resized(HEIGHTS, 16).save(file), "np.save"),
        (
            "a.png",
            lambda file: Image.fromarray(np.arange(108, dtype=np.uint8).reshape(9, 12)).save(file),
            "108 colours",
        ),
        ("a.png", lambda file: resized(HEIGHTS.T).save(file), "seem to be exchanged"),
        ("a.png", lambda file: resized(HEIGHTS).convert("L").save(file), "--colours does not name"),
    ],
)
def test_what_is_not_one_plain_grid_is_neither_proved_nor_refuted(tmp_path, name, draw, words):
    draw(tmp_path / name)
    with pytest.raises(UsageError, match=words):
        judged(tmp_path / name)


@pytest.mark.parametrize(("colour", "fill"), [("black", 4), ("white", 0)])
def test_one_colour_tells_no_height(tmp_path, colour, fill):
    Image.new("RGB", (2, 2), colour).save(tmp_path / "a.png")
    with pytest.raises(UnknownColours) as raised:
        judged(tmp_path / "a.png", "2", 0, None, fill=fill)
    assert judged(tmp_path / "a.png", "2", 0, colours_in(",".join(raised.value.colours)), fill=fill).passed


def test_no_scale_and_no_margin_turns_a_verdict_round(tmp_path):
    chance, verdicts = Random(0), Counter()
    for _ in range(400):
        size, grains = chance.choice(["1x5", "3", "5x9", "8x5", "9"]), chance.choice([4, 9, 40])
        heights = stabilize(from_recipe(size, grains).lattice).heights
        if is_wrong := chance.random() < 0.5:
            heights.flat[chance.randrange(heights.size)] ^= 1
        margin = chance.choice([0, 1, 5, (3, 9, 0, 4)]), chance.choice(["green", *map(tuple, COLOURS.tolist())])
        resized(heights, chance.choice([1, 2, 3, 4.4]), *margin).save(tmp_path / "a.png")
        with suppress(UsageError):
            verdicts[is_wrong, judged(tmp_path / "a.png", size, grains).passed] += 1
    assert set(verdicts) == {(True, False), (False, True)}
    assert verdicts.total() > 200


def test_what_is_no_picture_of_cells_is_refused(tmp_path):
    assert_refused(certified(tmp_path, COLOURS[HEIGHTS][1:]), "not one grid of 9x12")
    (tmp_path / "pile.PNG").write_bytes((tmp_path / "pile.PNG").read_bytes()[:60])
    assert_refused(harness("certify", *RECIPE, "pile.PNG", cwd=tmp_path), "cannot read pile.PNG as a picture")
    assert_refused(harness("stabilize", "pile.PNG", cwd=tmp_path), "is a picture")


def test_the_time_left_is_foretold_from_smaller_scales():
    times = iter([0, 0.05, 0.55, 1.55, 30.55])
    forecast = Forecast(1_025, lambda: next(times))
    assert [forecast.seconds_left(side) for side in (64, 128)] == [None, None]
    assert [forecast.seconds_left(256) for _ in range(3)] == pytest.approx([7.5 * 241, 7.5 * 241 - 1, 37.5 * 241 - 30])
    compiling = Forecast(500, iter([0, 0.01, 2]).__next__)
    assert [compiling.seconds_left(side) for side in (31, 62, 125)] == [None] * 3
