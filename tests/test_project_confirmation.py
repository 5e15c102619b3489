"""A kill is the mutant's doing, and advice about tests is safe to follow."""

import pytest

from harness.api import run_audit
from harness.errors import IncompleteError
from harness.project.settings import ProjectSettings
from support import assert_refused, audited, harness, verdicts, with_json, write_files

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"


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


def test_first_kill_credits_no_test_from_which_a_slow_earlier_one_hides_the_mutant(tmp_path):
    source = "OPEN = set()  # pragma: no mutate\ndef unlock(code):\n    OPEN.update([0] * (code == 7))\n"
    tests = """
        import time, mine
        def test_wrong_code(): mine.unlock(0), time.sleep(0.2)
        def test_right_code(): mine.unlock(7); assert mine.OPEN
    """
    facts = audited(tmp_path, source, tests, "--first-kill")
    assert [each["verdict"] for each in facts["mutants"] if "!= 7" in each["diff"]] == ["survived"]


def test_a_survivor_does_not_hide_a_mutant_that_changes_the_interpreters_state(tmp_path):
    source = "import gc\ndef pause():\n    gc.disable()\ndef resume():\n    gc.enable()\n"
    tests = """
        import gc, mine
        def test_pauses(): mine.pause()
        def test_resumes(): mine.resume()
        def test_is_on(): assert gc.isenabled()
    """
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests})
    assert verdicts(with_json(*OWN[:5], "--first-kill", cwd=tmp_path)[1]) == ["survived", "killed"]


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
        if stage == "mutants swapped in":
            for file in (tmp_path / "scratch").rglob("test_it.py"):
                file.unlink()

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
    _, facts = with_json(*OWN, cwd=advised)
    assert verdicts(facts) == ["killed", "hung", "crashed", "killed"]
    assert set(facts["kill_nothing"]) <= {"test_it.py::test_idle"}
    assert "test_it.py::test_hangs" in facts["minimal_set"]
    kept = [word for test in facts["minimal_set"] for word in ("--tests", test)]
    assert verdicts(with_json(*OWN[:3], *OWN[5:], *kept, cwd=advised)[1]) == verdicts(facts)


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
    facts = audited(tmp_path, ZERO + ZERO.replace("f()", "g()"), tests)
    assert (facts["kill_nothing"], len(facts["minimal_set"])) == (["test_it.py::test_idle"], 3)


@pytest.mark.parametrize("part", [("--shard", "1/4"), ("--only", "generated")])
@pytest.mark.long
def test_a_partial_run_calls_no_test_needless(part, advised):
    done, facts = with_json(*OWN, *part, "--markdown", "m.md", cwd=advised)
    assert (facts["partial"], facts["kill_nothing"], facts["minimal_set"]) == (True, [], [])
    for text in (done.stdout, (advised / "m.md").read_text()):
        assert "kill nothing" not in text
        assert " set that " not in text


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
