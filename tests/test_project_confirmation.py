"""A kill is the mutant's doing, and advice about tests is safe to follow."""

import os
from pathlib import Path

import pytest
from plain_pytest import truth

from harness.api import run_audit
from harness.errors import IncompleteError
from harness.project.settings import ProjectSettings
from harness.reports.wording import notes
from support import assert_refused, audited, harness, verdicts, with_json, write_files

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"


def shown_by(facts):
    return [mutant["shown_by"] for mutant in facts["mutants"]]


@pytest.mark.long
def test_state_that_expires_in_a_collected_session_kills_nothing(tmp_path):
    # Each session's token is good for four uses, by whichever of its forks.
    tests = """
        import mmap, mine
        USES = mmap.mmap(-1, 1)
        def test_it():
            USES[0] += 1
            mine.unchecked()
            assert mine.f() == 3 and USES[0] <= 4
    """
    source = "def f():\n    return 1 + 2\ndef unchecked():\n    return 1 + 2 + 3\n"
    assert verdicts(audited(tmp_path, source, tests, "--jobs", 1)) == ["killed"] * 3 + ["survived"] * 5


def test_a_failure_that_does_not_come_again_is_no_kill(tmp_path):
    once = tmp_path / "once"
    tests = (
        f"import os, mine\ndef test_it():\n    if mine.f() and not os.path.exists('{once}'): open('{once}', 'w'); 1 / 0"
    )
    assert verdicts(audited(tmp_path / "project", ZERO, tests, "--allow-write", once)) == ["survived"]
    assert once.exists()


def test_a_test_that_fails_alone_kills_although_an_earlier_one_would_hide_the_mutant(tmp_path):
    source = "SCALE = [1]  # pragma: no mutate\ndef f():\n    return 1\n"
    tests = """
        import mine
        def test_sets(): mine.SCALE[0] = 0
        def test_it(): assert mine.f() * mine.SCALE[0] == mine.SCALE[0]
    """
    assert shown_by(audited(tmp_path, source, tests)) == [["test_it.py::test_it"]]


@pytest.mark.long
def test_a_killer_that_needs_other_tests_is_shown_with_them(tmp_path):
    tests = """
        import mine
        SEEN = []
        def test_other(): pass
        def test_notes(): SEEN.append(mine.f())
        def test_needs_it(): mine.f(); assert SEEN == [0]
        def test_leaves(): SEEN.append(mine.g())
        def test_only_looks(): assert SEEN[-1] == 0
    """
    facts = audited(tmp_path, ZERO + ZERO.replace("f()", "g()"), tests)
    assert shown_by(facts) == [["test_it.py::test_notes", "test_it.py::test_needs_it"], []]


@pytest.mark.long
def test_a_test_that_passes_only_on_its_third_run_kills_nothing(tmp_path):
    tests = """
        import mine
        RUNS = []
        def test_first(): RUNS.extend("ab")
        def test_it(): RUNS.append(mine.f()); assert len(RUNS) == 3
    """
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["survived"]


@pytest.mark.long
def test_rows_from_a_tests_own_earlier_runs_kill_nothing(tmp_path):
    source = "def notes(rows, owner):\n    return [body for who, body in rows if who == owner]\n"
    tests = """
        import sqlite3, uuid, pytest, mine
        @pytest.fixture(scope="session")
        def database(tmp_path_factory):
            made = sqlite3.connect(tmp_path_factory.mktemp("data") / "notes.db")
            yield made.executescript("CREATE TABLE notes (owner, body)")
            made.close()
        def test_it(database):
            database.execute("INSERT INTO notes VALUES (?, 'milk')", [owner := uuid.uuid4().hex])
            assert mine.notes(database.execute("SELECT * FROM notes").fetchall(), owner) == ["milk"]
    """
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests})
    _, facts = with_json(*OWN[:5], cwd=tmp_path)
    assert ["if True]" in each["diff"] for each in facts["mutants"] if each["verdict"] != "killed"] == [True]


@pytest.mark.long
def test_a_failed_subtest_counts_only_against_its_own_mutant(tmp_path):
    tests = """
        import mine
        def test_part(subtests):
            with subtests.test(): assert mine.f(0) == 3
        def test_whole(): assert mine.f(1) == 10
    """
    facts = audited(tmp_path, "def f(n):\n    return 3 + n * 2 + n * 5\n", tests, "--full-matrix", "--jobs", 1)
    for mutant in facts["mutants"]:
        found = truth(tmp_path, mutant, ["test_it.py"])
        assert set(mutant["killed_by"]) == found.failed, mutant["diff"]


