"""Tests and mutants harm nothing outside their own folders, and leave nothing behind."""

import os
import shutil
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from support import (
    COMMAND,
    assert_refused,
    audited,
    contents,
    each_on_its_own_mutant,
    harness,
    linux_only,
    not_as_root,
    verdicts,
    without,
    write_files,
)

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"


@pytest.fixture
def outside(tmp_path):
    write_files(tmp_path / "outside", {"file": "precious", "folder/inner": "precious"})
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "link").symlink_to(tmp_path / "outside")
    return tmp_path / "outside"


def state_of(folder):
    return contents(folder), {path: path.stat().st_mode for path in folder.rglob("*")}


BY_PYTHON = [
    "open(f'{OUT}/file', 'w')",
    "open('link/new', 'x')",
    "shutil.rmtree(f'{OUT}/folder', ignore_errors=True)",
    "os.rename(f'{OUT}/file', 'here')",
    "os.truncate(f'{OUT}/file', 0)",
    "os.chmod(f'{OUT}/file', 0)",
    "os.utime(f'{OUT}/file', (0, 0))",
    "os.link(f'{OUT}/file', 'hard'); open('hard', 'w')",
    "sqlite3.connect(f'{OUT}/new.db').execute('create table t (c)')",
]
BY_A_CHILD = [
    "subprocess.run(['rm', '-rf', f'{OUT}/folder'], check=True)",
    "subprocess.run('echo x >> link/file', shell=True, env={})",
    "subprocess.run(['chmod', '0', f'{OUT}/file'])",
]


@linux_only
@pytest.mark.parametrize(
    ("lacking", "deeds", "note"),
    [
        ((), BY_PYTHON + BY_A_CHILD, None),
        (("landlock",), BY_PYTHON + BY_A_CHILD, "a seccomp filter alone"),
        (("landlock", "seccomp"), BY_PYTHON, "only by a Python audit hook"),
    ],
)
def test_a_mutant_that_writes_outside_is_blocked(lacking, deeds, note, outside):
    before = state_of(outside)
    facts = audited(
        outside.parent / "project", *each_on_its_own_mutant(deeds), OUT=str(outside), prefix=without(*lacking)
    )
    assert state_of(outside) == before
    assert verdicts(facts) == ["blocked"] * len(deeds)
    assert facts["mutants"][0]["detail"] == f"tried to write to {outside}/file"
    assert (facts["kill_rate"], facts["counts"]["blocked"]) == (0, len(deeds))
    assert [note in each for each in facts["notes"][2:]] == ([True] if note else [])


@linux_only
def test_a_write_that_landlock_refuses_unseen_is_no_kill(outside):
    before = state_of(outside)
    deeds = [
        BY_A_CHILD[0],
        "assert os.system('echo x >> link/file') == 0",
        "assert __import__('ctypes').CDLL(None).unlink(f'{OUT}/file'.encode()) == 0",
        "sqlite3.connect(':memory:').execute('attach ? as other', [f'{OUT}/new.db'])",
        "os.mkfifo(f'{OUT}/pipe')",
        "assert False",
    ]
    source, tests = each_on_its_own_mutant(deeds)
    facts = audited(outside.parent / "project", source, tests, OUT=str(outside), prefix=without("seccomp"))
    assert state_of(outside) == before
    assert verdicts(facts) == ["blocked"] * 5 + ["killed"]
    assert facts["mutants"][0]["detail"].startswith("failed after it ran a program")
    assert "Without seccomp" in facts["notes"][-1]


@linux_only
@pytest.mark.long
@pytest.mark.parametrize(("lacking", "verdict"), [(["seccomp"], "blocked"), (["seccomp", "landlock"], "killed")])
def test_a_compiled_module_that_was_loaded_before_the_fork_may_hide_a_refusal(lacking, verdict, tmp_path):
    tests = "import psutil, mine\ndef test_it(): assert not mine.f()"
    assert verdicts(audited(tmp_path, ZERO, tests, prefix=without(*lacking))) == [verdict]


@pytest.mark.long
def test_a_blocked_mutant_is_never_a_kill_and_can_be_accepted(outside):
    project = outside.parent / "project"
    tests = f"import mine\ndef test_a(): mine.f() and open('{outside}/new', 'w')\ndef test_b(): mine.f()"
    [mutant] = audited(project, ZERO, tests, "--junit", "j.xml")["mutants"]
    assert (mutant["verdict"], mutant["killed_by"]) == ("blocked", [])
    assert 'type="blocked"' in (project / "j.xml").read_text()
    assert verdicts(audited(project, ZERO, tests.replace("b(): ", "b(): assert not "))) == ["killed"]
    accepted = {"pyproject.toml": f'[tool.harness.accepted]\n"{mutant["id"]}" = "it only moves a cache"'}
    assert verdicts(audited(project, ZERO, tests, files=accepted)) == ["accepted"]


