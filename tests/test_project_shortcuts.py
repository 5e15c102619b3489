"""The work that an audit saves, counted and never timed, and what it shows while it works."""

import re
import time
from contextlib import nullcontext

import pytest

from harness.runtime.pool import Pool
from support import assert_refused, audited, harness, verdicts, write_files

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"


def logging_to(log):
    return f"import mine\ndef note(word):\n    with open({str(log)!r}, 'a') as log: print(word, file=log)\n"


def test_a_mutant_gets_only_the_examples_that_reach_it_and_none_is_drawn_for_it(tmp_path):
    log = tmp_path / "log"
    source = "def f(n):\n    if n == 3:  # pragma: no mutate\n        return 70\n"
    tests = logging_to(log) + (
        "from hypothesis import given, strategies as st\n"
        "is_mutated = lambda: 71 in mine.f.__code__.co_consts\n"
        "@given(st.integers(0, 9).map(lambda n: (is_mutated() and note('drawn'), n)[1]))\n"
        "def test_it(n): is_mutated() and note(n); mine.f(n)"
    )
    assert verdicts(audited(tmp_path / "project", source, tests, "--allow-write", log)) == ["survived"]
    # The rest is from the run of the whole suite that confirms a survivor.
    first, *rest = log.read_text().split()
    assert (first, sorted(rest)) == ("3", list("0123456789"))


def test_a_default_is_swapped_in_and_meets_only_the_tests_that_call_its_function(tmp_path):
    tests = "import mine\ndef test_other(): pass\ndef test_it(): assert mine.f() == 1"
    [mutant] = audited(tmp_path, "def f(a=1):\n    return a\n", tests)["mutants"]
    assert (mutant["verdict"], mutant["tried"]) == ("killed", 1)


def test_first_kill_tries_a_cheap_test_before_a_dear_one(tmp_path):
    tests = """
        import time, mine
        def test_dear(): time.sleep(0.2); assert not mine.f()
        def test_cheap(): assert not mine.f()
    """
    assert audited(tmp_path, ZERO, tests, "--first-kill")["mutants"][0]["killed_by"] == ["test_it.py::test_cheap"]


@pytest.mark.parametrize(
    ("earlier", "verdict", "tried"),
    [
        ("pass", "killed", 1),
        ("mine.SCALE[0] = 0", "survived", 3),
        ("os.environ['SCALE'] = '0'", "survived", 3),
        ("open('unscaled', 'w').close()", "survived", 3),
    ],
)
@pytest.mark.long
def test_first_kill_leaves_out_an_earlier_file_only_if_it_leaves_nothing_behind(earlier, verdict, tried, tmp_path):
    source = "SCALE = [1]  # pragma: no mutate\nVALUE = abs(0)\ndef f():\n    return VALUE\n"
    tests = """
        import os, mine
        def test_it():
            is_scaled = mine.SCALE[0] and "SCALE" not in os.environ and not os.path.exists("unscaled")
            assert not (mine.f() and is_scaled)
        def test_last(): pass
    """
    files = {"test_a.py": f"import os, time, mine\ndef test_slow(): time.sleep(0.2); {earlier}"}
    facts = audited(tmp_path, source, tests, "--first-kill", files=files, tests_at=".")
    [mutant] = [each for each in facts["mutants"] if "abs(1)" in each["diff"]]
    assert (mutant["verdict"], mutant["tried"]) == (verdict, tried)


def test_a_failing_test_is_reported_without_a_second_run_of_the_others(tmp_path):
    log = tmp_path / "log"
    tests = logging_to(log) + "def test_good(): note('good')\ndef test_bad(): assert mine.f()"
    write_files(tmp_path / "project", {"mine.py": ZERO, "test_it.py": tests})
    assert_refused(harness(*OWN, "--allow-write", log, cwd=tmp_path / "project"), "fails: test_it.py::test_bad", code=3)
    assert log.read_text() == "good\n"


def meet(folder, name):
    """Whether a third task starts while this one sleeps."""
    (folder / name).touch()
    for _ in range(1000):
        if len(list(folder.iterdir())) == 3:
            return True
        time.sleep(0.02)
    return False


def test_tasks_that_sleep_make_room_for_another(tmp_path):
    with Pool(lambda: nullcontext(tmp_path), jobs=2) as pool:
        pool.spares = 1
        assert pool.map(meet, "abc") == [True] * 3


@pytest.mark.long
def test_a_log_tells_of_survivors_the_time_left_and_a_test_that_holds_things_up(tmp_path):
    source = "def unchecked():\n    return 0\n" + ZERO
    tests = """
        import time, mine
        def test_first(): mine.unchecked()
        def test_slow(): assert not (mine.f() and not time.sleep(9))
    """
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests})
    told = harness(*OWN, cwd=tmp_path).stderr
    assert re.search(
        r"swapped in: 1 of 2, about \d+ s left, 1 survivor so far, waiting for test_it.py::test_slow", told
    )
