"""`harness patch`, `harness run`, and the ways to name mutants."""

import os
import pty
import re
import select
import signal
import subprocess
import time

import pytest

from harness.mutants.generator import generate
from harness.mutants.mutant import Source
from harness.project.patch import patch_of
from support import COMMAND, assert_refused, contents, harness, linux_only, with_json, write_files

SOURCE = "def shipping(total):\n    return 0 if total >= 50 else 5\n\ndef _fee(total):\n    return total * 2\n"
TESTS = """
    import mine
    def test_shipping():
        assert (mine.shipping(90), mine.shipping(1)) == (0, 5)
    def test_fee():
        assert mine._fee(3) == 6
"""
MUTANTS = generate(Source("mine.py", SOURCE)).mutants
ID = next(each.id for each in MUTANTS if "total > 50" in each.text)


@pytest.fixture
def project(tmp_path):
    settings = '[tool.harness]\nsource = ["mine.py"]\n'
    write_files(tmp_path / "project", {"mine.py": SOURCE, "tests/test_it.py": TESTS, "pyproject.toml": settings})
    return tmp_path / "project"


def git(folder, *words, given=b""):
    subprocess.run(["git", *words], cwd=folder, input=given, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", b"x = 0\r\ndef f():\r\n    return 71\r\n"),
        ("a.py", b"x = 0\rdef f():\r    return 71\r"),
        ("a.py", b"\xef\xbb\xbfdef f(): return 71"),
        ("a.py", b"# coding: latin-1\n\x0c\ndef f():\n    return '\xe9\x85', 71\n"),
        ('a "b"\té c.py', b"def f():\n    return 71\n"),
    ],
)
@pytest.mark.parametrize("autocrlf", ["false", "input"])
def test_git_applies_a_patch_and_takes_it_back(tmp_path, name, content, autocrlf):
    write_files(tmp_path, {name: content})
    git(tmp_path, "init")
    text = re.sub("\r\n?", "\n", content.decode("latin-1" if b"latin" in content else "utf-8-sig"))
    patch = patch_of(next(each for each in generate(Source(name, text)).mutants if "72" in each.text), content, name)
    for options, wanted in (((), content.replace(b"71", b"72")), (("-R",), content)):
        git(tmp_path, "-c", f"core.autocrlf={autocrlf}", "apply", *options, given=patch)
        assert (tmp_path / name).read_bytes() == wanted


def test_the_patch_of_a_project_in_a_subfolder_applies_there_and_at_the_top(project):
    git(project.parent, "init")
    words = "patch", ID, "--cache", project.parent / "cache"
    git(project, "apply", given=harness(*words, cwd=project).stdout.encode())
    assert (project / "mine.py").read_text() == SOURCE.replace(">=", ">")
    git(project.parent, "apply", "-R", given=harness(*words, cwd=project).stdout.encode())
    assert (project / "mine.py").read_text() == SOURCE


def test_a_glob_names_a_functions_mutants_and_a_wrong_id_gets_the_nearest(project):
    for glob, start in (("ship*", "shipping-"), ("fee-*", "fee-"), ("*e-??????????", "fee-")):
        listed = re.findall(r"\w+-[0-9a-f]{10}", harness("audit", "--list", "--only", glob, cwd=project).stdout)
        assert listed == [each.id for each in MUTANTS if each.id.startswith(start)]
    assert_refused(harness("patch", ID[1:], cwd=project), f"did you mean {ID!r}", f"{ID}  mine.py:2")
    assert_refused(harness("audit", "--only", "_fee*", cwd=project), "did you mean --only 'fee-*'")
    assert_refused(harness("accept", "ship*", "why not", cwd=project), "not one mutant's id")


def ran(done):
    return re.findall(r"::(\w+) (?:PASSED|FAILED)", done.stdout), done.returncode, "unmutated tests" in done.stderr


