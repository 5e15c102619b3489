"""The docs are run: each page's `$` commands and Python blocks, in order, in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.mutants.choice import MUTMUT_OPERATORS
from harness.mutants.noise import Noise
from harness.mutants.operators import OPERATORS
from harness.options.loading import load_settings
from support import ROOT, require

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, body) for language, body in found if language in languages]


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "COLUMNS": "80"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)


@pytest.mark.long
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console", "python")], ids=lambda page: page.name
)
@pytest.mark.with_plugins
def test_commands_exit_and_print_as_shown(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples/lesson/answers.py", tmp_path / "examples/lesson/mine.py")
    for language, body in blocks(page, "console", "python"):
        for program in re.findall(r"\b(cc|node) ", body):
            require(shutil.which(program), program)
        if language == "python":
            done = run([sys.executable, "-c", body], tmp_path)
            assert done.returncode == 0, done.stderr
            continue
        for exchange in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
            command, *shown = exchange.splitlines()
            done = run(["bash", "-c", command], tmp_path)
            expected = re.search(r"# exit (\d)", command)
            assert done.returncode == (int(expected[1]) if expected else 0), command + done.stdout + done.stderr
            printed = (done.stdout + done.stderr).splitlines()
            assert [line for line in shown if line not in ("", "...") and line not in printed] == []


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor


def test_configuration_examples_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defaults = load_settings()
    for _, body in (block for page in PAGES for block in blocks(page, "toml")):
        Path("pyproject.toml").write_text(body)
        assert load_settings() != defaults


def test_each_operator_has_its_row_and_each_word_is_told():
    page = (ROOT / "docs" / "mutants.md").read_text().replace("` ⏎ `", "\n")
    for operator in OPERATORS:
        assert f"| `{operator.name}` | `{operator.before}` | `{operator.after}` |" in page
    for word in (*MUTMUT_OPERATORS, *Noise):
        assert f"`{word}`" in page
