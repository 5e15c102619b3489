"""One mutant in full: its diff, its smallest example, and the evidence against it."""

from harness.reports.terminal.page import Page
from harness.reports.wording import account
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.witness import Witness


def show(page: Page, audit: Audit) -> None:
    [outcome] = audit.outcomes
    mutant = outcome.mutant
    page.line((mutant.id, "bold"), f", a {mutant.origin} mutant at {mutant.place}")
    page.paragraph(mutant.description)
    page.line()
    page.diff(mutant.diff())
    if outcome.record.witness:
        show_witness(page, outcome.record.witness)
    _other_killers(page, audit, outcome)
    if outcome.reason:
        page.heading("Accepted because")
        page.paragraph(outcome.reason, indent=2)
    page.closing(outcome.verdict, account(audit, outcome))


def show_witness(page: Page, witness: Witness) -> None:
    if witness.example:
        page.heading(f"Smallest example: {witness.example}")
    for panels in witness.panels:
        page.panels(panels)
    marked = any(panel.marked for panels in witness.panels for panel in panels)
    if witness.notes or marked:
        page.line()
    if marked:
        page.paragraph("A star marks a cell that differs.", indent=2)
    for note in witness.notes:
        page.paragraph(note, indent=2)
    if witness.evidence:
        page.heading("Evidence")
        page.table(witness.evidence)
    for check, message in witness.messages:
        page.heading(check)
        page.verbatim(message.rstrip())
    for check, printed in witness.printed:
        page.heading(f"Printed {check}")
        page.verbatim(printed.rstrip())


def _other_killers(page: Page, audit: Audit, outcome: Outcome) -> None:
    shown = dict(outcome.record.witness.evidence + outcome.record.witness.messages) if outcome.record.witness else {}
    others = [
        (check, outcome.record.kills[check].evidence)
        for check in audit.matrix.killed_by(outcome.record)
        if check not in shown
    ]
    if others:
        page.heading(f"Evidence from other {audit.scope.step_noun}s")
        page.table(others)
