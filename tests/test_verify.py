import copy
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from harness.errors import UsageError
from harness.model.lattice import as_rows
from harness.model.result import Schedule
from harness.mutants.registry import REGISTRY, reference_source
from harness.sandpile.edition import receipt as writer
from harness.sandpile.edition.recipe import Look, Physics
from harness.sandpile.edition.study import conduct
from harness.sandpile.reference.loader import LoadedStabilizer
from harness.sandpile.verification.verify import verify_contents
from support import FIXTURES, ROOT, assert_refused, harness, with_json, write_files

KEPT = FIXTURES / "editions" / "format-1"
RECEIPT, PICTURE = ((KEPT / name).read_bytes() for name in ("receipt.json", "edition.svg"))


def failed_check(receipt, picture=None):
    return next((check.name for check in verify_contents(receipt, picture).checks if check.state == "mismatch"), None)


@pytest.mark.parametrize(
    "receipt",
    [*FIXTURES.glob("editions/*/receipt.json"), *ROOT.glob("docs/pictures/*/receipt.json")],
    ids=lambda path: path.parent.name,
)
def test_every_kept_edition_verifies(receipt, tmp_path):
    done, facts = with_json("verify", receipt.parent, cwd=tmp_path)
    assert (done.returncode, {check["state"] for check in facts["checks"]}) == (0, {"pass"})


def test_saving_again_changes_nothing():
    indented = json.dumps(json.loads(RECEIPT), indent=4, sort_keys=True).replace("\n", "\r\n")
    tree = ElementTree.fromstring(PICTURE)
    ElementTree.indent(tree)
    assert verify_contents(indented.encode("utf-8-sig"), PICTURE.replace(b"\n", b"\r\n")).passed
    assert verify_contents(RECEIPT, ElementTree.tostring(tree, xml_declaration=True)).passed


def paths(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, child in children:
        yield from paths(child, (*path, key))


def test_no_field_can_be_changed_retyped_or_removed():
    original = json.loads(RECEIPT)
    for *parents, key in [path for path in paths(original) if path and path not in (("format",), ("recipe",))]:
        for change in ("changed", "retyped", "removed"):
            holder = forged = copy.deepcopy(original)
            for parent in parents:
                holder = holder[parent]
            value = holder[key]
            if change == "removed":
                del holder[key]
            elif type(value) is int:
                holder[key] = value + 1 if change == "changed" else float(value)
            else:
                holder[key] = "other" if change == "changed" else [None]
            assert failed_check(json.dumps(forged).encode()), (parents, key, change)
    assert failed_check(json.dumps({**original, "signed_by": "someone"}).encode()) == "form"


def test_a_forgery_with_fresh_hashes_fails_the_certificate():
    study = conduct(Physics(size=9, fill=3, grains=0))
    heights = np.full((9, 9), 3)
    heights[[0, -1]] -= 1
    heights[:, [0, -1]] -= 1
    forged = replace(study.queue, heights=as_rows(heights), odometer=((1,) * 9,) * 9, sink_loss=36, topplings=81)
    result = verify_contents(writer.render(replace(study, queue=forged, stack=forged), Look()), None)
    assert [check.state for check in result.checks[:4]] == ["pass", "pass", "pass", "mismatch"]
    assert "toppled too often" in result.reason


def test_the_tie_mutants_receipt_fails_the_replay():
    study = conduct(Physics(size=9, grains=100))
    [tie] = (entry for entry in REGISTRY if entry.id == "seeded-tie-corruption")
    queue = LoadedStabilizer(tie.apply(reference_source()).text)(study.case.start, Schedule.QUEUE, 10**6, 0)
    assert failed_check(writer.render(replace(study, queue=queue), Look())) == "queue"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'<use href="#h3"', b'<use href="#h2"'),
        (b'<use href="#h3"', b'<use opacity="0" href="#h3"'),
        (b'<use href="#t16"', b'<use href="#t15"'),
        (b'viewBox="0 0 1000', b'viewBox="0 0 999'),
        (b'viewBox="0 0 144', b'viewBox="16 0 144'),
        (b'aria-labelledby="title" ', b""),
        (b">300 grains", b">301 grains"),
        (b">recipe ", b">recipe 0"),
        (b'rx="2"', b'rx="6"'),
        (b"says nothing", b"says much"),
        (b"<defs>", b"<style>use{display:none}</style><defs>"),
        (b"<defs>", b"<script>alert(1)</script><defs>"),
        (b'<g id="marks">', b'<g id="marks" transform="rotate(90)">'),
        (b'<g id="caption">', b'<rect width="999" height="999"/><g id="caption">'),
        (b'<g id="difference">', b'<g id="difference"><use href="#h3"/>'),
    ],
)
def test_a_changed_picture_is_a_mismatch(old, new):
    assert old in PICTURE
    assert failed_check(RECEIPT, PICTURE.replace(old, new, 1)) == "picture"


