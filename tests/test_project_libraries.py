"""Hypothesis and child processes work as they do without us, also where a private interface has changed."""

import os
import subprocess
import sys

import pytest

from support import ROOT, audited, linux_only, mostly_long, verdicts, with_json, write_files

ZERO = "def f():\n    return 0\n"


@pytest.mark.with_plugins
def test_a_profile_that_is_registered_again_applies_and_settings_read_as_the_users(tmp_path):
    conftest = "from hypothesis import settings\nsettings.register_profile('ci', settings(), max_examples=300)"
    tests = """
        import mine
        from hypothesis import Phase, given, settings, strategies as st
        @given(st.integers(0, 299))
        def test_it(n): assert not (mine.f() and n == 217)
        def test_settings(): assert Phase.shrink in settings().phases and settings(deadline=5).deadline
    """
    facts = audited(tmp_path, ZERO, tests, files={"conftest.py": conftest}, CI="true")
    assert facts["mutants"][0]["killed_by"] == ["test_it.py::test_it"]


@pytest.mark.parametrize("derandomize", mostly_long(["", "derandomize=True"], ""))
@pytest.mark.with_plugins
def test_the_examples_are_those_of_plain_pytest_also_in_ci(derandomize, tmp_path):
    tests = f"""
        import pathlib, mine
        from hypothesis import given, settings, strategies as st
        def test_it():
            drawn, file = [], pathlib.Path("drawn")
            @settings(database=None, {derandomize})
            @given(st.integers(), st.text())
            def draw(number, text): drawn.append((number, text))
            draw()
            file.exists() or file.write_text(ascii(drawn))
            assert file.read_text() == ascii(drawn) and not mine.f()
    """
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": tests})
    plain = [sys.executable, "-m", "pytest", "--hypothesis-seed=0"]
    subprocess.run(plain, cwd=tmp_path, env={}, check=True, capture_output=True)
    assert verdicts(audited(tmp_path, ZERO, tests, CI="true")) == ["killed"]


_NEEDS_A_CONSTANT = """
    import mine
    from hypothesis import given, settings, strategies as st
    @settings(max_examples=400)
    @given(st.integers())
    def test_it(n): assert mine.f() in (0, 500003) or n != 500003
"""


@pytest.mark.long
@pytest.mark.with_plugins
def test_a_kill_by_a_constant_that_only_another_test_loads_is_shown_by_the_whole_suite(tmp_path):
    files = {"other.py": "LIMIT = 500003", "test_other.py": "import other\ndef test_other(): pass"}
    [mutant] = audited(tmp_path, ZERO, _NEEDS_A_CONSTANT, files=files, tests_at=".")["mutants"]
    assert (mutant["verdict"], mutant["shown_by"]) == ("killed", [])


@pytest.mark.long
def test_a_constant_that_the_mutant_has_replaced_is_not_drawn_to_kill_it(tmp_path):
    assert verdicts(audited(tmp_path, ZERO.replace("0", "500003"), _NEEDS_A_CONSTANT)) == ["survived"]


def test_find_shrinks_and_keeps_its_own_number_of_examples(tmp_path):
    tests = """
        import mine
        from hypothesis import find, strategies as st
        def test_it(): assert find(st.integers(), lambda n: n + mine.f() >= 20) == 20
    """
    [mutant] = audited(tmp_path, ZERO, tests, "--examples", 1)["mutants"]
    assert (mutant["verdict"], "AssertionError" in str(mutant["kills"])) == ("killed", True)


def mutant_when_installed(folder, tests):
    """The project is installed as editable in an environment that sees our own packages too."""
    project, environment = folder / "project", folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    paths = [project / "src", ROOT, *(entry for entry in sys.path if entry.endswith("-packages"))]
    (next(environment.glob("lib/*/site-packages")) / "a.pth").write_text("".join(f"{path}\n" for path in paths))
    write_files(project, {"src/mine.py": ZERO, "test_it.py": tests, "pytest.ini": ""})
    command = [environment / "bin" / "python", "-m", "harness"]
    return with_json("audit", "--source", "src", "--operators", "mutmut", cwd=project, command=command)[1]["mutants"][0]


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.check_output([sys.executable, '-c', CODE], env={'LANG': 'C'}, cwd='/')",
        pytest.param(
            "subprocess.check_output([sys.executable, '-X', 'dev', '-uI', '-c', CODE])", marks=pytest.mark.long
        ),
    ],
)
def test_a_program_with_an_environment_of_its_own_gets_the_mutant(start, tmp_path):
    tests = f"""
        import subprocess, sys
        CODE = "import mine; print(mine.f())"
        def test_it(): assert {start} == b"0\\n"
        def test_exact(): assert subprocess.check_output("env", env={{"PATH": {os.defpath!r}}}).count(b"=") == 1
    """
    assert mutant_when_installed(tmp_path, tests)["killed_by"] == ["test_it.py::test_it"]


@linux_only
@pytest.mark.long
def test_a_survivor_is_not_judged_if_a_program_imports_the_users_own_file(tmp_path):
    tests = """
        import subprocess, sys, mine
        def test_it(): assert subprocess.check_output(["env", "-i", sys.executable, "-Bc", CODE]) == b"0\\n"
        CODE = "import mine; print(mine.f())"
    """
    mutant = mutant_when_installed(tmp_path, tests)
    assert (mutant["verdict"], "imports src/mine.py from outside" in mutant["detail"]) == ("blocked", True)


# Each leaves the library working, under other private names.
_RENAMED = {
    "pytest": """
        from _pytest import runner
        runner.SetupState.teardown_to = runner.SetupState.teardown_exact
        del runner.SetupState.teardown_exact
        for function in (runner.pytest_runtest_teardown, runner.pytest_sessionfinish):
            names = tuple(name.replace("teardown_exact", "teardown_to") for name in function.__code__.co_names)
            function.__code__ = function.__code__.replace(co_names=names)
    """,
    "hypothesis": """
        from hypothesis import core
        class Hiding(type(core)):
            StateForActualGivenExecution = property(lambda module: getattr(object(), "gone"))
        core.__class__ = Hiding
    """,
}


@pytest.mark.long
@pytest.mark.parametrize("library", _RENAMED)
@pytest.mark.with_plugins
def test_where_a_private_name_is_gone_the_audit_takes_the_public_way(library, tmp_path):
    write_files(tmp_path, {"site/sitecustomize.py": _RENAMED[library]})
    tests = """
        import mine
        from hypothesis import given, strategies as st
        class TestFirst:
            def test_it(self): mine.unchecked()
        class TestSecond:
            @given(st.booleans())
            def test_it(self, flag): assert not (flag and mine.f())
    """
    source = ZERO + ZERO.replace("f()", "unchecked()")
    assert verdicts(audited(tmp_path / "project", source, tests, PYTHONPATH=str(tmp_path / "site"))) == [
        "killed",
        "survived",
    ]
