"""Installed as a tool, as a team would do it. These need a package index, so only `make test-installs` runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
import yaml

from situations import DJANGO_PROJECT
from support import FIXTURES, ROOT, contents, require, write_files

pytestmark = [pytest.mark.installs, pytest.mark.with_plugins]
# A call at import, a generator, a coroutine and a method, since each Python compiles these in its own way.
SOURCE = """
    LIMIT = int("5")
    class Cart:
        def is_large(self, size):
            return size > LIMIT
    def firsts(rows):
        yield from (row[0] for row in rows)
    async def doubled(n):
        return n * 2
"""
TESTS = """
    import asyncio, mine
    def test_large(): assert mine.Cart().is_large(9) and not mine.Cart().is_large(1)
    def test_firsts(): list(mine.firsts([[1, 2]]))
    def test_doubled(): asyncio.run(mine.doubled(3))
"""


def pythons():
    """Return the oldest and the newest that can run users' tests."""
    found = subprocess.check_output([sys.executable, ROOT / ".ci" / "pythons.py"], text=True).splitlines()
    return [found[0], found[-1]]


class Shell:
    """It has uv, a folder of its own for tools, and no active environment."""

    def __init__(self, folder):
        (folder / "bin").mkdir(parents=True)
        for name in ("uv", "uvx"):
            (folder / "bin" / name).symlink_to(Path(sys.executable).with_name(name))
        (folder / "bin" / f"python3.{sys.version_info.minor}").symlink_to(Path(sys.executable).resolve())
        self.variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"} | {
            "PATH": f"{folder}/bin{os.pathsep}{os.defpath}",
            "UV_TOOL_DIR": str(folder / "tools"),
            "UV_TOOL_BIN_DIR": str(folder / "bin"),
            "UV_PYTHON": f"3.{sys.version_info.minor}",
            "UV_CACHE_DIR": str(folder.parent / "uv-cache"),
            "RUNNER_TEMP": str(folder),
            "GITHUB_STEP_SUMMARY": str(folder / "summary.md"),
        }

    def __call__(self, command, cwd, code=0):
        done = subprocess.run(["bash", "-ec", command], cwd=cwd, env=self.variables, capture_output=True, text=True)
        assert done.returncode == code, command + done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    shell = Shell(folder := tmp_path_factory.mktemp("wheel"))
    shell(f"uv build --wheel --out-dir . {ROOT} && uv tool install --compile-bytecode *.whl", folder)
    return shell


def test_the_base_install_works_in_a_folder_whose_names_clash_with_ours(from_wheel, tmp_path):
    write_files(tmp_path, dict.fromkeys(("model.py", "mutants/__init__.py"), "raise SystemExit('the wrong model')"))
    before = contents(tmp_path)
    from_wheel('"$UV_TOOL_DIR/sandpile-harness/bin/python" -m harness audit && harness explain early-stop', tmp_path)
    from_wheel(f"harness check {ROOT}/examples/stabilizers.py:in_place --max-side 12 --time 0", tmp_path)
    from_wheel(f"harness verify {FIXTURES}/editions/format-1", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("which", "requirement"), [(0, "pytest==7.4.0"), (1, "pytest")], ids=["oldest", "newest"])
def test_an_environment_with_only_pytest_is_audited_explained_and_left_as_it_was(
    which, requirement, from_wheel, tmp_path
):
    write_files(project := tmp_path / "project", {"mine.py": SOURCE, "tests/test_it.py": TESTS})
    from_wheel(
        f"uv venv --python {pythons()[which]} && uv pip install --python .venv {requirement} && harness init", project
    )
    before = contents(project)
    shown = from_wheel("harness audit --explain --json ../facts.json --html ../page.html", project, code=1)
    assert contents(project) == before
    assert f"\n  {from_wheel('.venv/bin/python -V', project).strip()} at .venv/bin/python" in shown
    facts = json.loads((tmp_path / "facts.json").read_text())
    explained = {
        (each["id"].partition("-")[0], each["explanation"]["answer"]) for each in facts["mutants"] if each["test"]
    }
    assert explained >= {("is_large", "untried"), ("firsts", "unchecked")}
    assert any(
        each["id"].startswith("doubled") and each["explanation"]["seen"]
        for each in facts["mutants"]
        if each["explanation"]
    )
    assert (facts["command"].split()[:2], facts["counts"]["killed"] > 0) == (["harness", "audit"], True)


@pytest.mark.parametrize("which", [0, 1], ids=["oldest", "newest"])
def test_an_environment_with_only_django_is_lent_pytest_and_left_as_it_was(which, from_wheel, tmp_path):
    write_files(tmp_path, DJANGO_PROJECT)
    from_wheel(f"uv venv --python {pythons()[which]} && uv pip install --python .venv 'django<6'", tmp_path)
    assert "finds as many" in from_wheel("harness init --source notes/sizes.py", tmp_path)
    before = contents(tmp_path)
    assert "(1 killed + 0 crashed + 0 hung of 2)" in from_wheel("harness audit --operators mutmut", tmp_path, code=1)
    assert contents(tmp_path) == before


def test_a_mutant_that_only_our_own_python_compiles_is_not_made(from_wheel, tmp_path):
    edit = '[[tool.harness.mutants]]\nid = "new"\nfile = "mine.py"\nold = "except "\nnew = "except* "\n'
    source = "try:\n    A = 1\nexcept OSError:\n    pass\n"
    write_files(tmp_path, {"mine.py": source, "pyproject.toml": f'[tool.harness]\nsource = "mine.py"\n{edit}'})
    require("3.10." in from_wheel(f"{pythons()[0]} -V", tmp_path), "Python 3.10")
    assert "  new  " in from_wheel(f"harness audit --list --python {pythons()[1]}", tmp_path)
    told = from_wheel(f"harness audit --list --python {pythons()[0]} 2>&1", tmp_path, code=2)
    assert "mutant new is not valid Python" in told


