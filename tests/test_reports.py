import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from harness.errors import UsageError
from harness.mutants.mutant import Edit
from harness.reports import junit, markdown, stryker
from harness.reports.terminal import audit as terminal
from harness.reports.terminal.page import Page
from harness.results.acceptance import Acceptance
from harness.runtime.output import whole_files
from support import audit_edits, before_toppling, harness

NASTY = "[bold]<b>&```|@x ![i](u) :smile: \x1b[2J"


@pytest.fixture(scope="module")
def result():
    edits = [
        Edit("killed", "", ">= THRESHOLD", ">= 5"),
        before_toppling("crashed", "1 / 0"),
        before_toppling("hung", "while True: pass"),
        before_toppling("accepted", "pass"),
        before_toppling(f"survived {NASTY}", f"'''{NASTY}\n```\n<img src=x>'''"),
    ]
    return audit_edits(edits, accepted={"accepted": Acceptance(NASTY)})


def test_the_terminal_shows_markup_as_text(result):
    console = Console(file=io.StringIO(), width=200)
    terminal.show(Page(console), result)
    assert console.file.getvalue().count(NASTY.replace("\x1b", "\\x1b")) >= 4
    assert "\x1b" not in console.file.getvalue()


def test_junit_fails_survivors_and_the_gate_and_skips_the_accepted(result):
    suite = ElementTree.fromstring(junit.render(result))[0]
    assert [case[0].tag for case in suite] == ["system-out"] * 3 + ["skipped", "failure", "failure"]
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("6", "2", "1")
    assert "<b>&" in suite[3][0].get("message")
    assert float(suite.get("time")) >= float(suite[2].get("time")) > 0


def test_junit_of_no_mutants_is_not_green(result):
    assert ElementTree.fromstring(junit.render(replace(result, outcomes=()))).get("failures") == "1"


def test_markdown_keeps_outside_text_in_code(result):
    html = MarkdownIt("commonmark").enable("table").render(markdown.render(result))
    assert "<b>" not in html
    assert "<img" not in html
    assert "<td><code>[bold]&lt;b&gt;&amp;```|@x" in html
    assert "kill rate 75% (1 killed + 1 crashed + 1 hung of 4)" in html


def test_markdown_fits_a_pull_request_comment(result):
    survivor = result.outcomes[-1]
    wordy = replace(survivor, mutant=replace(survivor.mutant, replacement="x" * 2000))
    sources = (replace(wordy.mutant.source, path=f"{number}.py") for number in range(40))
    apart = (replace(wordy, mutant=replace(wordy.mutant, id=each.path, source=each)) for each in sources)
    text = markdown.render(replace(result, outcomes=tuple(apart)))
    assert len(text) < 65_536
    assert "does not fit" in text


def test_stryker_locations_rebuild_each_mutant(result):
    report = json.loads(stryker.render(result))
    file = report["files"]["model/stabilizer.py"]
    lines = file["source"].splitlines(keepends=True)
    for mutant, outcome in zip(file["mutants"], result.outcomes, strict=True):
        start, end = (sum(map(len, lines[: at["line"] - 1])) + at["column"] - 1 for at in mutant["location"].values())
        assert file["source"][:start] + mutant["replacement"] + file["source"][end:] == outcome.mutant.text
    assert [each["status"] for each in file["mutants"]] == [
        "Killed",
        "Killed",
        "Timeout",
        "Ignored",
        "Survived",
    ]
    tests = {test["id"] for test in report["testFiles"][""]["tests"]}
    assert {"stability"} <= set(file["mutants"][0]["killedBy"]) <= tests
    assert (file["mutants"][1]["killedBy"], set(file["mutants"][1]["coveredBy"])) == ([], tests)


def test_every_format_is_written_also_when_the_gate_is_missed(tmp_path):
    files = [word for name in ("json", "junit", "markdown", "stryker") for word in (f"--{name}", f"out/{name}")]
    done = harness("audit", "--only", "stack-is-queue", "--invariants", "cap", *files, cwd=tmp_path)
    assert done.returncode == 1
    assert sum("stack-is-queue" in path.read_text() for path in (tmp_path / "out").iterdir()) == 4


def test_a_failed_write_leaves_the_old_files(tmp_path):
    (tmp_path / "a").write_text("old")

    def write():
        with whole_files(tmp_path / "a", tmp_path / "b") as (first, _):
            first.write(b"new")
            raise OSError(28, "No space left on device")

    with pytest.raises(UsageError, match="No space"):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]
