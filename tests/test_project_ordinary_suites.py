"""Suites that pass under pytest get their verdicts, and plugins see the session that they would see without us."""

import os
import subprocess
import sys

import pytest

from support import audited, harness, linux_only, not_as_root, verdicts, with_json, write_files

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"
BOTH = ZERO + ZERO.replace("f()", "unchecked()")
CHECKS = "\ndef test_last(): assert not mine.f(); mine.unchecked()\n"
LOSES_PYTEST = "import os, sys\nif 'HARNESS_SCRATCH' in os.environ: sys.modules['pytest'] = None"

LOGS_THE_SESSION = """
    import json, os, pathlib, pytest
    LOOP = []
    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(): LOOP.append("around"); return (yield)
    @pytest.hookimpl(specname="pytest_runtestloop")
    def pytest_runtestloop_before(): LOOP.append("before")
    @pytest.fixture(autouse=True)
    def seen(request):
        items = [[item.nodeid, [mark.name for mark in item.iter_markers()]] for item in request.session.items]
        config = request.config
        facts = {name: repr(value) for name, value in vars(config.option).items()}
        facts |= {"items": [item for item in items if "survivor" not in item[0]], "loop": LOOP}
        facts["arguments"] = list(config.invocation_params.args)
        facts["plugins"] = list(map(config.pluginmanager.has_plugin, ("assertion", "capturemanager")))
        plain = pathlib.Path(os.environ["PLAIN"])
        plain.exists() or plain.write_text(json.dumps(facts))
        if differing := {name: value for name, value in json.loads(plain.read_text()).items() if facts[name] != value}:
            raise ValueError(differing)
"""


@pytest.mark.parametrize("options", [(), pytest.param(("--explain", "--full-matrix"), marks=pytest.mark.long)])
def test_plugins_see_the_items_markers_and_options_of_plain_pytest(options, tmp_path):
    project, plain = tmp_path / "project", str(tmp_path / "plain.json")
    files = {
        "mine.py": "BASE = 1\ndef f():\n    return BASE\ndef g(n):\n    return n + 1\n",
        "conftest.py": LOGS_THE_SESSION,
        "pytest.ini": "[pytest]\naddopts = -x -k 'not other' --junitxml=j.xml\nmarkers = db",
        "test_a.py": "import pytest, mine\n@pytest.mark.db\ndef test_a(): mine.g(1)\ndef test_other(): pass",
        "test_b.py": "import mine\ndef test_b(): assert mine.f() == 1\ndef test_c(): assert mine.f() == 1",
    }
    write_files(project, files)
    subprocess.run([sys.executable, "-m", "pytest"], cwd=project, env={**os.environ, "PLAIN": plain}, check=True)
    # Where tests can reach something that lasts, no session collects only some of them.
    lasting = ("--allow-write", tmp_path / "lasting") if options else ()
    (tmp_path / "lasting").mkdir()
    _, facts = with_json(*OWN[:3], *OWN[5:], *options, *lasting, cwd=project, PLAIN=plain)
    assert verdicts(facts) == ["killed"] * 2 + ["survived"] * 2
    if "--explain" in options:
        assert [len(mutant["killed_by"]) for mutant in facts["mutants"][:2]] == [2] * 2
        assert all(mutant["test"] or mutant["explanation"]["assertion"] for mutant in facts["mutants"][2:])


def test_a_plugin_may_have_a_loop_of_its_own(tmp_path):
    conftest = """
        def pytest_runtestloop(session):
            for item in session.items: item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            return True
    """
    facts = audited(tmp_path, BOTH, "import mine\ndef test_first(): pass" + CHECKS, files={"conftest.py": conftest})
    assert verdicts(facts) == ["killed", "survived"]


