"""`check` as users meet it: the command, programs, imports, and the assertion."""

import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import assert_stabilizer, lattices
from harness.errors import UsageError
from harness.model import reference
from harness.sandpile.check import caller
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.function import Function
from harness.sandpile.check.program import read_output
from harness.sandpile.check.run import check
from harness.sandpile.check.trial import truth_of
from support import COMMAND, FIXTURES, ROOT, assert_refused, harness, with_json, write_files

FOLDER = FIXTURES / "stabilizers"
SMALL = ("--max-side", 3, "--max-height", 9, "--time", 0)
RIGHT = "from harness.model.reference import stabilize\n"


@pytest.mark.long
def test_a_pass_states_its_coverage_and_hides_what_the_code_prints(tmp_path):
    done, facts = with_json("check", f"{FOLDER}/unruly.py:prints", *SMALL, "--square", cwd=tmp_path)
    assert (done.returncode, facts["passed"], facts["counterexample"]) == (0, True, None)
    assert "NOISE" not in done.stdout + done.stderr
    assert "Narrowed to squares only, sides up to 3, heights up to 9" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("pass: right heights on ")
    assert [max(each[key] for each in facts["covered"]) for key in ("longest_side", "tallest")] == [3, 9]
    again = with_json(*shlex.split(facts["command"])[3:], cwd=tmp_path)[1]
    assert (again["command"], again["passed"], again["covered"][0]) == (facts["command"], True, facts["covered"][0])


@pytest.mark.parametrize(
    ("name", "problem", "line"),
    [
        ("exits", "raised SystemExit", "sys.exit(0)"),
        ("exits_at_once", "ended its process", ""),
        ("segfaults", "signal 11", "ctypes.string_at(0)"),
        ("asks", "raised EOFError", "input("),
        ("raises_markup", "[bold]\\x1b[2J[/nothing]", "raise ValueError"),
    ],
)
@pytest.mark.long
def test_a_crash_shows_the_users_lines_and_none_of_ours(name, problem, line, tmp_path):
    done, facts = with_json("check", f"{FOLDER}/unruly.py:{name}", cwd=tmp_path)
    assert (done.returncode, facts["passed"], done.stderr) == (1, False, "")
    assert problem in done.stdout.splitlines()[-1]
    assert line in facts["trace"]
    assert facts["trace"].count('File "') == facts["trace"].count("unruly.py")
    assert "\x1b" not in done.stdout


def test_a_plot_does_not_wait_for_a_window(tmp_path):
    text = "import matplotlib.pyplot as plt\nplt.show()\ndef f(grid):\n    plt.show()\n    return stabilize(grid)\n"
    (tmp_path / "plots.py").write_text(RIGHT + text + "assert plt.get_backend() == 'agg'")
    assert harness("check", "plots.py:f", *SMALL, cwd=tmp_path, MPLBACKEND="tkagg").returncode == 0


@pytest.mark.long
@pytest.mark.parametrize("target", ["pile.rule:f", "pile/rule.py:f", "my-script.py:f"])
def test_neighbours_are_imported_whatever_their_names_and_nothing_is_left_behind(target, tmp_path):
    (tmp_path / "pile").mkdir()
    (tmp_path / "pile" / "__init__.py").write_text("from queue import stabilize")
    (tmp_path / "pile" / "rule.py").write_text("from . import stabilize as f")
    (tmp_path / "my-script.py").write_text("from pile.rule import f\nif __name__ == '__main__':\n    input()")
    (tmp_path / "queue.py").write_text(RIGHT)
    before = set(tmp_path.rglob("*"))
    assert harness("check", target, *SMALL, cwd=tmp_path).returncode == 0
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.long
@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ([], "name one stabilizer"),
        (["mine.py"], "FILE.py:FUNCTION"),
        (["absent.py:f"], "there is no file absent.py"),
        (["absent.module:f"], "there is no module absent.module"),
        (["mine.py:stabilise"], "did you mean 'stabilize'"),
        (["mine.py:SIZE"], "not a function"),
        ([f"{FOLDER}/conventions.py:needs_size"], "cannot be called with a lattice alone"),
        ([f"{FOLDER}/conventions.py:Pile.relax"], "is a method"),
        (["mine.py:stabilize", "--max-height", 3], "nothing would topple"),
        (["mine.py:stabilize", "--min-side", 5, "--max-side", 4], "below --min-side"),
        (["mine.py:stabilize", "--min-side", 513], "from 1 to 512"),
        (["mine.py:stabilize", "--count", "toppling"], "did you mean 'topplings'"),
        (["mine.py:stabilize", "--time", "nan"], "a number of seconds"),
        (["mine.py", "mine.py:f"], "add --function NAME"),
        (["--command", "tail -n +2", "--count", "area"], "printed no count"),
        (["mine.py:stabilize", "--json", "mine.py"], "is an input"),
        (["--command", "./absent"], "cannot run ./absent"),
        (["--command", f"{sys.executable} absent.py"], "there is no file absent.py"),
        (["--command", "cat"], "printed a first line ROWS COLS"),
        (["--command", "echo 1; touch made"], "not rows of numbers"),
        (["--command", "echo [[0, 1], [2, 3], [0, 1], [2, 3], [3, 3]]"], "  [[0, 1], [2, 3], [0, 1], [2, 3], [3, 3]]"),
        (["--command", "true"], "printed nothing"),
        (["--command", "cat", "--lists"], "for a Python function"),
    ],
)
def test_bad_usage_names_its_cause(words, phrase, tmp_path):
    (tmp_path / "mine.py").write_text(RIGHT + "SIZE = 3")
    assert_refused(harness("check", *words, cwd=tmp_path), phrase)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


