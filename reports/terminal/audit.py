"""The audit's report."""

from collections.abc import Sequence

from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.verdict import Verdict
from harness.reports.terminal.page import Page, Span, state
from harness.reports.wording import account, minimal_set_title

_CELL = 4


def show(page: Page, audit: Audit) -> None:
    page.line((f"Audit of {audit.scope.subject}", "bold"))
    for note in audit.scope.notes:
        page.paragraph(note)
    _matrix(page, audit, audit.outcomes)
    _verdicts(page, audit, audit.outcomes)
    _checks(page, audit)
    for outcome in audit.with_verdict(Verdict.SURVIVED):
        _survivor(page, audit, outcome)
    page.heading("Repeat with")
    page.line("  ", audit.command)
    page.closing(audit.gate.state, audit.gate.summary)


def _count(count: int) -> Span:
    if not count:
        return ".".ljust(_CELL), "dim"
    return (str(count) if count < 1000 else f"{min(count // 1000, 99)}k").ljust(_CELL), "green"


def _matrix(page: Page, audit: Audit, outcomes: Sequence[MutantOutcome]) -> None:
    scope = audit.scope
    page.heading(f"On how many {scope.step_noun}s each {scope.check_noun} kills each mutant")
    margin = max(len(outcome.mutant.id) for outcome in outcomes) + 4
    for index, check in enumerate(scope.checks):
        page.line(" " * margin, ("|".ljust(_CELL) * index, "dim"), check)
    for outcome in outcomes:
        counts = [outcome.kills[check].count if check in outcome.kills else 0 for check in scope.checks]
        page.line(f"  {outcome.mutant.id}".ljust(margin), *map(_count, counts))


def _verdicts(page: Page, audit: Audit, outcomes: Sequence[MutantOutcome]) -> None:
    page.line()
    page.table(
        (
            (
                outcome.mutant.id,
                state(outcome.verdict),
                f"{0 if outcome.differs else len(outcome.shown_by)}/{outcome.tried}",
                outcome.witness.example if outcome.witness and not outcome.differs else "",
            )
            for outcome in outcomes
        ),
        header=("mutant", "verdict", f"{audit.scope.step_noun}s", "smallest failing example"),
        right=(2,),
    )


def _checks(page: Page, audit: Audit) -> None:
    page.heading(f"What each {audit.scope.check_noun} kills")
    page.table(
        (
            (check, str(len(ids)), ", ".join(audit.sole_kills[check]) or ("-", "dim"))
            for check, ids in audit.kills_by_check.items()
        ),
        header=(audit.scope.check_noun, "kills", "it alone kills"),
        right=(1,),
    )
    if audit.minimal_set.checks:
        page.heading(minimal_set_title(audit))
        page.paragraph(", ".join(audit.minimal_set.checks), indent=2)


def _survivor(page: Page, audit: Audit, outcome: MutantOutcome) -> None:
    page.line()
    page.line(state(outcome.verdict), ": ", (outcome.mutant.id, "bold"), f" at {outcome.mutant.place}")
    page.paragraph(account(audit, outcome), indent=2)
    if outcome.witness:
        page.paragraph(f"smallest example: {outcome.witness.example}", indent=2)
    page.diff(outcome.mutant.diff(context=0))
