"""The report of `check`."""

import io
import textwrap

from rich.console import Console

from harness.reports.check import summary
from harness.reports.terminal.explanation import show_witness
from harness.reports.terminal.page import Page
from harness.sandpile.check.outcome import Check, Counterexample


def show(page: Page, check: Check) -> None:
    page.line((f"Check of {check.subject}", "bold"))
    if check.promise:
        page.paragraph(f"Narrowed to {check.promise}")
    if check.counterexample:
        _failure(page, check.counterexample)
    else:
        _coverage(page, check)
    if check.command:
        page.heading("Repeat with")
        page.line("  ", check.command)
    page.closing(check.state, summary(check))


def as_text(check: Check) -> str:
    text = io.StringIO()
    show(Page(Console(file=text, width=100, color_system=None, force_jupyter=False)), check)
    return text.getvalue()


def _coverage(page: Page, check: Check) -> None:
    page.heading("Covered")
    page.table(
        (
            (each.family, *(f"{n:,}" for n in (each.lattices, each.longest_side, each.tallest, each.most_topplings)))
            for each in check.covered
        ),
        header=("family", "lattices", "longest side", "tallest pile", "most topplings"),
        right=(1, 2, 3, 4),
    )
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