@pytest.mark.parametrize(
    ("receipt", "picture", "message"),
    [
        (RECEIPT[:-40], None, "cut short"),
        (b"\xff\x00\xfe", None, "cut short"),
        (b"[" * 100_000, None, "cut short"),
        (b"[]", None, "not a receipt"),
        (RECEIPT.replace(b'"format": 1', b'"format": 2'), None, "upgrade"),
        (RECEIPT.replace(b"{", b'{"sink_loss": 0,', 1), None, "twice"),
        (RECEIPT, PICTURE[:-40], "cut short"),
        (RECEIPT, b'<!DOCTYPE svg [<!ENTITY a "aaaa">]>' + PICTURE, "document type"),
        (RECEIPT, b'<?xml-stylesheet href="a.css"?>' + PICTURE, "processing instruction"),
        (RECEIPT, b"<g>" * 50_000 + b"</g>" * 50_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hostile_content_is_refused(receipt, picture, message):
    with pytest.raises(UsageError, match=message):
        verify_contents(receipt, picture)


def test_the_command_on_false_missing_huge_and_endless_files(tmp_path):
    shutil.copytree(KEPT, tmp_path / "e")
    picture = tmp_path / "e" / "edition.svg"
    picture.write_bytes(PICTURE.replace(b"#h3", b"#h0"))
    assert harness("verify", "e", cwd=tmp_path).returncode == 1
    assert "no picture was checked" in harness("verify", "e/receipt.json", cwd=tmp_path).stdout
    os.truncate(picture, 10**10)
    assert_refused(harness("verify", "e", cwd=tmp_path), "past the limit")
    picture.unlink()
    assert_refused(harness("verify", "e", cwd=tmp_path), "edition.svg is missing")
    os.mkfifo(picture)
    assert_refused(harness("verify", "e", cwd=tmp_path), "not a file")


def test_each_picture_finds_its_own_receipt_whatever_their_names(tmp_path):
    other = ROOT / "docs" / "pictures" / "mineral"
    names = {"edition.svg": KEPT, "receipt (1).json": KEPT, "edition (1).svg": other, "receipt.json": other}
    for name, folder in names.items():
        shutil.copy(folder / name.replace(" (1)", ""), tmp_path / name)
    write_files(tmp_path, {"logo.svg": "<svg/>", "receipt-from-a-shop.json": "{}"})
    done = harness("verify", "edition (1).svg", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "edition (1).svg and receipt.json")
    assert harness("verify", "receipt.json", "edition.svg", cwd=tmp_path).returncode == 1
    done, facts = with_json("verify", ".", cwd=tmp_path)
    assert (done.returncode, facts["reason"]) == (0, "2 editions: 2 pass")
    (tmp_path / "forged.svg").write_bytes(PICTURE.replace(b"#h3", b"#h0"))
    (tmp_path / "receipt.json").unlink()
    done, facts = with_json("verify", ".", cwd=tmp_path)
    assert (done.returncode, facts["passed"], facts["reason"]) == (1, False, "3 editions: 1 error, 1 pass, 1 mismatch")
    assert_refused(harness("verify", "edition (1).svg", cwd=tmp_path), "no receipt with the recipe id")


def test_the_reader_loads_no_writer_and_no_stabilizer():
    script = "import sys, harness.sandpile.verification.verify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    writers = ("harness.sandpile.edition", "harness.sandpile.palettes")
    shared = (*writers, "harness.model.stabilizer", "harness.model.presets", "numba")
    assert [name for name in loaded if name.startswith(shared)] == []
