"""The audit's report: deliberate mutants in a matrix, generated ones summed up, survivors in full."""

from collections import Counter
from collections.abc import Sequence

from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.verdict import Verdict
from harness.mutants.mutant import Origin
from harness.reports.terminal.page import Page, Span, state
from harness.reports.wording import acceptance_line, account, counted, minimal_set_title

_CELL = 4


def show(page: Page, audit: Audit, *, every_mutant: bool = False) -> None:
    page.line((f"Audit of {audit.scope.subject}", "bold"))
    for note in audit.scope.notes:
        page.paragraph(note)
    # One or two generated mutants were picked by id, and a summary of them would say less than a row.
    in_full = audit.outcomes if every_mutant or len(audit.outcomes) <= 3 else audit.deliberate
    if in_full:
        _matrix(page, audit, in_full)
        _verdicts(page, audit, in_full)
    _generated(page, audit, every_mutant)
    _checks(page, audit)
    _accepted(page, audit)
    _survivors(page, audit)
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
                outcome.witness.example if outcome.witness and not outcome.differs else outcome.mutant.place,
            )
            for outcome in outcomes
        ),
        header=("mutant", "verdict", f"{audit.scope.step_noun}s", "smallest failing example, or line"),
        right=(2,),
    )


def _generated(page: Page, audit: Audit, every_mutant: bool) -> None:
    counts = Counter(outcome.verdict for outcome in audit.outcomes if outcome.mutant.origin is Origin.GENERATED)
    if counts:
        page.heading(counted(counts.total(), "generated mutant"))
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
        page.paragraph(tally + ("" if every_mutant else " (--all lists them)"), indent=2)
    if audit.unmutated:
        page.heading("Functions that got no mutants")
        page.paragraph(_some(audit.unmutated, len(audit.unmutated) if every_mutant else 12), indent=2)


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _checks(page: Page, audit: Audit) -> None:
    page.heading(f"What each {audit.scope.check_noun} kills")
    deliberate = {outcome.mutant.id for outcome in audit.deliberate}
    rows = []
    for check, ids in audit.kills_by_check.items():
        sole = audit.sole_kills[check]
        named = [id for id in sole if id in deliberate]
        if len(sole) > len(named):
            named.append(f"{len(sole) - len(named)} generated")
        chosen = sum(id in deliberate for id in ids)
        rows.append((check, str(chosen), str(len(ids) - chosen), ", ".join(named) or "-"))
    page.table(rows, header=(audit.scope.check_noun, "registry", "generated", "it alone kills"), right=(1, 2))
    if audit.minimal_set.checks:
        page.heading(minimal_set_title(audit))
        page.paragraph(", ".join(audit.minimal_set.checks), indent=2)


def _accepted(page: Page, audit: Audit) -> None:
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        page.heading("Accepted survivors")
        page.table((each.mutant.id, f"{each.reason} ({account(audit, each)})") for each in accepted)
    if audit.stale:
        page.heading("Accepted entries to remove")
        page.table(audit.stale.items())


def _survivors(page: Page, audit: Audit) -> None:
    survivors = audit.with_verdict(Verdict.SURVIVED)
    if survivors:
        page.heading(counted(len(survivors), "survivor"))
        page.paragraph(
            f"Strengthen the {audit.scope.check_noun}s or, if one is harmless, paste its last line under "
            "[tool.harness.accepted] in pyproject.toml and write the reason."
        )
    for outcome in survivors:
        page.line()
        page.line(state(outcome.verdict), ": ", (outcome.mutant.id, "bold"), f" at {outcome.mutant.place}")
        page.paragraph(account(audit, outcome), indent=2)
        if outcome.witness:
            page.paragraph(f"smallest example: {outcome.witness.example}", indent=2)
        page.diff(outcome.mutant.diff(context=0))
        page.line("  ", (acceptance_line(outcome.mutant.id), "dim"))