@not_as_root
def test_files_and_folders_without_permissions(tmp_path):
    tests = """
        import os, pathlib, pytest, mine
        @pytest.fixture(scope="session")
        def locked(tmp_path_factory):
            (folder := tmp_path_factory.mktemp("locked") / "a" / "b").mkdir(parents=True)
            (folder / "file").write_text("kept"), (folder / "file").chmod(0)
            folder.chmod(0o500), folder.parent.chmod(0)
            return folder
        def test_locks(locked): os.chmod(".", 0o500)
        def test_stays_locked(locked):
            for path in (locked / "file", "secret", "closed/file", "read-only/new", "new"):
                with pytest.raises(PermissionError): open(path, "a")
            locked.parent.chmod(0o700), (locked / "file").chmod(0o400)
            assert (locked / "file").read_text() == "kept" and not mine.f()
            mine.unchecked(), locked.chmod(0)
    """
    write_files(tmp_path, {"secret": "", "closed/file": "", "read-only/file": ""})
    for name, mode in (("secret", 0), ("closed", 0), ("read-only", 0o555)):
        (tmp_path / name).chmod(mode)
    facts = audited(tmp_path, BOTH, tests)
    assert verdicts(facts) == ["killed", "survived"]


@linux_only
def test_a_process_may_set_its_own_entries_in_proc_and_no_others(tmp_path):
    tests = f"""
        import pathlib, subprocess, threading, mine
        def rename(): pathlib.Path("/proc/thread-self/comm").write_text("worker")
        def test_own():
            rename(), pathlib.Path(f"/proc/self/task/{{threading.get_native_id()}}/comm").write_text("main")
            subprocess.run("cat /proc/self/coredump_filter >/proc/$$/coredump_filter", shell=True, check=True)
        def test_other(): mine.f() and open("/proc/{os.getpid()}/coredump_filter", "w")
    """
    facts = audited(tmp_path, ZERO, tests)
    assert (verdicts(facts), facts["notes"][2:]) == (["blocked"], [])


def test_a_signal_does_not_interrupt_a_call_that_waits_for_the_guard(tmp_path):
    tests = """
        import os, pickle, shutil, signal, socket, mine
        class Holder: remove = os.remove
        def test_it():
            assert pickle.loads(pickle.dumps(os.mkdir)) is os.mkdir and shutil.rmtree.avoids_symlink_attacks
            signal.signal(signal.SIGALRM, lambda *_: None), signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
            try:
                for n in range(40):
                    os.mkdir("a"), os.rename("a", "b"), os.chmod("b", 0o700), os.rmdir("b")
                    with socket.create_server("s", family=socket.AF_UNIX), socket.socket(socket.AF_UNIX) as client:
                        client.connect("s"), client.send(b"x"), Holder().remove("s")
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            assert not mine.f()
    """
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["killed"]


def test_a_repeating_timer_spares_c_code_and_still_ends_a_wait(tmp_path):
    tests = """
        import os, signal, sqlite3, pytest, mine
        @pytest.fixture
        def timer():
            yield lambda handler, gap: (signal.signal(signal.SIGALRM, handler), signal.setitimer(0, gap, gap))
            signal.setitimer(0, 0)
        def test_commits(timer):
            timer(lambda *_: None, 0.0002)
            (database := sqlite3.connect("a.db", isolation_level=None)).execute("pragma synchronous = off")
            for n in range(100): database.execute(f"create table t{n} (c)")
            assert not mine.f()
        def test_waits(timer):
            timer(lambda *_: 1 / 0, 0.2)
            with pytest.raises(ZeroDivisionError): os.read(os.pipe()[0], 1)
    """
    assert verdicts(audited(tmp_path, ZERO, tests)) == ["killed"]


def test_a_long_tmpdir_leaves_room_for_a_socket(tmp_path):
    (long := tmp_path / ("t" * 40)).mkdir()
    tests = """
        import multiprocessing, os, tempfile, mine
        def test_it():
            os.mkdir(f"{tempfile.gettempdir()}/left")
            with multiprocessing.Manager() as manager: assert not manager.list([mine.f()])[0], mine.unchecked()
            mine.unchecked()
    """
    assert verdicts(audited(tmp_path / "project", BOTH, tests, TMPDIR=str(long))) == ["killed", "survived"]
    assert not list(long.iterdir())


