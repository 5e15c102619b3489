"""The audit's report: deliberate mutants in a matrix, generated ones summed up, survivors in full."""

from collections import Counter
from collections.abc import Sequence

from harness.mutants.mutant import Origin
from harness.reports.terminal.page import Page, Span, state
from harness.reports.terminal.survivors import show_survivors
from harness.reports.terminal.worth import show_properties, show_tests
from harness.reports.wording import account, minimal_set_title, next_step, notes, survivor_groups
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.verdict import Verdict
from harness.wording import counted, some

_CELL = 4
_MOST_COLUMNS, _MOST_MENDED = 14, 8


def show(page: Page, audit: Audit, *, every_mutant: bool = False) -> None:
    page.line((f"Audit of {audit.scope.subject}", "bold"))
    for note in notes(audit):
        page.paragraph(note)
    # One or two generated mutants were picked by id, and a summary of them would say less than a row.
    in_full = audit.outcomes if every_mutant or len(audit.outcomes) <= 3 else audit.deliberate
    if in_full:
        if len(audit.matrix.checks) <= _MOST_COLUMNS:
            _matrix(page, audit, in_full)
        _verdicts(page, audit, in_full)
    _generated(page, audit, every_mutant)
    if audit.scope.checks and not audit.first_kill:
        if audit.scope.steps_are_checks:
            show_tests(page, audit, every_mutant)
            show_properties(page, audit, every_mutant)
        else:
            _checks(page, audit)
    _accepted(page, audit)
    for title, groups in survivor_groups(audit):
        show_survivors(page, audit, title, groups, every_mutant)
    if audit.comparison and (mended := audit.comparison.mended):
        page.heading(f"{counted(len(mended), 'survivor')} of the baseline now detected or gone")
        for name in mended if every_mutant else mended[:_MOST_MENDED]:
            page.line("  ", name)
        if not every_mutant and len(mended) > _MOST_MENDED:
            page.line(f"  and {len(mended) - _MOST_MENDED:,} more")
    step = next_step(audit)
    if not step or step[1] != audit.command:
        page.heading("Repeat with")
        page.line("  ", audit.command)
    if step:
        page.heading(f"Next, {step[0]}")
        page.line("  ", step[1])
    page.closing(audit.gate.state, audit.gate.summary)


def _count(count: int, mark: str) -> Span:
    if not count:
        return ".".ljust(_CELL), "dim"
    return (mark or (str(count) if count < 1000 else f"{min(count // 1000, 99)}k")).ljust(_CELL), "green"


def _matrix(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    scope = audit.scope
    title = f"On how many {scope.step_noun}s each {scope.check_noun} kills each mutant"
    page.heading(f"Which {scope.check_noun} kills which mutant" if scope.steps_are_checks else title)
    margin = max(len(outcome.mutant.id) for outcome in outcomes) + 4
    for index, check in enumerate(audit.matrix.checks):
        page.line(" " * margin, ("|".ljust(_CELL) * index, "dim"), check)
    for outcome in outcomes:
        counts = [
            outcome.record.kills[check].count if check in outcome.record.kills else 0 for check in audit.matrix.checks
        ]
        cells = (_count(count, "x" if scope.steps_are_checks else "") for count in counts)
        page.line(f"  {outcome.mutant.id}".ljust(margin), *cells)


def _verdicts(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    last_title = "smallest failing example, or line" if any(outcome.record.witness for outcome in outcomes) else "line"
    page.line()
    page.table(
        (
            (
                outcome.mutant.id,
                state(outcome.verdict),
                f"{0 if outcome.record.differs else outcome.record.shown_on}/{outcome.record.tried}",
                outcome.record.witness.example
                if outcome.record.witness and not outcome.record.differs
                else outcome.mutant.place,
            )
            for outcome in outcomes
        ),
        header=("mutant", "verdict", f"{audit.scope.step_noun}s", last_title),
        right=(2,),
    )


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
    page.table(rows, header=(audit.scope.check_noun, "registry", "generated", "it alone kills"), right=(1, 2))
    if audit.matrix.minimal_set.checks:
        page.heading(minimal_set_title(audit))
        page.paragraph(", ".join(audit.matrix.minimal_set.checks), indent=2)


def _accepted(page: Page, audit: Audit) -> None:
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        page.heading("Accepted survivors")
        page.table((each.mutant.id, f"{each.reason} ({account(audit, each)})") for each in accepted)
    if audit.stale:
        page.heading("Accepted entries that no longer apply")
        page.table(audit.stale.items())