@pytest.mark.long
def test_a_test_that_takes_two_seconds_longer_is_not_hung(tmp_path):
    tests = """
        import time, mine
        def test_it():
            began = time.process_time()
            while time.process_time() - began < 2 * mine.f(): pass
    """
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["survived"]


@pytest.mark.long
def test_a_hang_waits_while_other_tests_look_for_a_kill(tmp_path):
    tests = "import mine\ndef test_spins():\n    while mine.f(): pass\ndef test_it(): assert not mine.f()"
    assert shown_by(audited(tmp_path, ZERO, tests)) == [["test_it.py::test_it"]]


@pytest.mark.long
def test_gevents_loop_has_nothing_of_ours_to_wait_for(tmp_path):
    tests = "import gevent, mine\ndef test_it(): gevent.joinall(None if mine.f() + mine.g() else [])"
    files = {"conftest.py": "from gevent import monkey\nmonkey.patch_all()"}
    facts = audited(tmp_path, ZERO + ZERO.replace("f()", "g()"), tests, "--jobs", 1, files=files)
    assert verdicts(facts) == ["survived"] * 2


@pytest.mark.long
def test_the_command_that_shows_a_kill_works_where_pytest_is_run(tmp_path):
    tests = "import pytest, mine\n@pytest.mark.parametrize('n', [mine.N])\ndef test_it(n): assert n == 0"
    write_files(tmp_path, {"pytest.ini": "", "inner/mine.py": "N = 0\n", "inner/test_it.py": tests})
    mutant = with_json(*OWN, "--html", "page.html", cwd=tmp_path / "inner")[1]["mutants"][0]
    command = "python -m pytest ../inner/test_it.py::test_it"
    assert command in harness("explain", mutant["id"], *OWN[1:], cwd=tmp_path / "inner").stdout
    assert command in (tmp_path / "inner" / "page.html").read_text()
    edit = mutant | {"file": "mine.py"}
    statuses = [truth(tmp_path, each, command.split()[3:], start="inner").status for each in (None, edit)]
    assert statuses == [0, 1]


@pytest.mark.long
def test_a_survivor_does_not_hide_a_mutant_that_changes_the_interpreters_state(tmp_path):
    source = "import gc\ndef pause():\n    gc.disable()\ndef resume():\n    gc.enable()\n"
    tests = """
        import gc, mine
        def test_pauses(): mine.pause()
        def test_resumes(): mine.resume()
        def test_is_on(): assert gc.isenabled()
    """
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests})
    assert verdicts(with_json(*OWN[:5], cwd=tmp_path)[1]) == ["survived", "killed"]


@pytest.mark.long
def test_a_test_that_judges_text_is_left_out_and_named(tmp_path):
    tests = """
        import subprocess, sys, mine
        def test_runs(): mine.f()
        def test_formatted(): subprocess.run([sys.executable, "-m", "ruff", "format", "--check", "mine.py"], check=True)
        def test_linted(): subprocess.run([sys.executable, "-m", "ruff", "check", "mine.py"], check=True)
    """
    facts = audited(tmp_path, "def f():\n    x = 1\n    return max(x, 2)\n", tests)
    assert facts["invariants"] == ["test_it.py::test_runs"]
    assert "test_it.py::test_formatted, test_it.py::test_linted" in facts["notes"][2]
    assert all(set(mutant["killed_by"]) <= {"test_it.py::test_runs"} for mutant in facts["mutants"])
    assert "survived" in verdicts(facts)


@pytest.mark.long
def test_a_session_that_judges_text_is_incomplete(tmp_path):
    tests = "import mine\nassert len(open('mine.py').read()) < 30\ndef test_it(): mine.f()"
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": tests})
    assert_refused(harness(*OWN, cwd=tmp_path), "the source is only reformatted", code=4)


@pytest.mark.long
def test_a_wait_with_an_end_is_no_hang(tmp_path):
    waits = [
        "time.sleep({})",
        "threading.Event().wait({})",
        "asyncio.run(asyncio.sleep({}))",
        "os.system(f'sleep {{{}}}')",
        "signal.signal(14, print), signal.setitimer(0, 0.05 + {}), signal.pause()",
    ]
    source = "".join(f"def f{n}():\n    return 0\n" for n in range(len(waits)))
    tests = "import asyncio, os, signal, threading, time, mine\n"
    tests += "".join(f"def test_{n}(): {wait.format(f'2.8 * mine.f{n}()')}\n" for n, wait in enumerate(waits))
    assert verdicts(audited(tmp_path, source, tests, "--jobs", 4)) == ["survived"] * len(waits)