@pytest.mark.parametrize(
    "resolving",
    [
        "PATH.resolve()",
        pytest.param("os.chdir(PATH.parent) or Path.cwd()", marks=pytest.mark.long),
        pytest.param(
            "Path(subprocess.check_output(['realpath', PATH], text=True))", marks=[pytest.mark.long, linux_only]
        ),
    ],
)
def test_a_path_in_home_resolves_inside_it_and_no_other_folder_is_listed(resolving, tmp_path):
    home, log = tmp_path / "home", tmp_path / "listed"
    listing = "lambda event, given: event in ('os.listdir', 'os.scandir') and print(given[0], file=LOG, flush=True)"
    spy = (
        f"import os, sys\nif 'HARNESS_SCRATCH' not in os.environ: LOG = open('{log}', 'a'); sys.addaudithook({listing})"
    )
    write_files(tmp_path, {"home/.config/app/a.ini": "", "home/Documents/a": "", "site/sitecustomize.py": spy})
    tests = f"""
        import os, subprocess, mine
        from pathlib import Path
        PATH = Path.home() / ".config/app/a.ini"
        def test_it(): assert ({resolving}).is_relative_to(Path.home().resolve()) and not mine.f()
    """
    facts = audited(tmp_path / "project", ZERO, tests, HOME=str(home), PYTHONPATH=str(tmp_path / "site"))
    assert verdicts(facts) == ["killed"]
    assert (f"{home}/.config\n" in log.read_text(), "Documents" in log.read_text()) == (True, False)


def test_a_mutant_may_delete_the_projects_folder_or_the_temporary_one(tmp_path):
    source = "".join(ZERO.replace("f()", f"{name}()") for name in ("a", "b", "c", "unchecked"))
    tests = """
        import os, shutil, tempfile, mine
        def test_it():
            (mine.a() or mine.b()) and shutil.rmtree(os.getcwd())
            mine.c() and shutil.rmtree(tempfile.gettempdir())
            mine.unchecked(), open("mine.py").close(), tempfile.mkdtemp()
    """
    assert verdicts(audited(tmp_path, source, tests, "--jobs", 1)) == ["killed"] * 3 + ["survived"]


@not_as_root
def test_a_cache_that_is_read_only_is_still_read(tmp_path):
    cache, project = tmp_path / "cache", tmp_path / "project"
    audited(project, BOTH, "import mine" + CHECKS, "--cache", cache)
    for path in (*cache.iterdir(), cache):
        path.chmod(0o555)
    done, facts = with_json(*OWN, "--cache", cache, cwd=project)
    assert (sum(each["reused"] for each in facts["mutants"]), "could not be read" in done.stderr) == (2, False)


@pytest.mark.parametrize(
    ("files", "phrases", "code"),
    [
        ({"conftest.py": "import ctypes\ndef crash(): ctypes.string_at(0)\ncrash()"}, ["line 2 in crash"], 3),
        ({"conftest.py": "import helper", "helper.py": "def g(): 1 / 0\ng()"}, ["conftest.py:1", "helper.py:2"], 3),
        ({"pytest.ini": "[pytest]\naddopts = -p helper", "helper.py": "def g(): 1 / 0\ng()"}, ["helper.py", "g()"], 3),
        ({"site/sitecustomize.py": LOSES_PYTEST}, ["Traceback", "import of pytest halted"], 4),
    ],
)
def test_a_process_that_dies_while_starting_shows_its_traceback(files, phrases, code, tmp_path):
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": "import mine\ndef test_it(): pass", **files})
    done = harness(*OWN, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert done.returncode == code
    assert all(phrase in done.stderr for phrase in phrases), done.stderr
