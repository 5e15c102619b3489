"""One mutant in full: its diff, its smallest example, and the evidence against it."""

from harness.audit.outcome import Audit, MutantOutcome, Witness
from harness.reports.terminal.page import Page
from harness.reports.wording import account


def show(page: Page, audit: Audit) -> None:
    [outcome] = audit.outcomes
    mutant = outcome.mutant
    page.line((mutant.id, "bold"), f", a {mutant.origin} mutant at {mutant.place}")
    page.paragraph(mutant.description)
    page.line()
    page.diff(mutant.diff())
    if outcome.witness:
        show_witness(page, outcome.witness)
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


def _other_killers(page: Page, audit: Audit, outcome: MutantOutcome) -> None:
    shown = dict(outcome.witness.evidence + outcome.witness.messages) if outcome.witness else {}
    others = [(check, outcome.kills[check].evidence) for check in audit.killed_by(outcome) if check not in shown]
    if others:
        page.heading(f"Evidence from other {audit.scope.step_noun}s")
        page.table(others)
