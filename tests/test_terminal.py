"""The layout of the audit's report in a terminal."""

import io
import shlex
import subprocess
from dataclasses import replace

import pytest
from rich.console import Console

from harness.properties.invariants import INVARIANTS
from harness.reports.terminal.audit import show
from harness.reports.terminal.column_names import lowest_header
from harness.reports.terminal.page import Page
from records import audit, record


def printed(draw, width=80, *, is_terminal=False):
    console = Console(file=io.StringIO(), width=width, height=24, force_terminal=is_terminal, color_system=None)
    draw(Page(console))
    return console.file.getvalue().splitlines()


def test_a_row_names_its_killers_and_marks_the_intended_and_the_only_one():
    result = audit(
        record("one", killed="b"), record("two", killed="ab"), record("broken", "crashed", detail="raised X")
    )
    meant = tuple(replace(each, mutant=replace(each.mutant, intended=("b",))) for each in result.outcomes)
    lines = [" ".join(line.split()) for line in printed(lambda page: show(page, replace(result, outcomes=meant)))]
    assert lines[lines.index("a b c d") :][1:4] == ["one . x*! . .", "two x x* . .", "broken crashed"]
    assert "one killed mine.py:1 b*!" in lines
    assert "two killed mine.py:1 b*, a" in lines
    assert "broken crashed mine.py:1 none: it raised X (meant for b)" in lines
    assert any("only of these mutants" in line for line in lines)


def test_the_header_repeats_over_many_rows():
    result = audit(*(record(f"m{number}", killed="a") for number in range(70)))
    lines = printed(lambda page: show(page, result, every_mutant=True))
    assert [line.split() for line in lines].count(list("abcd")) == 3


@pytest.mark.parametrize(("room", "height"), [(80, 6), (140, 3), (200, 1)])
def test_the_header_uses_the_width_and_each_name_leads_to_its_own_column(room, height):
    names = list(INVARIANTS)
    lines, widths = lowest_header(names, [4] * len(names), 25, room)
    assert (len(lines) <= height, max(map(len, lines)) <= room) == (True, True)
    for index, name in enumerate(names):
        column = 25 + sum(widths[:index])
        [level] = [level for level, line in enumerate(lines) if name in line.split()]
        assert name in (lines[level][column:].split()[0], lines[level][: column + 1].split()[-1])
        assert all(line[column] == "|" for line in lines[level + 1 :])


def test_names_that_cannot_fit_get_no_header():
    assert lowest_header(["x" * 90], [3], 10, 80) is None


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
