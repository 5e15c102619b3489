"""The audit's report: the verdict and the survivors first, then what kills the other mutants."""

from collections import Counter

from harness.mutants.mutant import Origin
from harness.reports.steps import next_step
from harness.reports.terminal.matrix import show_mutants
from harness.reports.terminal.page import Page
from harness.reports.terminal.survivors import show_survivors
from harness.reports.terminal.worth import show_idle, show_properties, show_tests
from harness.reports.wording import MINIMAL_SET_WARNING, account, minimal_set_title, notes, survivor_groups
from harness.results.audit import Audit
from harness.results.verdict import Verdict
from harness.wording import counted, some

_MOST_FIXED = 8


def show(page: Page, audit: Audit, *, every_mutant: bool = False) -> None:
    page.paragraph(f"Audit of {audit.scope.subject}", style="bold")
    page.verdict(audit.gate.state, audit.gate.summary)
    for title, groups in survivor_groups(audit):
        show_survivors(page, audit, title, groups, every_mutant)
    _fixed(page, audit, every_mutant)
    page.heading("What was audited")
    for note in notes(audit):
        page.paragraph(note, indent=2, hanging=2)
    # One or two generated mutants were picked by id, and a summary of them would say less than a row.
    if in_full := audit.outcomes if every_mutant or len(audit.outcomes) <= 3 else audit.deliberate:
        show_mutants(page, audit, in_full)
    _generated(page, audit, every_mutant)
    if audit.scope.checks and not audit.first_kill:
        if audit.scope.steps_are_checks:
            show_tests(page, audit, every_mutant)
            show_properties(page, audit, every_mutant)
        else:
            _checks(page, audit)
    else:
        show_idle(page, audit, every_mutant)
    _accepted(page, audit)
    step = next_step(audit)
    if not step or step.command != audit.command:
        page.heading("Repeat with")
        page.command(audit.command)
    if step:
        page.heading(f"Next, {step.purpose}")
        page.command(step.command)
    page.closing(audit.gate.state, audit.gate.summary)


def _fixed(page: Page, audit: Audit, every_mutant: bool) -> None:
    if audit.comparison and (fixed := audit.comparison.fixed):
        page.heading(f"{counted(len(fixed), 'survivor')} of the baseline now detected or gone")
        for name in fixed if every_mutant else fixed[:_MOST_FIXED]:
            page.code(f"  {name}")
        if not every_mutant and len(fixed) > _MOST_FIXED:
            page.line(f"  and {len(fixed) - _MOST_FIXED:,} more")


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


def _checks(page: Page, audit: Audit) -> None:
    page.heading(f"What each {audit.scope.check_noun} kills")
    deliberate = {outcome.mutant.id for outcome in audit.deliberate}
    rows = []
    for check, ids in audit.matrix.kills.items():
        sole = audit.matrix.sole_kills[check]
        named = [id for id in sole if id in deliberate]
        if len(sole) > len(named):
            named.append(f"{len(sole) - len(named)} generated")
        chosen = sum(id in deliberate for id in ids)
        rows.append((check, str(chosen), str(len(ids) - chosen), ", ".join(named) or "-"))
    page.table(rows, header=(audit.scope.check_noun, "deliberate", "generated", "it alone kills"), right=(1, 2))
    if audit.matrix.minimal_set.checks:
        page.heading(minimal_set_title(audit))
        page.paragraph(", ".join(audit.matrix.minimal_set.checks), indent=2)
        page.paragraph(MINIMAL_SET_WARNING.format(audit.scope.check_noun), indent=2, style="dim")


def _accepted(page: Page, audit: Audit) -> None:
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        page.heading("Accepted survivors")
        page.table((each.mutant.id, f"{each.reason} ({account(audit, each)})") for each in accepted)
    if audit.stale:
        page.heading("Accepted entries that no longer apply")
        page.table(audit.stale.items())