@pytest.mark.long
def test_one_seed_gives_one_order_of_a_set(tmp_path):
    tests = "import mine\ndef test_it(): assert not mine.f(), ''.join(set('abcdefghij'))"
    reports = [audited(tmp_path, ZERO, tests, PYTHONHASHSEED=chance) for chance in ("1", "2")]
    assert reports[0] == reports[1]
    assert audited(tmp_path, ZERO, tests, "--seed", 1)["mutants"] != reports[0]["mutants"]


def test_a_file_lost_from_our_copies_is_incomplete_not_a_crash(tmp_path, monkeypatch):
    def lose_file(stage, done, total, **details):
        if stage == "mutants tried":
            # Unlike `rglob`, this passes over a folder that a worker has just removed.
            for folder, _, _ in os.walk(tmp_path / "scratch"):
                Path(folder, "test_it.py").unlink(missing_ok=True)

    write_files(tmp_path, {"project/mine.py": ZERO, "project/test_it.py": "import mine\ndef test_it(): mine.f()"})
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    with pytest.raises(IncompleteError, match="working copy"):
        run_audit(ProjectSettings(source=("mine.py",), tests=("test_it.py",)), lose_file)


ADVISED = """
    import os, mine
    LEFT = []
    def test_idle(): pass
    def test_kills(): assert mine.checked() == 0
    def test_kills_too(): assert mine.checked() < 1
    def test_hangs():
        while mine.looping(): pass
    def test_dies(): mine.dying() and os._exit(1)
    def test_leaks(): LEFT.append(mine.leaking())
    def test_sees_the_leak(): assert not any(LEFT)
"""


@pytest.fixture
def advised(tmp_path):
    source = "".join(f"def {name}():\n    return 0\n" for name in ("checked", "looping", "dying", "leaking"))
    write_files(tmp_path, {"mine.py": source, "test_it.py": ADVISED})
    return tmp_path


@pytest.mark.long
def test_the_smallest_set_alone_detects_all_that_the_suite_does(advised):
    _, facts = with_json(*OWN, "--full-matrix", cwd=advised)
    assert verdicts(facts) == ["killed", "hung", "crashed", "killed"]
    assert (facts["kill_nothing"], facts["minimal_set_supporting"]) == (
        ["test_it.py::test_idle"],
        ["test_it.py::test_leaks"],
    )
    assert "test_it.py::test_hangs" in facts["minimal_set"]
    kept = [word for test in facts["minimal_set"] for word in ("--tests", test)]
    assert verdicts(with_json(*OWN[:3], *OWN[5:], *kept, cwd=advised)[1]) == verdicts(facts)


@pytest.mark.long
def test_a_test_that_tidies_up_between_two_others_is_kept(tmp_path):
    tests = """
        import mine
        ROWS = []
        def add(row): assert not ROWS and not ROWS.append(row)
        def test_first(): add(1); assert not mine.f()
        def test_tidies(): ROWS.clear()
        def test_second(): add(2); assert not mine.g()
        def test_idle(): pass
    """
    first_kills, matrix = (
        audited(tmp_path, ZERO + ZERO.replace("f()", "g()"), tests, *each) for each in ([], ["--full-matrix"])
    )
    assert first_kills["kill_nothing"] == matrix["kill_nothing"] == ["test_it.py::test_idle"]
    assert (len(matrix["minimal_set"]), matrix["minimal_set_supporting"]) == (3, ["test_it.py::test_tidies"])


@pytest.mark.long
def test_without_the_matrix_a_test_that_kills_only_what_others_do_is_not_called_idle(tmp_path):
    tests = """
        import mine
        def test_first(): assert mine.f() == 0 == mine.A
        def test_second(): assert mine.f() < 1
        def test_at_import(): assert mine.A < 1
        def test_idle(): mine.f()
    """
    write_files(tmp_path, {"mine.py": ZERO + "A = 0\n", "test_it.py": tests})
    done, facts = with_json(*OWN, cwd=tmp_path)
    assert (facts["kill_nothing"], facts["minimal_set"]) == (["test_it.py::test_idle"], [])
    assert "Tests that kill nothing (1)" in done.stdout


