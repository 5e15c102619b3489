"""The audit of a user's project gives the matrix that running pytest on each mutant would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.mutants.generator import generate
from harness.project.workspace.layout import read_source
from support import FIXTURES, audited, contents, harness, mostly_long, verdicts, with_json

TRICKY = FIXTURES / "projects" / "tricky"


def by_change(facts):
    """Each mutant, by the line that it puts in."""
    added = ((re.search(r"^\+\s*(.*)", mutant["diff"], re.MULTILINE), mutant) for mutant in facts["mutants"])
    return {line[1]: mutant for line, mutant in added if line}


@pytest.fixture(scope="module")
def tricky(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    project = shutil.copytree(TRICKY, folder / "project")
    before = contents(project)
    # As an editable install would, this points at the user's own files.
    done = harness(
        "audit",
        "--full-matrix",
        "--json",
        folder / "facts.json",
        cwd=project,
        PYTHONPATH=str(project / "src"),
        CI="true",
        # Its settings have an option of pytest-xdist.
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="",
    )
    assert done.returncode == 1, done.stderr
    assert contents(project) == before
    return json.loads((folder / "facts.json").read_text())


def failed_under_plain_pytest(mutant, folder):
    shutil.copytree(TRICKY, folder)
    (folder / mutant.source.path).write_text(mutant.text)
    conftest = "from hypothesis import Phase, settings\nsettings.register_profile('default', phases=[Phase.generate])\n"
    (folder / "conftest.py").write_text(conftest)
    test = folder / "tests" / "test_shop.py"
    test.write_text(test.read_text().replace("deadline=0.001", "deadline=None"))
    command = [sys.executable, "-m", "pytest", "-o", "addopts=", "-rfE", "--tb=no", "--assert=plain"]
    environment = {**os.environ, "PYTHONPATH": "src", "TMPDIR": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, set(re.findall(r"^(?:FAILED|ERROR) (\S+::\w+)", done.stdout, re.MULTILINE))


@pytest.mark.long
def test_the_matrix_is_what_plain_pytest_gives_on_each_mutant(tricky, tmp_path):
    reported = {mutant["id"]: mutant for mutant in tricky["mutants"]}
    mutants = [mutant for file in TRICKY.rglob("shop/*.py") for mutant in generate(read_source(file, TRICKY)).mutants]
    assert {mutant.id for mutant in mutants} == set(reported)
    for mutant in mutants:
        exit_code, failed = failed_under_plain_pytest(mutant, tmp_path / mutant.id)
        ours = reported[mutant.id]
        assert {name.partition("[")[0] for name in ours["killed_by"]} == failed, mutant.diff()
        assert ours["verdict"] == ("killed" if failed else "crashed" if exit_code else "survived"), mutant.diff()


@pytest.mark.long
def test_the_report_says_what_was_raised_and_what_no_test_reaches(tricky):
    mutants = by_change(tricky)
    assert (
        "TypeError: unsupported operand" in mutants["RATE = None"]["kills"]["tests/test_shop.py::test_tax"]["evidence"]
    )
    assert "failed at import with" in mutants["SIZES = None"]["detail"]
    assert [mutants[line]["reached"] for line in ("if price > 101:", "return price - 10")] == [True, False]
    assert {mutant["differs"] for mutant in tricky["mutants"]} == {None}
    assert "tests/test_shop.py::test_only_touches_them" in tricky["kill_nothing"]
    assert "tests/test_shop.py::test_closure_made_at_import" in tricky["sole_kills"]
    assert "tests/test_shop.py::test_skipped" not in tricky["invariants"]


@pytest.mark.long
def test_only_the_tests_that_reach_a_mutant_are_run(tricky):
    assert [by_change(tricky)[line]["tried"] for line in ("return 4", "return price - 10")] == [1, 0]


@pytest.mark.long
@pytest.mark.with_plugins
def test_first_kill_gives_the_same_verdicts_and_claims_no_more(tricky, tmp_path):
    _, facts = with_json("audit", "--jobs", 1, cwd=shutil.copytree(TRICKY, tmp_path / "project"))
    for quick, full in zip(facts["mutants"], tricky["mutants"], strict=True):
        assert quick["verdict"] == full["verdict"]
        assert len(quick["killed_by"]) == bool(full["killed_by"])
    assert (facts["sole_kills"], facts["minimal_set"], facts["kill_nothing"]) == ({}, [], tricky["kill_nothing"])


@pytest.mark.long
def test_a_test_that_needs_an_earlier_one_is_not_credited_with_a_kill(tmp_path):
    tests = """
        import mine
        state = []
        def test_prepares(): state.append(1)
        def test_needs_it():
            mine.f()
            assert state
        {}
    """
    # With a later test that prepares it too, the suite passes backwards, and only the control can tell.
    for later in ("", "def test_prepares_too(): state.append(1)"):
        [mutant] = audited(tmp_path, "def f():\n    return 1\n", tests.format(later))["mutants"]
        assert mutant["verdict"] == "survived"


def test_a_test_that_only_reads_the_cache_is_run_though_its_neighbours_run_the_line(tmp_path):
    tests = """
        from mine import f
        def test_first(): f(1), f(2)
        def test_exact(): assert f(2) == 6
        def test_last(): f(2), f(5)
    """
    facts = audited(tmp_path, "from functools import cache\n@cache\ndef f(n):\n    return n * 3\n", tests)
    assert facts["kill_rate"] == 100


def test_files_that_a_run_opens_or_leaves_do_not_reach_the_next(tmp_path):
    tests = """
        import os, mine
        CASES = open("cases.txt")
        def test_it():
            os.mkdir("left")
            for line in CASES: assert mine.f(int(line)) == 7
    """
    facts = audited(tmp_path, "def f(n):\n    return n * 2 + 1\n", tests, "--jobs", 1, files={"cases.txt": "3"})
    assert facts["kill_rate"] == 100


def test_every_mutant_meets_the_same_random_numbers(tmp_path):
    tests = f"""
        import random, mine
        def test_it():
            if mine.f() != 1:
                with open({str(tmp_path / "log")!r}, "a") as log: print(random.random(), file=log)
    """
    audited(tmp_path / "project", "ONE = 1\ndef f():\n    return ONE + 0\n", tests, "--allow-write", tmp_path / "log")
    drawn = (tmp_path / "log").read_text().split()
    assert (len(drawn) > 1, len(set(drawn))) == (True, 1)


@pytest.mark.long
def test_hangs_and_deaths_end_one_test_only(tmp_path):
    source = "def f():\n    return 0\n"
    tests = """
        import os, sys, threading, mine
        def test_spins():
            while mine.f(): pass
        def test_dies():
            mine.f() and os._exit(3)
        def test_deadlocks():
            mine.f() and threading.Event().wait()
        def test_exits():
            mine.f() and sys.exit(0)
        def test_is_interrupted():
            if mine.f(): raise KeyboardInterrupt
    """
    [mutant] = audited(tmp_path, source, tests, "--full-matrix")["mutants"]
    assert mutant["killed_by"] == ["test_it.py::test_exits", "test_it.py::test_is_interrupted"]
    for name, verdict in (("spins", "hung"), ("dies", "crashed"), ("deadlocks", "hung")):
        _, facts = with_json(
            "audit", "--source", "mine.py", "--tests", f"test_it.py::test_{name}", "--operators", "mutmut", cwd=tmp_path
        )
        assert [(each["verdict"], each["killed_by"]) for each in facts["mutants"]] == [(verdict, [])]


@pytest.mark.parametrize(
    "wait",
    mostly_long(
        [
            "signal.signal(signal.SIGALRM, lambda *_: event.set()); signal.setitimer(0, 0.5); event.wait()",
            "threading.Timer(0.5, event.set).start(); event.wait()",
        ]
    ),
    ids=["alarm", "thread"],
)
def test_a_wait_for_a_lock_is_no_deadlock_while_something_may_end_it(wait, tmp_path):
    tests = f"import signal, threading, mine\nevent = threading.Event()\ndef test_it():\n    if mine.f(): {wait}"
    assert verdicts(audited(tmp_path, "def f():\n    return 0\n", tests)) == ["survived"]


def test_a_program_that_a_test_starts_runs_the_mutant(tmp_path):
    tests = """
        import subprocess, sys
        def test_it(): assert subprocess.check_output([sys.executable, "-m", "mine"]) == b"1\\n"
    """
    mutants = by_change(audited(tmp_path, "def f():\n    return 1\nprint(f())\nunused = 5\n", tests))
    assert [mutants[line]["verdict"] for line in ("return 2", "unused = 6")] == ["killed", "survived"]
    assert mutants["unused = 6"]["reached"] is None


@pytest.mark.long
def test_a_compiled_function_runs_the_mutant(tmp_path):
    source = "import numba\n@numba.njit(cache=True)  # pragma: no mutate\ndef f():\n    return 1\n"
    mutants = by_change(audited(tmp_path, source, "from mine import f\ndef test_it(): assert f() == 1"))
    assert mutants["return 2"]["verdict"] == "killed"


def test_a_thread_started_at_import_is_there_for_every_mutant(tmp_path):
    tests = """
        import concurrent.futures, mine
        POOL = concurrent.futures.ThreadPoolExecutor(1)
        POOL.submit(int).result()
        def test_it(): assert POOL.submit(mine.f).result()
    """
    assert audited(tmp_path, "def f():\n    return 1\n", tests)["mutants"][0]["verdict"] == "survived"


@pytest.mark.parametrize(
    "source",
    [
        "\ufeffdef f():\r\n    return len('é') + 1\r\n".encode(),
        "# coding: latin-1\ndef f():\n\treturn len('é') + 1".encode("latin-1"),
    ],
)
def test_source_as_editors_save_it(source, tmp_path):
    mutants = by_change(audited(tmp_path, source, "import mine\nassert mine.f()\ndef test_it(): assert mine.f() == 2"))
    assert mutants["return len('é') + 2"]["verdict"] == "killed"


@pytest.mark.long
@pytest.mark.with_plugins
def test_hypothesis_is_seeded_and_shrinks_only_in_explain(tmp_path):
    log = tmp_path / "log"
    tests = f"""
        from hypothesis import given, settings, strategies as st
        from mine import f
        @settings(max_examples=20)
        @given(st.integers(0, 90))
        def test_it(n):
            if f():
                with open({str(log)!r}, "a") as log: print(n, file=log)
                assert n < 30, "too large"
    """
    drawn, allowed = [], ("--allow-write", log)
    for seed in (0, 0, 1):
        [mutant] = audited(tmp_path / "project", "def f():\n    return 0\n", tests, "--seed", seed, *allowed)["mutants"]
        drawn.append([int(line) for line in log.read_text().split()])
        log.unlink()
    assert drawn[0] == drawn[1] != drawn[2]
    assert all(len({n for n in numbers if n >= 30}) == 1 for numbers in drawn)
    told = harness(
        "explain", mutant["id"], "--source", "mine.py", "--tests", "test_it.py", *allowed, cwd=tmp_path / "project"
    )
    for part in ("test_it.py::test_it", "AssertionError: too large", "assert 30 < 30", "n=30"):
        assert part in told.stdout
    assert not list(Path(tmp_path).rglob(".hypothesis"))


@pytest.mark.long
def test_a_kill_that_the_whole_suite_hides_does_not_put_every_test_in_the_smallest_set(tmp_path):
    source = "SCALE = [1]  # pragma: no mutate\ndef f():\n    return 1\ndef g():\n    return 1\n"
    tests = """
        import mine
        def test_hides(): mine.SCALE[0] = 0; assert mine.g() == 1
        def test_alone(): assert mine.f() * mine.SCALE[0] == mine.SCALE[0]
        def test_idle(): pass
    """
    smallest = audited(tmp_path, source, tests, "--full-matrix")["minimal_set"]
    assert smallest == ["test_it.py::test_hides", "test_it.py::test_alone"]
