"""The report of a project's audit, with the verdict and the survivors first, and the list of the mutants to try."""

from collections import Counter
from collections.abc import Sequence

from harness.mutants.mutant import Mutant, Origin
from harness.reports.terminal.page import Page, state
from harness.reports.terminal.sections import (
    show_accepted,
    show_fixed,
    show_idle,
    show_properties,
    show_stale,
    show_tests,
)
from harness.reports.terminal.survivors import show_survivors
from harness.reports.wording import next_step, notes, survivor_groups
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Verdict
from harness.wording import counted, some

_EDIT_WIDTH, _MOST_LISTED = 160, 200
_MOST_TESTS_NAMED = 4


def show(page: Page, audit: Audit, *, every_mutant: bool = False) -> None:
    page.paragraph(f"Audit of {audit.scope.subject}", style="bold")
    page.verdict(audit.gate.state, audit.gate.summary)
    for title, groups in survivor_groups(audit):
        show_survivors(page, audit, title, groups, every_mutant)
    show_fixed(page, audit, every_mutant)
    page.heading("What was audited")
    for note in notes(audit):
        page.paragraph(note, indent=2, hanging=2)
    # One or two generated mutants were picked by id, and a summary of them would say less than a row.
    if in_full := audit.outcomes if every_mutant or len(audit.outcomes) <= 3 else audit.deliberate:
        _mutants(page, audit, in_full)
    _generated(page, audit, every_mutant)
    if audit.scope.checks and not audit.first_kill:
        show_tests(page, audit, every_mutant)
        show_properties(page, audit, every_mutant)
    else:
        show_idle(page, audit, every_mutant)
    show_accepted(page, audit)
    show_stale(page, audit)
    step = next_step(audit)
    if not step or step.command != audit.command:
        page.heading("Repeat with")
        page.command(audit.command)
    if step:
        page.heading(f"Next, {step.purpose}")
        page.command(step.command)
    page.closing(audit.gate.state, audit.gate.summary)


def _killers(audit: Audit, outcome: Outcome) -> str:
    record = outcome.record
    told = some(audit.matrix.killed_by(record), _MOST_TESTS_NAMED) + " alone" * bool(audit.matrix.sole_killer(record))
    return told or (f"none: it {record.detail}" if record.detail else "none")


def _mutants(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    page.line()
    rows = ((each.mutant.id, state(each.verdict), each.mutant.place, _killers(audit, each)) for each in outcomes)
    page.table(rows, header=("mutant", "verdict", "line", "killed by"))


def _generated(page: Page, audit: Audit, every_mutant: bool) -> None:
    counts = Counter(outcome.verdict for outcome in audit.outcomes if outcome.mutant.origin is Origin.GENERATED)
    if counts:
        page.heading(counted(counts.total(), "generated mutant"))
        tally = ", ".join(
            f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict] or verdict is not Verdict.BLOCKED
        )
        page.paragraph(tally + ("" if every_mutant else " (--all lists them)"), indent=2)
    if audit.unmutated:
        page.heading("Functions that got no mutants")
        page.paragraph(some(audit.unmutated, len(audit.unmutated) if every_mutant else 6), indent=2)
    if passed_over := audit.scope.passed_over:
        page.heading("Files that were not mutated")
        page.paragraph(some(passed_over, len(passed_over) if every_mutant else 10), indent=2)


def show_list(page: Page, mutants: Sequence[Mutant], *, every_mutant: bool) -> None:
    """A long list gives way to the totals for each file."""
    files = Counter(mutant.source.path for mutant in mutants)
    told = f"{counted(len(mutants), 'mutant')} in {counted(len(files), 'file')}. None was tried."
    if every_mutant or len(mutants) <= _MOST_LISTED:
        for mutant in mutants:
            page.code(f"{mutant.place}  {mutant.id}  {mutant.on_one_line(_EDIT_WIDTH)}")
        page.heading(told)
    else:
        for path, count in files.items():
            page.code(f"{count:>7,}  {path}")
        page.heading(f"{told} --all lists them.")
