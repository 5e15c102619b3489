"""The work that an audit saves, counted and never timed, and what it shows while it works."""

import re

import pytest

from support import audited, harness, mostly_long, verdicts, with_json, write_files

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


def test_no_process_serves_two_mutants(tmp_path):
    # A batch has a sixteenth of the mutants, so with this padding those of `f` are in one.
    source = f"def f():\n    return max(0, 0, 0)\ndef padding():\n    return {[0] * 32}"
    tests = "import os, mine\ndef test_it():\n    mine.padding()\n    if mine.f() > 0: raise OSError(os.getpid())"
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests})
    facts = with_json(*OWN[:-1], "number", cwd=tmp_path)[1]
    assert len({kill["evidence"] for mutant in facts["mutants"] for kill in mutant["kills"].values()}) == 3


def test_a_test_that_runs_again_in_one_process_starts_with_a_new_instance_and_its_globals(tmp_path):
    source = f'def f():\n    ">>> f()\\n0"\n    return max(0, 0, 0)\ndef padding():\n    return {[0] * 32}'
    tests = """
        import mine
        class TestIt:
            is_set = False
            def test_it(self):
                was_set, self.is_set = self.is_set, True
                assert was_set or not mine.f(), mine.padding()
    """
    write_files(tmp_path, {"mine.py": source, "test_it.py": tests, "pytest.ini": "[pytest]\naddopts=--doctest-modules"})
    _, facts = with_json("audit", "--source", "mine.py", "--operators", "number", "--full-matrix", cwd=tmp_path)
    assert [(len(each["killed_by"]), each["tried"]) for each in facts["mutants"] if each["killed_by"]] == [(2, 2)] * 3


@pytest.mark.parametrize("base", mostly_long(["object", "unittest.TestCase"], "object"))
def test_a_property_in_a_class_can_run_again_in_one_process(base, tmp_path):
    tests = f"""
        import unittest, mine
        from hypothesis import given, strategies as st
        def test_other(): pass
        class TestIt({base}):
            @given(st.booleans())
            def test_it(self, flag): assert not mine.f()
    """
    # One that had to be imported afresh would have met the other test too.
    [mutant] = audited(tmp_path, ZERO, tests)["mutants"]
    assert (mutant["verdict"], mutant["tried"]) == ("killed", 1)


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
        r"mutants tried: 1 of 2, about \d+ s left, 1 survivor so far, waiting for test_it.py::test_slow", told
    )
