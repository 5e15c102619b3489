import json
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import MismatchError
from harness.model import reference
from harness.mutants.registry import REGISTRY, reference_source
from harness.sandpile.edition import export, picture
from harness.sandpile.edition.recipe import Look, Physics, RecipeError, parse
from harness.sandpile.edition.study import conduct
from harness.sandpile.palettes import PALETTES
from support import FIXTURES, assert_refused, harness, with_json

SMALL = ("edition", "--size", 9, "--grains", 200)
KEPT = "--size 11 --preset seeded --seed 7 --grains 300 --fill 1 --crop 1 --scale percentile --palette nocturne"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_writers_reproduce_the_newest_kept_edition(tmp_path):
    done = harness("edition", *KEPT.split(), "--out", "new/folder", cwd=tmp_path)
    assert done.returncode == 0
    assert contents(tmp_path / "new" / "folder") == contents(FIXTURES / "editions" / "format-1")


@settings(max_examples=25)
@given(
    st.builds(
        Physics,
        size=st.sampled_from((9, 11, 15)),
        fill=st.integers(0, 3),
        preset=st.sampled_from(("center", "ring", "seeded")),
        seed=st.integers(0, 2**53 - 1),
        grains=st.sampled_from((0, 1, 4, 17, 40, 333)),
    ),
    st.builds(Look, st.sampled_from(list(PALETTES)), st.integers(0, 4), st.sampled_from(("log", "percentile"))),
)
def test_any_recipe_verifies_and_its_look_leaves_the_hashes_alone(physics, look):
    study = conduct(physics)
    plain, styled = (json.loads(export.files(study, each)["receipt.json"]) for each in (Look(), look))
    assert plain["hashes"] == styled["hashes"]
    assert (plain["recipe_id"] == styled["recipe_id"]) == (look == Look())


@pytest.mark.long
def test_at_the_cap_nothing_is_exported_and_the_exact_cap_is_named(tmp_path):
    done, facts = with_json(*SMALL, "--cap", 50, "--out", "e", cwd=tmp_path)
    needed = facts["needed_cap"]
    assert (done.returncode, facts["queue"]["topplings"]) == (4, 50)
    assert facts["invariants"]["schedule-agreement"] == "unresolved"
    assert f"--cap {needed}" in done.stdout
    assert harness(*SMALL, "--cap", needed - 1, "--out", "e", cwd=tmp_path).returncode == 4
    assert not (tmp_path / "e").exists()
    assert harness(*SMALL, "--cap", needed, "--out", "e", cwd=tmp_path).returncode == 0


@pytest.mark.long
def test_another_edition_is_not_overwritten_unasked(tmp_path):
    for _ in range(2):
        assert harness(*SMALL, "--out", "e", cwd=tmp_path).returncode == 0
    before = contents(tmp_path / "e")
    assert_refused(harness(*SMALL, "--crop", 1, "--out", "e", cwd=tmp_path), "--force")
    assert contents(tmp_path / "e") == before
    (tmp_path / "e" / "edition.svg").write_text("retouched")
    assert_refused(harness(*SMALL, "--out", "e", cwd=tmp_path), "--force")
    assert harness(*SMALL, "--out", "e", "--force", cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "e") == before


@pytest.mark.parametrize(
    "typed",
    [
        *({"size": text} for text in ("10", "7", "67", "33.5", "nan", "inf", "", "3 3", "٣٣")),
        *({"grains": text} for text in ("-1", "100001", "1e3", "5,00", "9" * 5000)),
        {"fill": "4"},
        {"crop": "17"},
        {"palette": "Mineral"},
        {"scale": "linear"},
    ],
    ids=lambda typed: str(typed)[:20],
)
def test_bad_values_are_rejected_by_field(typed):
    with pytest.raises(RecipeError) as caught:
        parse(typed)
    assert caught.value.problems.keys() == typed.keys()


@pytest.mark.parametrize("entry", REGISTRY[:6], ids=lambda entry: entry.id)
def test_a_wrong_stabilizer_exports_nothing(entry, monkeypatch):
    namespace = {}
    exec(entry.apply(reference_source()).text, namespace)
    monkeypatch.setattr(reference, "Run", namespace["Run"])
    study = conduct(Physics(size=9, grains=300))
    assert study.state == "mismatch"
    with pytest.raises(MismatchError):
        export.files(study, Look())


def test_a_faulty_writer_exports_nothing(monkeypatch):
    study = conduct(Physics(size=9, grains=100))
    render = picture.render
    monkeypatch.setattr(picture, "render", lambda study, look: render(study, replace(look, palette="nocturne")))
    with pytest.raises(MismatchError, match="its own verification"):
        export.files(study, Look())


def contrast(*colours):
    def luminance(colour):
        channels = [byte / 255 for byte in bytes.fromhex(colour[1:])]
        linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("palette", PALETTES.values(), ids=PALETTES)
def test_contrast(palette):
    # WCAG asks 7 for enhanced text and 3 for graphics. The texture is meant to be quiet.
    against_ground = [contrast(tone, palette.ground) for tone in palette.tones]
    assert contrast(palette.ink, palette.ground) >= 7
    assert min(against_ground) >= 3
    assert all(heavier > 1.15 * lighter for lighter, heavier in pairwise(against_ground))
    assert contrast(palette.texture, palette.ground) >= 1.5
    assert min(contrast(tone, palette.texture) for tone in palette.tones) >= 2.5
