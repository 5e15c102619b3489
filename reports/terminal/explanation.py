"""One mutant in full: its diff, its smallest example, and the evidence against it."""

from harness.mutants.mutant import Origin
from harness.reports.terminal.page import Page
from harness.reports.wording import PIN_WARNING, account, no_test_because, place_of, repeating_command, run_by, step_for
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import UNDETECTED, Witness


def show(page: Page, audit: Audit) -> None:
    [outcome] = audit.outcomes
    mutant = outcome.mutant
    kind = "deliberate" if mutant.origin is Origin.REGISTRY else "generated"
    page.line((mutant.id, "bold"), f", a {kind} mutant at {mutant.place}")
    page.paragraph(mutant.description)
    page.line()
    page.diff(mutant.diff())
    if outcome.record.witness:
        show_witness(page, outcome.record.witness)
    _other_killers(page, audit, outcome)
    if command := repeating_command(audit, outcome):
        page.heading("This fails with the edit, and passes without it")
        page.command(command)
    _pin(page, audit, outcome)
    if outcome.reason:
        page.heading("Accepted because")
        page.paragraph(outcome.reason, indent=2)
    if outcome.verdict in UNDETECTED:
        step = step_for(audit, [outcome], is_explained=True)
        page.heading(f"Next, {step.purpose}")
        page.command(step.command)
    page.closing(outcome.verdict, account(audit, outcome))


def show_witness(page: Page, witness: Witness) -> None:
    if witness.example:
        page.heading(f"Smallest example: {witness.example}")
    for panels in witness.panels:
        page.panels(panels)
    if witness.notes or witness.has_wrong_cells:
        page.line()
    if witness.has_wrong_cells:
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


def _pin(page: Page, audit: Audit, outcome: Outcome) -> None:
    if not (explanation := outcome.record.explanation):
        return
    for line in filter(None, (run_by(audit, [outcome], most=10), no_test_because(outcome))):
        page.line()
        page.paragraph(f"{line[0].upper()}{line[1:]}.")
    if explanation.offers:
        page.line()
        page.paragraph(PIN_WARNING)
    if explanation.assertion:
        page.heading(f"An assert to add {place_of(explanation.assertion)}")
        page.verbatim(explanation.assertion.text, indent=0)
    if explanation.pin:
        page.heading(f"A test to paste, in {explanation.pin.folder}/")
        page.verbatim(explanation.pin.text.rstrip(), indent=0)


def _other_killers(page: Page, audit: Audit, outcome: Outcome) -> None:
    record = outcome.record
    shown = dict(record.witness.evidence + record.witness.messages) if record.witness else {}
    killers = audit.matrix.killed_by(record)
    if others := [(check, record.kills[check].evidence) for check in killers if check not in shown]:
        page.heading(f"Evidence from other {audit.scope.step_noun}s")
        page.table(others)
    if counts := [(str(kill.examples[0]), check) for check, kill in record.kills.items() if kill.examples]:
        page.heading("How many examples each property took")
        page.table(counts, right=(0,))