@pytest.mark.parametrize(
    ("line", "cause", "advises_guard"),
    [
        ("import absent", "No module named 'absent'", False),
        ("def f(:", "SyntaxError", False),
        ("size = input()", "EOFError", True),
        ("while True: pass", "still running", True),
        ("import time; time.sleep(99)", "still running", True),
        ("sum(range(10**15))", "still running", True),
    ],
)
def test_a_failure_at_import_is_told_with_its_line(line, cause, advises_guard, tmp_path, monkeypatch):
    # Only the limit that this line is sure to reach is lowered.
    if cause == "still running":
        limit = {"wall": 3} if "sleep" in line else {"cpu": 0.5}
        monkeypatch.setattr(caller, "IMPORT_BUDGET", replace(caller.IMPORT_BUDGET, **limit))
    (tmp_path / "script.py").write_text(f"SIZE = 3\n{line}\n")
    with pytest.raises(UsageError, match=cause) as refusal:
        check(Function.named(f"{tmp_path}/script.py:f"), Contract())
    assert 'script.py", line 2' in str(refusal.value)
    assert ("__main__" in str(refusal.value)) == advises_guard


@pytest.mark.long
@pytest.mark.parametrize(
    ("script", "start", "problem"),
    [
        ("tail -n +2", [[4]], "gives the wrong heights"),
        ("echo sorry >&2; exit 3", [[0]], "ended with exit code 3"),
        ("kill -SEGV $$", [[0]], "signal 11"),
    ],
)
def test_a_wrong_program_is_a_mismatch_with_a_test_that_fails(script, start, problem, tmp_path):
    done, facts = with_json("check", "--command", shlex.join(["sh", "-c", script]), cwd=tmp_path)
    assert (done.returncode, facts["counterexample"]) == (1, start)
    assert problem in facts["summary"]
    namespace = {}
    exec(facts["test"], namespace)
    with pytest.raises((AssertionError, namespace["subprocess"].CalledProcessError)):
        namespace["test_stabilizes_1x1_lattice"]()


def test_the_assertion_passes_right_code_and_raises_with_the_report(capsys):
    assert_stabilizer(reference.stabilize, max_side=4, max_height=20, time=0)
    assert "pass: right heights, odometer, sink_loss, topplings" in capsys.readouterr().out
    with pytest.raises(AssertionError, match=r"mismatch: on \[\[4,0\]\] it gives the wrong heights"):
        assert_stabilizer(lambda grid: grid % 4)
    with pytest.raises(ValueError, match="wrapper"):
        assert_stabilizer(lambda grid: "done")


def test_an_error_keeps_its_class_from_process_to_process():
    with pytest.raises(ValueError, match="--min-side"):
        assert_stabilizer(reference.stabilize, min_side=0)


@pytest.mark.long
def test_the_engine_passes_up_to_the_million_grain_pile():
    closing = harness("check", "harness:stabilize", "--time", 600, cwd=ROOT).stdout.splitlines()[-1]
    assert closing.startswith("pass: right heights, odometer")
    assert "up to side 729 and 17," in closing