def run_job(job, clone, runner, code=0, **variables):
    """Run its commands as GitHub would, and return what the last one prints. That one may exit with `code`."""
    *installs, last = (step for step in job["steps"] if "run" in step)
    assert variables.keys() == last.get("env", {}).keys()
    for step in installs:
        runner(step["run"], clone)
    runner.variables |= variables
    return runner(last["run"], clone, code)


def test_the_workflow_gates_a_pull_request_from_the_first_day_and_finds_a_weakened_test(from_wheel, tmp_path):
    shutil.copytree(ROOT / "examples" / "shop", project := tmp_path / "project")
    write_files(project, {"shop.py": (project / "shop.py").read_text() + "# A long file.\n" * 2000})
    from_wheel("git init -b trunk && git config user.name a && git config user.email a@b", project)
    from_wheel("harness init --github && git add . && git commit -m first", project)
    text = (project / ".github/workflows/mutation-audit.yml").read_text()
    jobs = yaml.safe_load(text.replace("PATH-OR-GIT-URL", f"git+file://{ROOT}"))["jobs"]
    runner, clones = Shell(tmp_path / "runner"), (tmp_path / f"clone-{number}" for number in count())

    def on_a_fresh_clone(job, code=0, **variables):
        from_wheel(f"git clone {project} {(clone := next(clones))}", tmp_path)
        return run_job(jobs[job], clone, runner, code, **variables)

    def merged(branch, files):
        from_wheel(f"git checkout -b {branch}", project)
        write_files(project, files)
        from_wheel(f"git add . && git commit -m edit && git checkout trunk && git merge --no-ff {branch}", project)

    def whole_audit(code):
        shards = jobs["shard"]["strategy"]["matrix"]["shard"]
        assert shards == [1, 2]
        for shard in shards:
            on_a_fresh_clone("shard", SHARD=str(shard), SHARDS=str(len(shards)))
        return on_a_fresh_clone("merge", code)

    merged("untested", {"shop.py": (project / "shop.py").read_text() + "def untested():\n    return 1\n"})
    assert "0 hung of 3)" in on_a_fresh_clone("audit", code=1, BASE="HEAD^1")
    assert "untested" in (tmp_path / "runner" / "summary.md").read_text()
    assert "0 hung of 28)" in whole_audit(code=1)

    tests = (project / "tests/test_shop.py").read_text().replace("assert ", "_ = ")
    baseline = (tmp_path / "runner/report/mutation-baseline.txt").read_text()
    merged("baseline", {"mutation-baseline.txt": baseline})
    assert "0 new survivors" in on_a_fresh_clone("merge")
    merged("weaker", {"tests/test_shop.py": tests})
    assert "nothing to mutate" in on_a_fresh_clone("audit", BASE="HEAD^1")
    assert re.search(r"[1-9]\d* new survivors", whole_audit(code=1))


_PROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
_HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
# In each, the tests need `six`. The commands come before `init`.
KINDS = {
    "ignored-uv-lock": (
        {"pyproject.toml": _PROJECT + '[dependency-groups]\ndev = ["six"]', ".gitignore": "uv.lock"},
        "uv lock",
    ),
    "uv-workspace": (
        {
            "../pyproject.toml": '[dependency-groups]\ntest = ["six"]\n[tool.uv.workspace]\nmembers = ["project"]',
            "pyproject.toml": _PROJECT + _HATCH,
        },
        "uv lock",
    ),
    "poetry": (
        {"pyproject.toml": '[tool.poetry]\nname = "shop"\nversion = "1"\ngroup.test.dependencies.six = "*"'},
        "true",
    ),
    "pdm": ({"pyproject.toml": _PROJECT + '[tool.pdm.dev-dependencies]\ntest = ["six"]'}, "true"),
    "hatch": ({"pyproject.toml": _PROJECT + _HATCH + '[tool.hatch.envs.test]\ndependencies = ["six"]'}, "true"),
    "hatch-test": (
        {"pyproject.toml": _PROJECT + _HATCH, "hatch.toml": 'envs.hatch-test.extra-dependencies = ["six"]'},
        "true",
    ),
    "pipenv": ({"Pipfile": '[dev-packages]\nsix = "*"'}, "true"),
    "setup.cfg": (
        {
            "pyproject.toml": '[build-system]\nrequires = ["setuptools"]',
            "setup.cfg": "[metadata]\nname = shop\n[options]\npackages = shop\n[options.extras_require]\ntest = six",
        },
        "true",
    ),
    "requirements": ({"requirements.txt": "six"}, "true"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_workflow_installs_what_the_tests_need(kind, from_wheel, tmp_path):
    files, command = KINDS[kind]
    tests = "import six, shop\ndef test_it(): assert shop.f() == 0"
    project = tmp_path / "repository" / "project"
    write_files(project, {"shop/__init__.py": "def f():\n    return 0\n", "tests/test_it.py": tests} | files)
    commit = "git add .. && git -c user.name=a -c user.email=a@b commit -m first"
    from_wheel(f"git init .. && {command} && harness init --github && {commit} && git clone .. ../../clone", project)
    steps = yaml.safe_load((project / "../.github/workflows/mutation-audit.yml").read_text())["jobs"]["audit"]["steps"]
    [install] = (step["run"] for step in steps if step.get("name", "").startswith("Install the project"))
    from_wheel(f"{install} && harness audit --operators mutmut", tmp_path / "clone" / "project")
