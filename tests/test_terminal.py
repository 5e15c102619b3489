"""The layout of the audit's report in a terminal."""

import io
import shlex
import subprocess
from dataclasses import replace

import pytest
from rich.console import Console

from harness.mutants.mutant import Edit, Source
from harness.properties.invariants import INVARIANTS
from harness.reports.terminal import reference
from harness.reports.terminal.audit import show
from harness.reports.terminal.matrix import column_names
from harness.reports.terminal.page import Page
from records import audit, record, scope


def printed(draw, width=80, *, is_terminal=False):
    console = Console(file=io.StringIO(), width=width, height=24, force_terminal=is_terminal, color_system=None)
    draw(Page(console))
    return console.file.getvalue().splitlines()


def of_reference(*records, checks="abcd"):
    return audit(*records, scope=replace(scope(checks), check_noun="invariant", step_noun="case"))


def squeezed(lines):
    return [" ".join(line.split()) for line in lines]


def test_a_row_names_the_tests_that_kill_it_and_says_if_one_does_so_alone():
    result = audit(
        record("one", killed="b"), record("two", killed="ab"), record("broken", "crashed", detail="raised X")
    )
    lines = squeezed(printed(lambda page: show(page, result)))
    assert "one killed mine.py:1 b alone" in lines
    assert "two killed mine.py:1 a, b" in lines
    assert "broken crashed mine.py:1 none: it raised X" in lines
    assert any("only of these mutants" in line for line in lines)


def test_the_matrix_marks_the_intended_invariant_and_a_crash_is_not_among_the_results():
    result = of_reference(
        record("one", killed="b"), record("two", killed="ab"), record("broken", "crashed", detail="raised X")
    )
    meant = tuple(replace(each, mutant=replace(each.mutant, intended=("b",))) for each in result.outcomes)
    lines = squeezed(printed(lambda page: reference.show(page, replace(result, outcomes=meant)), width=120))
    assert lines[lines.index("a b c d") :][1:4] == ["one . 1* . .", "two 1 1* . .", "broken crashed"]
    assert "- killed by b, a" in lines
    assert "2 mutants gave a result, and an invariant killed 2 of those. Not among them: 1 crashed." in lines


def test_the_header_repeats_over_many_rows():
    result = of_reference(*(record(f"m{number}", killed="a") for number in range(70)))
    assert squeezed(printed(lambda page: reference.show(page, result, every_mutant=True))).count("a b c d") == 3


@pytest.mark.parametrize(
    ("room", "names"),
    [
        (200, list(INVARIANTS)),
        (58, ["stab", "lega", "cons", "odom", "leas", "agre", "orde", "seed", "ledg", "cap", "symm", "addi"]),
        (47, ["sta", "leg", "con", "odo", "lea", "agr", "ord", "see", "led", "cap", "sym", "add"]),
        (46, None),
    ],
)
def test_columns_get_the_longest_names_that_fit(room, names):
    assert column_names(list(INVARIANTS), [3] * 12, room) == names


def test_columns_that_would_get_the_same_name_go_into_two_matrices():
    checks = [f"mine.py:a_long_rule_that_differs_only_at_its_end_{number}" for number in (1, 2)]
    result = of_reference(record("one", killed=checks[1:]), checks=checks)
    lines = squeezed(printed(lambda page: reference.show(page, result)))
    assert lines[lines.index(checks[0]) :][:5] == [checks[0], "one .", "", checks[1], "one 1"]


def test_an_edit_of_several_lines_keeps_its_lines():
    source = Source("mine.py", "def f(a):\n    if a:\n        a += 1\n    return a\n")
    edit = Edit("", "", "if a:\n        a += 1", "pass").apply(source)
    assert printed(lambda page: page.change(edit.brief_change(140), 0)) == ["- if a:", "-     a += 1", "+ pass"]


def test_on_a_terminal_a_long_command_is_broken_between_words_and_still_runs():
    words = ["printf", "%s\\n", *(f"--option-{number}" for number in range(20)), "two words", "it's", ""]
    lines = printed(lambda page: page.command(shlex.join(words)), is_terminal=True)
    assert len(lines) > 1
    assert max(map(len, lines)) <= 80
    assert subprocess.check_output(["sh", "-c", "\n".join(lines)], text=True).splitlines() == words[2:]
    assert len(printed(lambda page: page.command(shlex.join(words)))) == 1


def test_on_a_terminal_a_long_line_of_a_diff_is_broken_between_words():
    line = "+    " + " ".join(f"argument_{number}," for number in range(20))
    lines = printed(lambda page: page.diff(line), is_terminal=True)
    assert (max(map(len, lines)) <= 80, " ".join(lines).split()) == (True, line.split())
