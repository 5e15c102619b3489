from collections import Counter
from contextlib import suppress
from functools import partial
from random import Random

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from harness import stabilize
from harness.errors import UsageError
from harness.model import reference
from harness.model.presets import additions
from harness.sandpile.large.certifying import Certifier
from harness.sandpile.large.digits import Hints
from harness.sandpile.large.forecast import Forecast
from harness.sandpile.large.starting import from_recipe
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


def resized(heights, scale=4, margin=0, colour="white"):
    image = Image.fromarray(COLOURS[heights])
    return ImageOps.expand(
        image.resize((round(image.width * scale), round(image.height * scale)), Image.NEAREST), margin, colour
    )


def plotted(heights, file, *, has_axes=True, is_cropped=False, **options):
    figure = Figure()
    axes = figure.subplots()
    image = axes.imshow(heights, **options)
    if not is_cropped:
        figure.colorbar(image)
        axes.set_title("A pile")
    axes.axis("on" if has_axes else "off")
    figure.savefig(file, bbox_inches="tight" if is_cropped else None, pad_inches=0)


def without_smoothing(heights, file):
    """A figure with a frame and ticks, but only a few colours."""
    figure = Figure()
    axes = figure.subplots()
    axes.imshow(heights)
    axes.tick_params(labelleft=False, labelbottom=False)
    figure.savefig(file)


def judged(file, size="9x12", grains=200):
    return Certifier(from_recipe(size, grains)).judge(file, Hints()).facts


@pytest.mark.parametrize(
    ("name", "draw"),
    [
        ("a.gif", lambda heights, file: resized(heights, 3.5).save(file)),
        ("a.bmp", lambda heights, file: resized(heights, 1, (3, 9, 4, 0), "grey").save(file)),
        ("a.webp", lambda heights, file: resized(heights, 21.3, 7, "green").save(file, lossless=True)),
        ("a.png", plotted),
        ("a.png", partial(plotted, has_axes=False, is_cropped=True)),
        ("a.png", without_smoothing),
        ("a.png", partial(plotted, cmap="Greys")),
        ("a.png", partial(plotted, has_axes=False, aspect="auto")),
    ],
)
def test_a_picture_at_any_scale_or_in_a_figure_is_proved_and_its_wrong_cell_is_found(tmp_path, name, draw):
    draw(HEIGHTS, tmp_path / name)
    assert judged(tmp_path / name).passed
    wrong = HEIGHTS.copy()
    wrong[0, 11] = 3
    draw(wrong, tmp_path / name)
    assert judged(tmp_path / name).refutation.wrong_cells == [(0, 11, 3, 0)]


def test_no_scale_and_no_margin_turns_a_verdict_round(tmp_path):
    chance, verdicts = Random(0), Counter()
    for _ in range(300):
        size, grains = chance.choice(["1x5", "3", "5x9", "8x5"]), chance.choice([4, 9, 40])
        heights = stabilize(from_recipe(size, grains).lattice).heights
        if is_wrong := chance.random() < 0.5:
            # A cell of the commonest height, so that no other naming of the colours makes up for it.
            heights[tuple(chance.choice(np.argwhere(heights == np.bincount(heights.ravel()).argmax())))] ^= 1
        margin = chance.choice([0, 1, 5, (3, 9, 0, 4)]), chance.choice(["green", *map(tuple, COLOURS.tolist())])
        resized(heights, chance.choice([1, 1.5, 2, 4.4]), *margin).save(tmp_path / "a.png")
        with suppress(UsageError):
            verdicts[is_wrong, judged(tmp_path / "a.png", size, grains).passed] += 1
    assert set(verdicts) == {(True, False), (False, True)}
    assert verdicts.total() > 200


def test_a_fifth_colour_is_not_taken_for_a_shade_of_the_fourth(tmp_path):
    unstable = HEIGHTS.copy()
    unstable[tuple(np.argwhere(HEIGHTS == 3)[0])] = 4
    plotted(unstable, tmp_path / "a.png")
    with pytest.raises(UsageError, match="up to four colours"):
        judged(tmp_path / "a.png")


def test_a_compressed_picture_and_one_whose_margin_has_the_colour_of_no_grains(tmp_path):
    resized(HEIGHTS, 9, 20).save(tmp_path / "a.jpg")
    resized(HEIGHTS, 3, (5, 9, 30, 4), (9, 9, 9)).save(tmp_path / "a.png")
    assert (judged(tmp_path / "a.jpg").passed, judged(tmp_path / "a.png").passed) == (True, True)


@pytest.mark.long
def test_a_wrong_outer_ring_is_not_taken_for_the_frame(tmp_path):
    ringed = np.pad(stabilize(from_recipe("99", 3_000).lattice).heights, 1, constant_values=3)
    plotted(ringed, tmp_path / "a.png")
    assert judged(tmp_path / "a.png", "101", 3_000).refutation.wrong_count == 400


@pytest.mark.long
def test_a_figure_that_matplotlib_has_smoothed(tmp_path):
    plotted(stabilize(from_recipe("201", 30_000).lattice).heights, tmp_path / "a.png")
    facts = judged(tmp_path / "a.png", "201", 30_000)
    assert (facts.passed, "frame covers its outermost cells" in facts.reason) == (True, True)


@pytest.mark.parametrize(("size", "grains"), [("8x12", 200), ("10x13", 200), ("3x4", 0), ("400", 200)])
@pytest.mark.long
def test_a_grid_that_is_not_found_is_neither_proved_nor_refuted(tmp_path, size, grains):
    plotted(HEIGHTS, tmp_path / "a.png")
    with pytest.raises(UsageError, match="no grid of"):
        judged(tmp_path / "a.png", size, grains)


def test_what_is_no_picture_of_cells_is_refused(tmp_path):
    assert_refused(certified(tmp_path, COLOURS[HEIGHTS][1:]), "no grid of 9 rows and 12 columns")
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