def test_what_fails_anyway_fails_as_it_would_have(outside):
    tests = f"""
        import os, pytest, mine
        def test_it():
            os.makedirs({str(outside)!r}, exist_ok=True)
            with pytest.raises(FileNotFoundError): open("{outside}/absent/file", "w")
            with pytest.raises(IsADirectoryError): open({str(outside)!r}, "w")
            print(file=open(os.devnull, "w")), print(file=open("/dev/stderr", "a")), os.openpty()
            assert not mine.f()
    """
    facts = audited(outside.parent / "project", ZERO, tests)
    assert (verdicts(facts), facts["notes"][2:]) == (["killed"], [])


def test_home_reads_like_the_real_one_and_is_private(tmp_path):
    home = tmp_path / "home"
    files = {".settings": "7", "log": "old", "Documents/letter": "precious", ".cache/app/stale": ""}
    write_files(home, files)
    tests = """
        import os, pathlib, shutil, mine
        HOME = pathlib.Path.home()
        def test_it():
            assert (HOME / ".settings").read_text() == "7"
            with (HOME / "log").open("a") as log: log.write("new")
            assert (HOME / "log").read_text() == "oldnew"
            shutil.rmtree(os.environ["XDG_CACHE_HOME"] + "/app")
            mine.f() and shutil.rmtree(HOME / "Documents")
    """
    before = contents(home)
    facts = audited(
        tmp_path / "project", ZERO, tests, "--no-cache", HOME=str(home), XDG_CACHE_HOME=str(home / ".cache")
    )
    assert contents(home) == before
    assert verdicts(facts) == ["blocked"]


@pytest.mark.long
@linux_only
@pytest.mark.parametrize("write", ["open(PATH, 'w').close()", "subprocess.run(['touch', PATH], check=True)"])
def test_tests_that_must_write_outside_are_told_the_option_and_then_take_turns(write, outside):
    project, path = outside.parent / "project", outside / "made by tests"
    tests = f"""
        import os, subprocess, time, mine
        PATH = {str(path)!r}
        def test_it():
            mine.f()
            assert not os.path.exists(PATH)
            {write}
            time.sleep(0.1)
            os.remove(PATH)
    """
    write_files(project, {"mine.py": "def f():\n    return 1 + 2 + 3\n", "test_it.py": tests})
    assert_refused(harness(*OWN, cwd=project), "test_it.py::test_it", f"--allow-write '{path}'")
    assert not path.exists()
    done = harness(*OWN, "--allow-write", path, "--jobs", 4, cwd=project)
    assert "(0 killed + 0 crashed + 0 hung of 5)" in done.stdout, done.stderr
    assert f"--allow-write '{path}'" in done.stdout


@pytest.mark.long
def test_an_allowed_path_opens_neither_its_neighbours_nor_the_project(outside):
    project = outside.parent / "project"
    source, tests = each_on_its_own_mutant(["open(f'{OUT}/file', 'w')", f"open('{project}/mine.py', 'w')"])
    allowing = audited(project, source, tests, "--allow-write", outside / "new", OUT=str(outside))
    assert verdicts(allowing) == ["blocked", "blocked"]
    allowing = audited(project, source, tests, "--allow-write", outside.parent, OUT=str(outside))
    assert verdicts(allowing) == ["survived", "blocked"]


HIDES_ITS_MEMORY = "import ctypes, sys; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); open(sys.argv[1], 'w')"


@linux_only
@pytest.mark.parametrize("lacking", [(), ("seccomp",)])
def test_an_allowed_file_does_not_open_its_folder_to_a_child_that_hides_its_memory(lacking, outside):
    tests = f"""
        import subprocess, sys, mine
        def test_it():
            path = "{outside}/" + ("beside" if mine.f() else "file")
            subprocess.run([sys.executable, "-c", {HIDES_ITS_MEMORY!r}, path], check=True)
    """
    allowed = ("--allow-write", outside / "file")
    facts = audited(outside.parent / "project", ZERO, tests, *allowed, prefix=without(*lacking))
    assert not (outside / "beside").exists()
    assert verdicts(facts) == ["blocked"]


@linux_only
def test_without_the_monitor_an_allowed_path_must_exist(outside):
    write_files(project := outside.parent / "project", {"mine.py": ZERO, "test_it.py": ""})
    done = harness(*OWN, "--allow-write", outside / "new", cwd=project, prefix=without("seccomp"))
    assert_refused(done, "does not exist", "make it first")


@linux_only
@not_as_root
def test_a_call_that_the_monitor_cannot_read_is_refused(outside):
    # The memory of a program that may be run but not read is hidden from everyone but root.
    os.chmod(touch := shutil.copy(shutil.which("touch"), outside.parent / "touch"), 0o111)
    source, tests = each_on_its_own_mutant([f"subprocess.run(['{touch}', f'{{OUT}}/beside'], check=True)"])
    project, allowed = outside.parent / "project", ("--allow-write", outside / "file")
    [mutant] = audited(project, source, tests, *allowed, OUT=str(outside))["mutants"]
    assert (mutant["verdict"], (outside / "beside").exists()) == ("blocked", False)
    assert mutant["detail"].endswith("could not inspect, in the program touch")
    write_files(project, {"test_it.py": f"import os, mine\ndef test_it(): os.system('{touch} here')"})
    assert_refused(harness(*OWN, cwd=project), "cannot be confined", "test_it.py::test_it")


