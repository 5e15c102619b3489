import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from harness.model import reference
from harness.model.presets import additions
from harness.sandpile.large.starting import read_lattice
from support import assert_refused, harness, with_json, write_files

RECIPE = ("--size", "9x14", "--grains", 300, "--preset", "ring", "--fill", 5)
START = additions("ring", 9, 14, 300) + 5
TRUTH = reference.stabilize(START)


@pytest.mark.long
@pytest.mark.parametrize("form", ["npy", "csv", "txt", "json"])
def test_each_form_is_written_and_certified(tmp_path, form):
    done, facts = with_json("stabilize", *RECIPE, "--out", f"h.{form}", "--odometer", f"o.{form}", cwd=tmp_path)
    assert f"630 initial + 300 added = {np.sum(TRUTH.heights)} final + {TRUTH.sink_loss} sink loss" in done.stdout
    assert np.array_equal(read_lattice(tmp_path / f"h.{form}"), TRUTH.heights)
    assert np.array_equal(read_lattice(tmp_path / f"o.{form}"), TRUTH.odometer)
    np.savetxt(tmp_path / "start.txt", START)
    done, proof = with_json("certify", "start.txt", f"h.{form}", cwd=tmp_path)
    assert done.returncode == 0
    for each in (facts, proof):
        assert (each["topplings"], each["sink_loss"]) == (TRUTH.topplings, TRUTH.sink_loss)


def test_a_picture_carries_its_recipe_and_hash(tmp_path):
    assert harness("stabilize", *RECIPE, "--out", "p.png", "--pixels-per-cell", 3, cwd=tmp_path).returncode == 0
    with Image.open(tmp_path / "p.png") as image:
        assert image.size == (42, 27)
        assert np.array_equal(np.array(image)[::3, ::3], TRUTH.heights)
        assert image.getpalette()[3:6] == [0x00, 0xBF, 0xFF]
        assert json.loads(image.text["recipe"])["grains"] == 300
        assert image.text["heights_sha256"] == hashlib.sha256(np.array(TRUTH.heights, "<i8")).hexdigest()


@pytest.mark.long
def test_rows_of_digits_are_settled_by_the_other_file(tmp_path):
    (tmp_path / "start").write_text("433\n312\n123")
    (tmp_path / "final").write_text("210\n033\n223")
    assert harness("certify", "start", "final", cwd=tmp_path).returncode == 0
    assert_refused(harness("stabilize", "start", cwd=tmp_path), "--digits cells")
    assert "3x3" in harness("stabilize", "start", "--digits", "cells", cwd=tmp_path).stdout
    for start, final in (("433", "110"), ("1000", "0")):
        write_files(tmp_path, {"start": start, "final": final})
        assert harness("certify", "start", "final", cwd=tmp_path).returncode == 0


def test_a_small_result_is_printed_and_at_places_the_grains(tmp_path):
    done = harness("stabilize", "--size", "2x3", "--grains", 5, "--at", "0,1", cwd=tmp_path)
    assert done.stdout.splitlines()[:3] == ["1 1 1", "0 1 0", ""]


def test_a_refutation_gives_the_balance_the_cells_and_a_picture(tmp_path):
    (tmp_path / "final").write_text("0 1 0\n1 0 1\n0 1 1")
    done, facts = with_json("certify", "--size", 3, "--grains", 4, "final", "--difference", "d.png", cwd=tmp_path)
    assert (done.returncode, "That is 1 too many" in done.stdout) == (1, True)
    assert facts["refutation"]["wrong_cells"] == [{"row": 2, "column": 2, "claimed": 1, "right": 0}]
    with Image.open(tmp_path / "d.png") as image:
        red = (np.array(image.convert("RGB").resize((3, 3), Image.NEAREST)) == (0xD7, 0x19, 0x1C)).all(axis=2)
    assert np.argwhere(red).tolist() == [[2, 2]]


def test_a_wrong_claim_is_exit_1(tmp_path):
    (tmp_path / "start").write_text("3 3")
    (tmp_path / "final").write_text("0 0")
    done, facts = with_json("certify", "start", "final", cwd=tmp_path)
    assert (done.returncode, facts["passed"], facts["broken"]) == (1, False, "least-action")


@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        ("stabilize", "either a lattice file"),
        ("stabilize a.txt --grains 4", "either a lattice file"),
        ("stabilize missing.csv", "No such file"),
        ("stabilize a.txt --out a.txt", "is an input"),
        ("stabilize --size 9.5", "N or ROWSxCOLS"),
        ("stabilize --size 1000000", "past the limit"),
        ("stabilize --size 9 --grains 99999999999999999999", "past the limit"),
        ("stabilize --size 9 --grains -1", "grains must be"),
        ("stabilize --size 9 --preset centre", "did you mean 'center'"),
        ("stabilize --size 9 --out a.jpg", "must end in"),
        ("stabilize --size 9 --out a.png --pixels-per-cell 99999", "pixels"),
        ("stabilize --size 9 --palette mineral", "for a picture"),
        ("certify a.txt", "give START and FINAL"),
        ("certify --grains 3 a.txt b.txt", "give START and FINAL"),
        ("stabilize --size 3 a.txt", "holds 1x2 cells, not 3x3"),
        ("stabilize --size 3 --at 3,0", "from 0,0 to 2,2"),
        ("stabilize --size 9 --at 1,1 --preset ring", "drop --preset ring"),
        ("certify a.txt a.txt --difference d.jpg", "must end in"),
        ("certify a.txt b.txt", "the start is 1x2 but"),
    ],
)
def test_bad_usage(tmp_path, command, phrase):
    (tmp_path / "a.txt").write_text("4 4")
    (tmp_path / "b.txt").write_text("4")
    assert_refused(harness(*command.split(), cwd=tmp_path), phrase)
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["4", "4 4"]


def test_the_base_install_names_the_extra(tmp_path):
    script = "import sys; sys.modules['numba'] = None; from harness.cli import main; main()"
    command = [sys.executable, "-c", script, "stabilize", "--size", "9"]
    assert_refused(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True), '".[full]"')
