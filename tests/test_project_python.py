"""The tests run on the user's own Python, which has only pytest and gains nothing."""

import os
import shutil
import sys

import pytest

from harness.errors import UsageError
from harness.project.workspace.python import find_python
from support import (
    assert_refused,
    audited,
    contents,
    environment_with,
    harness,
    not_as_root,
    packages_of,
    verdicts,
    write_files,
)

ZERO = "def f():\n    return 0\n"
OWN = ("audit", "--source", "mine.py")


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = environment_with(
        tmp_path_factory.mktemp("theirs"), "pytest", "pluggy", "iniconfig", "packaging", "pygments"
    )
    # Compiling this gives a warning, and loading its bytecode does not.
    write_files(packages_of(folder), {"noisy.py": "0 is 0"})
    return folder


@pytest.mark.long
def test_the_tests_and_their_programs_get_that_python_and_nothing_of_ours(theirs, tmp_path):
    tests = f"""
        import importlib.util, os, subprocess, sys, warnings
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            import noisy
        with open({str(tmp_path / "log")!r}, "a") as log: log.write("compiled " if warned else "loaded ")
        def test_environment():
            assert sys.prefix == os.environ["VIRTUAL_ENV"] == {str(theirs)!r}
            assert not any(map(importlib.util.find_spec, ("harness", "hypothesis", "numpy")))
        def test_program():
            script = "import sys, mine; print(sys.prefix, mine.f())"
            assert subprocess.check_output(["python", "-c", script], text=True) == sys.prefix + " 0\\n"
    """
    before = contents(theirs)
    facts = audited(tmp_path / "project", ZERO, tests, "--python", theirs, "--allow-write", tmp_path / "log")
    assert (verdicts(facts), contents(theirs)) == (["killed"], before)
    assert facts["notes"][0].startswith(f"Python {sys.version.split()[0]} at {theirs}/bin/python, with pytest ")
    first, *later = (tmp_path / "log").read_text().split()
    assert (first, set(later)) == ("compiled", {"loaded"})


def test_a_python_that_cannot_run_the_tests_is_refused_with_the_fix(tmp_path):
    write_files(tmp_path, {"mine.py": ZERO, "pyproject.toml": '[tool.harness]\npython = "bare"'})
    packages = packages_of(environment_with(tmp_path / "bare"))
    write_files(packages, {"pytest-7.3.2.dist-info/METADATA": "Version: 7.3.2", "pip/__init__.py": ""})
    assert_refused(harness(*OWN, cwd=tmp_path), "has pytest 7.3.2", "bare/bin/python -m pip install 'pytest>=7.4'")
    assert harness(*OWN, "--list", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("given", "phrase"),
    [("missing", "neither a Python nor"), (".", "neither a Python nor"), ("true", "does not run as Python")],
)
def test_anything_else_is_refused(given, phrase, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=phrase):
        find_python(given, tmp_path, tmp_path)


@not_as_root
def test_a_python_in_a_closed_folder_is_refused(tmp_path):
    (tmp_path / "closed").mkdir(mode=0)
    with pytest.raises(UsageError, match="neither a Python nor"):
        find_python(str(tmp_path / "closed" / "python"), tmp_path, tmp_path)


def posing_as(version, folder):
    pose = f"import platform; platform.python_version = lambda: {version!r}"
    write_files(packages_of(environment_with(folder)), {"pose.pth": pose})
    return str(folder)


def test_too_old_a_python_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"(?s)3\.9\.18 .* too old.*uv venv --python 3\.10"):
        find_python(posing_as("3.9.18", tmp_path), tmp_path, tmp_path)


@pytest.mark.parametrize("receipt", ["uv-receipt.toml", "pipx_metadata.json"])
def test_a_tool_takes_the_active_environment_and_then_the_projects(receipt, tmp_path, monkeypatch):
    def found():
        return find_python(None, tmp_path / "member", tmp_path).prefix

    own, active, conda = (str(environment_with(tmp_path / name)) for name in (".venv", "active", "conda"))
    monkeypatch.setenv("VIRTUAL_ENV", active)
    monkeypatch.setenv("CONDA_PREFIX", conda)
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "work")
    assert found() == sys.prefix
    write_files(tmp_path, {f"tool/{receipt}": ""})
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "tool"))
    assert found() == active
    monkeypatch.delenv("VIRTUAL_ENV")
    assert found() == conda
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert found() == own
    shutil.rmtree(own)
    monkeypatch.setenv("PATH", f"{active}/bin{os.pathsep}{os.defpath}")
    assert found() == active


def test_list_gives_each_mutants_place_and_edit_and_runs_no_test(tmp_path):
    write_files(tmp_path, {"mine.py": f"{ZERO}A = 5\n", "test_it.py": "1 / 0"})
    options = (*OWN, "--list", "--operators", "mutmut")
    first, *_, last = harness(*options, cwd=tmp_path).stdout.splitlines()
    assert (first[:13], first[23:], last) == (
        "mine.py:2  f-",
        "  return 0 -> return 1",
        "3 mutants in 1 file. None was tried.",
    )
    assert "1 mutant in" in harness(*options, "--shard", "2/2", cwd=tmp_path).stdout
    assert_refused(harness(*options, "--json", "x.json", cwd=tmp_path), "drop --json")


@pytest.mark.long
def test_a_long_list_gives_totals_for_each_file(tmp_path):
    write_files(tmp_path, {"mine.py": f"def f():\n    return {[0] * 201}\n", "other.py": ZERO})
    options = (*OWN, "--source", "other.py", "--list", "--operators", "mutmut")
    shown = harness(*options, cwd=tmp_path).stdout
    assert shown.split("\n")[:2] == ["    201  mine.py", "      1  other.py"]
    assert shown.endswith("202 mutants in 2 files. None was tried. --all lists them.\n")
    assert harness(*options, "--all", cwd=tmp_path).stdout.count(" -> ") == 202