def test_a_refusal_that_the_tests_shrug_off_is_named_and_blocks_no_mutant(outside):
    tests = f"""
        import contextlib, tempfile, mine
        def test_it():
            with contextlib.suppress(OSError): open("{outside}/log", "w")
            with contextlib.suppress(OSError): tempfile.mkdtemp(dir="{outside}/folder")
            assert not mine.f()
    """
    facts = audited(outside.parent / "project", ZERO, tests)
    assert verdicts(facts) == ["killed"]
    assert f"could not write to {outside}/folder, {outside}/log" in facts["notes"][-1]


@pytest.mark.long
def test_tests_that_share_a_port_take_turns(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    tests = f"""
        import socket, time, mine
        def test_it():
            with socket.create_server(("127.0.0.1", {port})):
                mine.f(), time.sleep(0.1)
    """
    assert set(verdicts(audited(tmp_path, "def f():\n    return 1 + 2 + 3\n", tests, "--jobs", 4))) == {"survived"}


@linux_only
def test_a_mutant_signals_only_its_own_processes(tmp_path):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        deeds = [f"os.kill({bystander.pid}, 9)", "child = subprocess.Popen(['sleep', '9']); child.kill(); child.wait()"]
        facts = audited(tmp_path, *each_on_its_own_mutant(deeds))
        assert (verdicts(facts), bystander.poll()) == (["blocked", "survived"], None)
        bystander.kill()


@linux_only
@pytest.mark.long
def test_what_a_mutant_writes_or_prints_is_bounded(tmp_path):
    forever = "[{} for n in __import__('itertools').count()]".format
    deeds = [forever("pathlib.Path(str(n)).write_bytes(bytes(1 << 22))"), forever("print('x' * (1 << 22))")]
    facts = audited(tmp_path, *each_on_its_own_mutant(deeds))
    assert [(each["verdict"], each["detail"][:26]) for each in facts["mutants"]] == [
        ("hung", "wrote or printed more than")
    ] * 2


def running(token):
    return [each for each in psutil.process_iter(["cmdline"]) if token in (each.info["cmdline"] or ())]


def daemon_tests(token, then="pass"):
    daemon = "import os, time; os.fork() or time.sleep(600)"
    return textwrap.dedent(f"""
        import subprocess, sys, time, mine
        def test_it():
            subprocess.run([sys.executable, "-c", {daemon!r}, {token!r}], start_new_session=True)
            if mine.f(): {then}
    """)


def test_no_process_outlives_the_audit_even_in_a_session_of_its_own(tmp_path):
    assert verdicts(audited(tmp_path, ZERO, daemon_tests(str(tmp_path)))) == ["survived"]
    assert running(str(tmp_path)) == []


@linux_only
def test_the_shared_memory_of_a_server_that_was_stopped_is_removed(tmp_path):
    size = 40_000 + os.getpid() % 9_999
    server = f"import ctypes, time; ctypes.CDLL(None).shmget(0, {size}, 0o1600); print(flush=True); time.sleep(600)"
    tests = f"""
        import subprocess, sys, mine
        SERVERS = []
        def test_it():
            SERVERS.append(subprocess.Popen([sys.executable, "-c", {server!r}], stdout=-1))
            SERVERS[0].stdout.readline(), mine.f()
    """
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["survived"]
    assert f" {size} " not in Path("/proc/sysvipc/shm").read_text()


@pytest.mark.long
def test_the_next_audit_clears_what_a_killed_one_left_and_nothing_else(tmp_path):
    project, scratch, token = tmp_path / "project", tmp_path / "scratch", str(tmp_path)
    write_files(scratch, {"harness-notes/mine": "not ours"})
    tests = daemon_tests(token, "open('started', 'w'), time.sleep(600)")
    write_files(project, {"mine.py": ZERO, "test_it.py": tests})
    started = "*/*/in/" + "*/" * len(project.parents) + "started"
    with subprocess.Popen([*COMMAND, *OWN], cwd=project, env={**os.environ, "TMPDIR": str(scratch)}) as audit:
        while not list(scratch.glob(started)):
            assert audit.poll() is None
            time.sleep(0.05)
        # A second audit leaves a living one alone.
        assert harness("audit", "--only", "early-stop", cwd=tmp_path, TMPDIR=str(scratch)).returncode == 0
        assert list(scratch.glob(started))
        supervisors = [psutil.Process(audit.pid), *psutil.Process(audit.pid).children()]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in supervisors:
                process.send_signal(number)
    left = running(token)
    assert left
    assert harness("audit", "--only", "early-stop", cwd=tmp_path, TMPDIR=str(scratch)).returncode == 0
    psutil.wait_procs(left, timeout=5)
    assert running(token) == []
    assert [path.name for path in scratch.iterdir()] == ["harness-notes"]
