"""`harness init` finds a project's source and tests, and overwrites nothing."""

import re
import tomllib
from pathlib import Path

import pytest

from harness.errors import UsageError
from harness.setup.guessing import guess_source, guess_tests
from harness.setup.run import initialize
from harness.setup.workflow import FILE, installing_commands, workflow_text
from support import ROOT, contents, harness, write_files

CODE = "A = 1\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Write these files in the current folder. Those given by name alone hold some code."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def write(names, pyproject=None):
        files = dict.fromkeys(names.split(), CODE)
        write_files(Path(), files if pyproject is None else files | {"pyproject.toml": pyproject})
        return Path()

    return write


@pytest.mark.parametrize(
    ("names", "pyproject", "source"),
    [
        ("src/a/x.py src/b/x.py", "", "src"),
        ("src/my_app/x.py src/b/x.py", 'project.name = "My-App"', "src/my_app"),
        ("one.py two.py", 'tool.poetry.name = "two"', "two.py"),
        ("a/x.py b/x.py tests/x.py", 'tool.coverage.run.source = ["b", "tests", "../a", "/"]', "b"),
        ("a/x.py a/in/x.py b.py c.py", 'tool.setuptools.packages = ["a", "a.in"]', "a"),
        ("a/x.py b/x.py", 'tool.setuptools.packages.find.include = ["a*"]', "a"),
        ("lib/a/x.py b/x.py", 'tool.poetry.packages = [{include = "a", from = "lib"}]', "lib/a"),
        ("app.py setup.py test_app.py docs/conf.py scripts/x.py .venv/x.py", None, "app.py"),
        ("api/__init__.py config.py migrations/env.py", None, "api"),
        ("project/x.py other/x.py", None, "project"),
        ("manage.py site/__init__.py shop/__init__.py", 'project.name = "site"', "shop site"),
        (
            "libs/a/src/a/x.py libs/b/b.py libs/c/c.py libs/d/d.py",
            'tool.uv.workspace = {members = ["libs/*", "."], exclude = ["libs/c"]}',
            "libs/a/src libs/b/b.py",
        ),
    ],
)
def test_the_source_comes_from_the_settings_and_then_from_the_layout(names, pyproject, source, project):
    folder = project(names, pyproject)
    write_files(folder, {f"libs/{name}/pyproject.toml": "" for name in "abc" if "libs" in names})
    guess = guess_source(folder)
    assert (" ".join(map(str, guess.paths)), guess.is_unclear) == (source, False)


@pytest.mark.parametrize(
    ("names", "pyproject", "tests"),
    [
        ("tests/test_a.py vendor/x/tests/test_b.py conftest.py", "", "tests"),
        ("tests/test_a.py", '[tool.pytest.ini_options]\ntestpaths = ["tests"]', ""),
        ("tests/test_a.py", '[tool.pytest.ini_options]\naddopts = "--doctest-modules"', ""),
        ("tests/test_a.py app/test_b.py", "", ""),
    ],
)
def test_tests_are_named_only_where_that_leaves_none_of_the_projects_out(names, pyproject, tests, project):
    assert " ".join(map(str, guess_tests(project(names, pyproject)).paths)) == tests


def test_an_unclear_source_is_named_and_nothing_is_written(project):
    before = contents(project("a/__init__.py b/__init__.py"))
    with pytest.raises(UsageError, match=r"harness init --source a --source b$"):
        initialize((), (), None, github=True)
    assert contents(Path()) == before
    initialize(["b"], (), None, github=False)
    assert Path("pyproject.toml").read_text() == '[tool.harness]\nsource = ["b"]\n'


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_file_keeps_its_formatting_and_a_second_run_changes_nothing(saved, project):
    text = saved("# Ours.\n[project]\nname   = 'app'  # as it was\n\n[tool.harness]\nseed = 3\n\n[tool.other]\nx=1\n")
    project("app.py tests/test_a.py", text.encode())
    initialize((), (), None, github=True)
    written = Path("pyproject.toml").read_bytes().decode()
    assert re.sub(r'(source|tests) = \["(app.py|tests)"\]\r?\n', "", written) == text
    assert tomllib.loads(written.lstrip("\ufeff"))["tool"]["harness"] == {
        "seed": 3,
        "source": ["app.py"],
        "tests": ["tests"],
    }
    FILE.write_text("mine")
    before = contents(Path())
    assert sum("left as it is" in each for each in initialize((), (), None, github=True).findings) == 2
    with pytest.raises(UsageError, match="names a source already"):
        initialize(["app.py"], (), None, github=False)
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("names", "pyproject", "commands"),
    [
        ("uv.lock", "dependency-groups = {tests = [], docs = []}", "uv sync --locked --group tests"),
        ("poetry.lock", "", "uv venv; uvx poetry install"),
        (
            "requirements.txt requirements-dev.txt requirements-docs.txt",
            "project = {}",
            "uv venv; uv pip install -r requirements-dev.txt -r requirements.txt pytest",
        ),
        ("", "project.optional-dependencies.test = []", "uv venv; uv pip install --editable '.[test]' pytest"),
    ],
)
def test_the_workflow_installs_the_project_as_its_files_say(names, pyproject, commands, project):
    assert "; ".join(installing_commands(project(names, pyproject))) == commands


def test_names_stay_text_in_the_workflow(project):
    folder = project("").resolve() / 'a"${{ b }}'
    text = workflow_text(folder, folder.parent, python="3.10", origin="./my clone; rm", lines=1)
    assert """working-directory: "a\\"${{ '${{' }} b }}"\n""" in text
    assert '''run: "uv tool install --python 3.11 './my clone; rm'"''' in text


@pytest.mark.parametrize(("lines", "shards"), [(2000, "[1, 2]"), (4500, "[1, 2, 3]"), (3, "[1]")])
def test_a_large_project_gets_more_shards_and_is_told_of_samples(lines, shards, project):
    write_files(project("app/test_it.py", ""), {"app/__init__.py": CODE * lines})
    steps = initialize([], [], None, github=True).next_steps
    assert f"shard: {shards}\n" in FILE.read_text()
    assert (steps[-1][1] == "harness audit --sample 100") is (lines > 2000)


def test_the_references_audit_points_to_init_only_in_a_project(project):
    words = ("audit", "--list", "--only", "registry")
    assert "harness init" not in harness(*words, cwd=project("")).stderr + harness(*words, cwd=ROOT).stderr
    assert "harness init" in harness(*words, cwd=project("app.py", "")).stderr
    assert harness("init", cwd=Path()).stdout.startswith("source: app.py, the only code beside the tests\n")