@pytest.mark.parametrize("part", [("--shard", "1/4"), ("--only", "generated")])
@pytest.mark.long
def test_a_partial_run_calls_no_test_needless(part, advised):
    done, facts = with_json(*OWN, *part, "--markdown", "m.md", cwd=advised)
    assert (facts["partial"], facts["kill_nothing"], facts["minimal_set"]) == (True, [], [])
    for text in (done.stdout, (advised / "m.md").read_text()):
        assert "kill nothing" not in text
        assert " set that " not in text


@pytest.mark.long
def test_source_that_is_linked_from_outside_is_mutated_and_what_is_passed_over_is_named(tmp_path):
    project = tmp_path / "project"
    write_files(tmp_path, {"elsewhere/mine.py": ZERO})
    tests = "from pkg.sub import mine\ndef test_it(): assert not mine.f()"
    write_files(
        project, {"pkg/__init__.py": "", "pkg/build/made.py": ZERO, "pkg/setup.py": ZERO, "tests/test_it.py": tests}
    )
    (project / "pkg" / "sub").symlink_to(tmp_path / "elsewhere")
    (project / "pkg" / "loop").symlink_to(project / "pkg")
    done, facts = with_json("audit", "--source", "pkg", "--tests", "tests", *OWN[5:], cwd=project)
    assert [(mutant["file"], mutant["verdict"]) for mutant in facts["mutants"]] == [("pkg/sub/mine.py", "killed")]
    assert "pkg/build/made.py, pkg/setup.py" in done.stdout
    assert (tmp_path / "elsewhere" / "mine.py").read_text() == ZERO


@pytest.mark.long
def test_the_search_for_idle_tests_gives_up_where_it_would_take_long(tmp_path, monkeypatch):
    tests = "import time, mine\ndef test_it(): assert mine.A == [0] * 8\ndef test_idle(): time.sleep(0.5)"
    write_files(tmp_path, {"mine.py": f"A = {[0] * 8}", "test_it.py": tests})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.project.advice._LEAST_SECONDS", 1)
    result = run_audit(ProjectSettings(source=("mine.py",), operators=("number.lowered",), no_cache=True))
    assert (result.gate.passed, result.matrix.idle) == (True, [])
    assert any("would take too long" in note for note in notes(result))


@pytest.mark.long
def test_a_test_that_clears_a_cache_for_a_killer_is_not_idle(tmp_path):
    source = (
        "import functools\nON = []  # pragma: no mutate\n@functools.cache\ndef f():\n    return 1 if ON else None\n"
    )
    tests = """
        import mine
        def test_fills(): mine.f(); assert mine.A == 5
        def test_clears(): mine.f.cache_clear()
        def test_it(): mine.ON.append(0); assert mine.f() != 2
    """
    facts = audited(tmp_path, f"{source}A = 5", tests)
    assert (facts["kill_nothing"], shown_by(facts).count(["test_it.py::test_it"]) > 0) == ([], True)


@pytest.mark.long
@pytest.mark.parametrize(
    "value",
    [
        "subprocess.check_output([sys.executable, '-c', 'import mine; print(mine.f())'])",
        "inspect.getsource(mine.f)[20:]",
    ],
)
def test_what_is_made_from_the_source_as_the_tests_are_collected_is_the_mutants_too(value, tmp_path):
    tests = f"import inspect, subprocess, sys, mine\nEARLY = {value}\ndef test_it(): assert mine.f() == int(EARLY)"
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["survived"]


@pytest.mark.long
def test_a_test_that_turns_out_to_be_flaky_stops_the_audit(tmp_path):
    # The session's forks share the count. Once both mutants have been seen, the original fails twice.
    tests = """
        import mmap, mine
        COUNTS = mmap.mmap(-1, 2)
        def test_it():
            COUNTS[0] |= mine.f() + 2 * mine.g()
            assert not mine.f() + mine.g()
            COUNTS[1] += COUNTS[0] == 3
            assert COUNTS[1] not in (1, 2)
    """
    write_files(tmp_path, {"mine.py": ZERO + ZERO.replace("f()", "g()"), "test_it.py": tests})
    assert_refused(harness(*OWN, "--jobs", 1, cwd=tmp_path), "test_it.py::test_it is flaky", code=3)