@pytest.mark.long
def test_run_takes_the_tests_that_reach_the_mutant_and_those_written_since(project, tmp_path):
    def run(*arguments, id=ID):
        return harness("run", id, "--cache", tmp_path / "cache", "--", "-v", *arguments, cwd=project)

    with_json("audit", "--only", "ship*", "--cache", tmp_path / "cache", cwd=project)
    before = contents(project)
    assert ran(run()) == (["test_shipping"], 0, False)
    assert contents(project) == before
    write_files(project, {"tests/test_new.py": "import mine\ndef test_edge(): assert mine.shipping(50) == 0"})
    assert ran(run()) == (["test_shipping", "test_edge"], 1, False)
    assert ran(run(project / "tests" / "test_new.py")) == (["test_edge"], 1, False)
    assert ran(run("-xk", "fee")) == (["test_fee"], 0, False)
    write_files(project, {"tests/test_doc.txt": ">>> import mine; mine.shipping(1)\n5\n"})
    assert "test_doc.txt PASSED" in run().stdout
    (project / "tests" / "test_doc.txt").unlink()
    write_files(project, {"mine.py": SOURCE.replace("total * 2", "shipping(total) + 1")})
    assert ran(run()) == (["test_shipping", "test_fee", "test_edge"], 1, True)
    write_files(
        project, {"mine.py": SOURCE, "tests/test_it.py": "import mine\ndef test_no(): pass", "tests/test_new.py": ""}
    )
    assert ran(run()) == ([], 5, True)


@linux_only
@pytest.mark.long
def test_run_is_confined_and_takes_a_test_command(project, tmp_path):
    write_files(project, {"tests/test_out.py": f"def test_out(): open({str(tmp_path / 'out')!r}, 'w')"})
    done = harness("run", ID, "--", "tests/test_out.py", cwd=project)
    assert (done.returncode, "Refused: it tried to write" in done.stderr, (tmp_path / "out").exists()) == (
        1,
        True,
        False,
    )
    command = "python -c 'import mine; print(mine.shipping(50)); exit(7)'"
    done = harness("run", ID, "--test-command", command, cwd=project)
    assert (done.stdout, done.returncode) == ("5\n", 7)


@pytest.mark.long
def test_run_fails_if_the_tests_import_the_original(project):
    write_files(project, {"conftest.py": f"import sys; sys.path.insert(0, {str(project)!r})"})
    assert_refused(harness("run", ID, cwd=project), "not the copy that has the mutant", code=4)


def read_until(terminal, text):
    seen, deadline = b"", time.monotonic() + 60
    while text not in seen:
        assert select.select([terminal], [], [], max(deadline - time.monotonic(), 0))[0], seen
        seen += os.read(terminal, 4096)
    return seen


@pytest.mark.long
@pytest.mark.with_plugins
def test_the_debugger_and_ctrl_c_work_on_a_terminal(project, tmp_path):
    tests = """
        import time, pytest, mine
        def test_it():
            if cost := mine.shipping(50):
                with pytest.raises(KeyboardInterrupt):
                    print("asleep"), time.sleep(600)
            breakpoint()
    """
    write_files(project, {"tests/test_it.py": tests, "pytest.ini": "[pytest]\naddopts = -n 2"})
    terminal, far = pty.openpty()
    words = [*COMMAND, "run", ID, "--no-cache", "--", "-s"]
    with subprocess.Popen(words, cwd=project, stdin=far, stdout=far, stderr=far) as process:
        try:
            read_until(terminal, b"asleep")
            process.send_signal(signal.SIGINT)
            read_until(terminal, b"(Pdb)")
            os.write(terminal, b"p cost * 1001\n")
            read_until(terminal, b"5005")
            os.write(terminal, b"c\n")
            read_until(terminal, b"1 passed")
            assert process.wait(30) == 0
        finally:
            process.terminate()
            os.close(far)
            os.close(terminal)


@pytest.mark.long
def test_saving_a_baseline_shows_the_survivors_that_it_adds(project):
    shown = [ID in harness("audit", "--only", "ship*", "--save-baseline", "old.txt", cwd=project).stdout for _ in "12"]
    assert shown == [True, False]