@pytest.mark.long
def test_a_program_may_print_its_rounds_first_and_a_count_last(tmp_path):
    command = f"{sys.executable} -S {FOLDER}/rounds.py"
    narrowed = ("--max-side", 2, "--max-height", 4, "--time", 0)
    _, facts = with_json("check", "--command", command, *narrowed, cwd=tmp_path)
    assert (facts["state"], facts["checked"]) == ("pass", ["heights"])
    assert "--count topplings" in facts["not_checked"]["topplings"]
    _, facts = with_json("check", "--command", f"{command} more", "--count", "topplings", *narrowed, cwd=tmp_path)
    assert (facts["counterexample"], facts["broken"]) == ([[0]], ["ledger"])
    exec(facts["test"].replace(", 'more'", ""), namespace := {})
    namespace["test_stabilizes_1x1_lattice"]()


@pytest.mark.parametrize(
    ("printed", "shape", "heights", "number"),
    [
        ("1 2\n1 2", (1, 2), ((1, 2),), None),
        ("5 0\n1 1\ntopplings: 1,000", (1, 2), ((1, 1),), 1_000),
        ("3\n0", (2, 1), ((3,), (0,)), None),
        ("0 0\n1 1\n2 2", (2, 2), None, None),
    ],
)
def test_what_is_a_round_a_row_and_a_count(printed, shape, heights, number):
    reply = read_output(printed.split("\n"), shape, Contract(prints_count=True))
    assert (reply.values.get("heights"), reply.unjudged_number) == (heights, number)


@pytest.mark.long
def test_several_files_get_one_table_and_a_broken_one_stops_no_other(tmp_path):
    files = {
        "ann.py": "def stabilize(:",
        "bo.py": RIGHT,
        "cy.py": "def stabilize(grid): return grid % 4",
        "di.py": "import os; os._exit(0)",
    }
    write_files(tmp_path, files)
    done, facts = with_json("check", *files, "--function", "stabilize", *SMALL, cwd=tmp_path)
    states = ["error", "pass", "mismatch", "error"]
    assert (done.returncode, facts["passed"], [each["state"] for each in facts["results"]]) == (1, False, states)
    assert [line.split()[1] for line in sorted(done.stdout.splitlines()[:4])] == states
    assert "SyntaxError" in done.stdout
    assert harness("check", "bo.py", "--function", "stabilize", *SMALL, cwd=tmp_path).returncode == 0


def test_each_verdict_is_printed_as_it_comes(tmp_path):
    waits = "import os, time\nwhile not os.path.exists('seen'): time.sleep(0.05)\n"
    write_files(tmp_path, {"quick.py": "def stabilize(:", "slow.py": waits + RIGHT})
    words = [*COMMAND, "check", "quick.py", "slow.py", "--function", "stabilize", *map(str, SMALL)]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("quick.py:stabilize  error")
        (tmp_path / "seen").touch()
        assert process.stdout.read().startswith("slow.py:stabilize   pass")


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(
            """
            import numba, numpy as np, harness
            from harness.model.reference import stabilize

            @numba.njit(parallel=True)
            def copied(grid):
                return grid + np.zeros_like(grid)

            copied(np.zeros((2, 2), np.int64))
            harness.assert_stabilizer(lambda grid: stabilize(copied(grid)), max_side=3, max_height=9, time=0)
            """,
            marks=pytest.mark.long,
            id="numba",
        ),
        pytest.param(
            """
            import harness, pooled
            pooled.relax([[4]])
            harness.assert_stabilizer(pooled.relax, max_side=3, max_height=9, time=0)
            """,
            id="pool",
        ),
    ],
)
@pytest.mark.long
def test_right_code_passes_after_its_threads_have_started(script, tmp_path):
    pooled = "from concurrent.futures import ThreadPoolExecutor\nPOOL = ThreadPoolExecutor(1)\n"
    pooled += "def relax(grid): return POOL.submit(stabilize, grid).result()"
    write_files(tmp_path, {"script.py": script, "pooled.py": RIGHT + pooled})
    done = harness(cwd=tmp_path, command=[sys.executable, "script.py"])
    assert (done.returncode, done.stdout.count("pass: right heights")) == (0, 1), done.stderr


@given(lattices())
def test_the_expected_result_is_the_references(start):
    expected = reference.stabilize(start)
    assert truth_of(start)[:4] == (expected.heights, expected.odometer, expected.sink_loss, expected.topplings)


@given(st.data(), st.integers(1, 70), st.integers(0, 3), st.booleans(), st.integers(0, 300))
def test_the_public_strategy_keeps_to_its_bounds(data, least, more, square, tallest):
    lattice = np.array(data.draw(lattices(min_side=least, max_side=least + more, square=square, max_height=tallest)))
    assert least <= min(lattice.shape) <= max(lattice.shape) <= least + more
    assert 0 <= lattice.min() <= lattice.max() <= tallest
    assert not square or len(set(lattice.shape)) == 1
