"""The report of `check`."""

import io
import shlex
import textwrap
from itertools import groupby

from rich.console import Console

from harness.reports.check import summary, tally
from harness.reports.terminal.explanation import show_witness
from harness.reports.terminal.page import Page, state
from harness.sandpile.check.outcome import Check, Checks, Counterexample, Unchecked


def show(page: Page, check: Check) -> None:
    page.line((f"Check of {check.subject}", "bold"))
    if check.promise:
        page.paragraph(f"Narrowed to {check.promise}")
    if check.reading:
        page.paragraph(check.reading)
    if check.counterexample:
        _failure(page, check.counterexample)
    else:
        _coverage(page, check)
    if check.command:
        page.heading("Repeat with")
        page.command(check.command)
    page.closing(check.state, summary(check))


def _finding(result: Check | Unchecked) -> str:
    if isinstance(result, Unchecked):
        return (
            result.message.partition("\n")[0]
            .replace(f"{result.subject} ", "it ", 1)
            .replace(f" {result.subject}:", ":")
        )
    kinds = [each.kind for each in result.counterexample.diagnoses] if result.counterexample else []
    return f"{', '.join(kinds)}: {summary(result)}" if kinds else summary(result)


def show_line(page: Page, width: int, result: Check | Unchecked) -> None:
    """It stays one line, however long, so that it can be searched for. `width` is that of the longest subject."""
    page.line(result.subject.ljust(width + 2), state(result.state), " " * (12 - len(result.state)), _finding(result))


def show_tally(page: Page, checks: Checks) -> None:
    if failed := next((each for each in checks.results if each.state != "pass"), None):
        page.heading("For the full report on one, check it alone")
        page.command(getattr(failed, "command", None) or f"python -m harness check {shlex.quote(failed.subject)}")
    page.closing(checks.state, tally(checks.results))


def as_text(check: Check) -> str:
    text = io.StringIO()
    show(Page(Console(file=text, width=100, color_system=None, force_jupyter=False)), check)
    return text.getvalue()


def _coverage(page: Page, check: Check) -> None:
    fixed = "Covered" if check.shortfall else "Covered: the fixed set"
    for is_required, group in groupby(check.covered, lambda each: each.required):
        counts = [
            (each.family, (each.lattices, each.longest_side, each.tallest, each.most_topplings)) for each in group
        ]
        if rows := [(family, *(f"{number:,}" for number in numbers)) for family, numbers in counts if numbers[0]]:
            page.heading(fixed if is_required else "Larger lattices, as far as its speed allowed")
            header = ("family", "lattices", "longest side", "tallest pile", "most topplings")
            page.table(rows, header=header, right=(1, 2, 3, 4))
    if stopped := [(each.family, each.stopped) for each in check.covered if each.stopped]:
        page.heading("Not reached")
        page.table(stopped)
    if check.not_checked:
        page.heading("Not checked")
        page.table(check.not_checked.items())


def _failure(page: Page, failure: Counterexample) -> None:
    show_witness(page, failure.witness)
    if failure.trace:
        page.heading("Where it stopped")
        page.verbatim(failure.trace)
    for index, diagnosis in enumerate(failure.diagnoses):
        if index:
            page.line()
        else:
            page.heading("Diagnosis")
        page.paragraph(diagnosis.text, indent=2)
        if diagnosis.code:
            page.line()
            page.verbatim(textwrap.dedent(diagnosis.code), indent=0)
    page.heading("A test to paste")
    page.line()
    page.verbatim(failure.test, indent=0)
