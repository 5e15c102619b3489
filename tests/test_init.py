"""`harness init` finds a project's source and tests, and overwrites nothing."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from harness.errors import UsageError
from harness.options.loading import load_settings
from harness.setup.guessing import guess_source, guess_tests
from harness.setup.run import Given, initialize
from harness.setup.runners import runner_of
from harness.setup.workflow import FILE, installing, workflow_text
from support import ROOT, contents, environment_with, harness, write_files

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
        ("src/my_app/x.py src/b/x.py", 'project.name = "My-App"', "src"),
        ("my_app/x.py b/x.py", 'project.name = "My-App"', "my_app"),
        ("tags/x.py sample_tags/x.py", 'project.name = "django-tags"', "tags"),
        ("one.py two.py", 'tool.poetry.name = "two"', "two.py"),
        ("a/x.py b/x.py tests/x.py", 'tool.coverage.run.source = ["b", "tests", "../a", "/"]', "b"),
        ("a/x.py a/in/x.py b.py c.py", 'tool.setuptools.packages = ["a", "a.in"]', "a"),
        ("a/x.py b/x.py", 'tool.setuptools.packages.find.include = ["a*"]', "a"),
        ("lib/a/x.py b/x.py", 'tool.poetry.packages = [{include = "a", from = "lib"}]', "lib/a"),
        ("app.py setup.py test_app.py docs/conf.py scripts/x.py .venv/x.py", None, "app.py"),
        ("api/__init__.py project.py migrations/env.py", None, "api"),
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
        initialize(Given(), github=True)
    assert contents(Path()) == before
    initialize(Given(["b"]), github=False)
    assert Path("harness.toml").read_text() == '[tool.harness]\nsource = ["b"]\n'


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_file_keeps_its_formatting_and_a_second_run_changes_nothing(saved, project):
    text = saved("# Ours.\n[project]\nname   = 'app'  # as it was\n\n[tool.harness]\nseed = 3\n\n[tool.other]\nx=1\n")
    project("app.py tests/test_a.py", text.encode())
    initialize(Given(), github=True)
    written = Path("pyproject.toml").read_bytes().decode()
    assert re.sub(r'(source|tests) = \["(app.py|tests)"\]\r?\n', "", written) == text
    assert tomllib.loads(written.lstrip("\ufeff"))["tool"]["harness"] == {
        "seed": 3,
        "source": ["app.py"],
        "tests": ["tests"],
    }
    FILE.write_text("mine")
    before = contents(Path())
    assert sum("left as it is" in each for each in initialize(Given(), github=True).findings) == 2
    with pytest.raises(UsageError, match="names a source already"):
        initialize(Given(["app.py"]), github=False)
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("names", "pyproject", "told"),
    [
        ("src/a/x.py src/b/x.py src/tests/x.py", 'tool.coverage.run.source = ["a"]', "src/b"),
        ("a/x.py b/x.py c.py tools/__init__.py docs/conf.py setup.py", 'project.name = "a"', "b, c.py, tools"),
        ("src/a/x.py server/x.py", "", "server"),
        ("src/a/x.py tests/x.py testing/x.py", "", None),
        ("src/a/x.py testing/__init__.py", "", "testing"),
    ],
)
def test_a_package_that_is_left_out_is_named(names, pyproject, told, project):
    project(names, pyproject)
    findings = initialize(Given(), github=False).findings
    assert [each.rpartition(": ")[2] for each in findings if each.startswith("Not mutated")] == [told] * bool(told)


CASE = "class A(TestCase): pass"
MANAGE = 'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "my.settings")'


@pytest.mark.parametrize(
    ("files", "runner", "settings"),
    [
        ({"tests/test_a.py": CASE}, "python -m unittest discover -s tests", None),
        ({"tests/test_a.py": CASE, "tests/__init__.py": ""}, "python -m unittest", None),
        ({"tests.py": CASE, "manage.py": MANAGE}, "python manage.py test", "my.settings"),
        (
            {"tests.py": CASE, "manage.py": "", "a/settings/test.py": ""},
            "python manage.py test --settings=a.settings.test",
            "a.settings.test",
        ),
        ({"web/tests.py": CASE, "web/manage.py": MANAGE}, "python web/manage.py test web", "my.settings"),
        ({"tests.py": CASE, "runtests.py": MANAGE}, "python runtests.py", "my.settings"),
        (
            {"tests.py": CASE, "tox.ini": "commands = django-admin test --settings a.b"},
            "python -m django test --settings=a.b",
            "a.b",
        ),
        ({"test_a.py": CASE, "manage.py": MANAGE, "conftest.py": ""}, None, None),
        ({"test_a.py": CASE, "manage.py": MANAGE, "setup.cfg": "[tool:pytest]"}, None, None),
        ({"test_a.py": CASE, "test_b.py": "def test_it(): pass"}, None, None),
        ({"test_a.py": "class TestIt: pass"}, None, None),
    ],
)
def test_the_projects_own_runner_is_told_from_its_files(files, runner, settings, project):
    write_files(project(""), files)
    found = runner_of(Path(), None, has_pytest=False)
    assert (found and str(found), found and found.settings) == (runner, settings)


def test_where_pytest_is_installed_and_finds_unittests_tests_nothing_narrows_it(project):
    write_files(project(""), {"test_a.py": CASE})
    assert runner_of(Path(), None, has_pytest=True) is None


def test_a_pythons_path_is_not_saved(project, tmp_path):
    project("app.py", "")
    done = initialize(Given(python=str(environment_with(tmp_path / "elsewhere"))), github=False)
    assert Path("pyproject.toml").read_text() == '[tool.harness]\nsource = ["app.py"]\n'
    assert done.next_steps[-1][1] == f"harness audit --python {tmp_path}/elsewhere"


def test_uv_sees_no_new_project_and_the_settings_stand_in_one_file(project):
    project("app.py")
    initialize(Given(), github=False)
    before = contents(Path())
    uv = [Path(sys.executable).with_name("uv"), "run", "--offline", "--no-cache", "--python", sys.executable, "true"]
    subprocess.run(uv, check=True)
    assert contents(Path()) == before
    project("", "project.name = 'app'")
    assert load_settings().source == ("app.py",)
    project("", "tool.harness.seed = 1")
    with pytest.raises(UsageError, match="keep them in one"):
        load_settings()
    write_files(project("", ""), {"harness.toml": "source = 'app.py'"})
    with pytest.raises(UsageError, match="under the heading"):
        load_settings()


@pytest.mark.parametrize(
    ("names", "pyproject", "commands"),
    [
        ("uv.lock", "dependency-groups = {tests = [], docs = []}", "uv sync --locked --group tests"),
        ("../uv.lock", "project = {}", "uv venv; uv pip install --editable ."),
        ("", "tool.poetry.group = {test = {}, docs = {}}", "uv venv; uvx poetry install --with test"),
        (
            "pdm.lock",
            "project.optional-dependencies.test = []",
            "uv venv; uvx --with 'hishel<2' pdm install --group test",
        ),
        (
            "requirements.txt requirements-dev.txt requirements-docs.txt",
            "project = {}",
            "uv venv; uv pip install -r requirements-dev.txt -r requirements.txt -r pyproject.toml",
        ),
        ("", "project.optional-dependencies.test = []", "uv venv; uv pip install --editable '.[test]'"),
    ],
)
def test_the_workflow_installs_the_project_as_its_files_say(names, pyproject, commands, project):
    folder = project(names, pyproject).resolve()
    assert "; ".join(installing(folder, folder).commands) == commands


@pytest.mark.parametrize(("pyproject", "lacking"), [("", "how to install"), ("project = {}", "any packages that only")])
def test_where_the_files_do_not_say_that_the_lines_to_fill_in_are_named(pyproject, lacking, project):
    project("app.py", pyproject)
    told = re.search(rf"lines (\d+) and (\d+), fill in {lacking}", str(initialize(Given(), github=True).findings))
    assert all('run: "uv venv' in FILE.read_text().splitlines()[int(number) - 1] for number in told.groups())


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert harness("--version", cwd=ROOT).stdout == f"harness {version}\n"


def test_the_workflows_python_is_one_that_the_project_allows(project):
    folder = project("", 'project.requires-python = ">=3.12, <4"').resolve()
    for found, written in (("3.10", "3.12"), ("3.13", "3.13")):
        assert f'version: "{written}"' in workflow_text(folder, folder, commands=[], python=found, origin=".", lines=1)


def test_names_stay_text_in_the_workflow(project):
    folder = project("").resolve() / 'a"${{ b }}'
    text = workflow_text(folder, folder.parent, commands=[], python="3.10", origin="./my clone; rm", lines=1)
    assert """working-directory: "a\\"${{ '${{' }} b }}"\n""" in text
    assert '''run: "uv tool install --python 3.11 './my clone; rm'"''' in text


@pytest.mark.parametrize(("lines", "shards"), [(2000, "[1, 2]"), (4500, "[1, 2, 3]"), (3, "[1]")])
def test_a_large_project_gets_more_shards_and_is_told_of_samples(lines, shards, project):
    write_files(project("app/test_it.py", ""), {"app/__init__.py": CODE * lines})
    steps = initialize(Given(), github=True).next_steps
    assert f"shard: {shards}\n" in FILE.read_text()
    assert (steps[-1][1] == "harness audit --sample 100") is (lines > 2000)


def test_the_references_audit_points_to_init_only_in_a_project(project):
    words = ("audit", "--list", "--only", "registry")
    assert "harness init" not in harness(*words, cwd=project("")).stderr + harness(*words, cwd=ROOT).stderr
    assert "harness init" in harness(*words, cwd=project("app.py", "")).stderr
    assert harness("init", cwd=Path()).stdout.startswith("source: app.py, the only code beside the tests\n")
