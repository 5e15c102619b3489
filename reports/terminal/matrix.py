"""Mutants row by row: a matrix of what kills them, and a table that names their killers."""

from collections.abc import Sequence

from harness.reports.terminal.column_names import lowest_header
from harness.reports.terminal.page import Page, Span, state
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Failure
from harness.results.verdict import Verdict
from harness.wording import some

_ROWS_TO_A_HEADER = 30
_MOST_COLUMNS = 20
_MOST_TESTS_NAMED = 4


def _marks(audit: Audit, outcome: Outcome, checks: Sequence[str]) -> list[str]:
    sole = audit.matrix.sole_killer(outcome.record)
    return ["*" * (check in outcome.mutant.intended) + "!" * (check == sole) for check in checks]


def _count(audit: Audit, kill: Failure | None) -> str:
    if not kill:
        return "."
    if audit.scope.steps_are_checks:
        return "x"
    return str(kill.count) if kill.count < 1000 else f"{kill.count // 1000}k"


def _cells(audit: Audit, outcome: Outcome) -> list[str]:
    checks, kills = audit.matrix.checks, outcome.record.kills
    marks = _marks(audit, outcome, checks)
    return [_count(audit, kills.get(check)) + mark for check, mark in zip(checks, marks, strict=True)]


def _matrix(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    scope, checks = audit.scope, audit.matrix.checks
    margin = max(len(outcome.mutant.id) for outcome in outcomes) + 4
    if not 0 < len(checks) <= _MOST_COLUMNS:
        return
    rows = [_cells(audit, outcome) for outcome in outcomes]
    least = [max(2, *map(len, column)) + 1 for column in zip(*rows, strict=True)]
    if not (header := lowest_header(checks, least, margin, page.console.width)):
        if not scope.steps_are_checks:
            page.heading("The matrix needs a wider terminal. The table below names the same killers.")
        return
    title = f"On how many {scope.step_noun}s each {scope.check_noun} kills each mutant"
    page.heading(f"Which {scope.check_noun} kills which mutant" if scope.steps_are_checks else title)
    for index, (outcome, row) in enumerate(zip(outcomes, rows, strict=True)):
        if index % _ROWS_TO_A_HEADER == 0:
            for line in [""] * bool(index) + header.lines:
                page.line((line, "dim"))
        cells: list[Span] = [
            (cell.ljust(width), "dim" if cell == "." else "green" if cell.isalnum() else "bold yellow")
            for cell, width in zip(row, header.widths, strict=True)
        ]
        is_killed = outcome.verdict is Verdict.KILLED
        page.line(f"  {outcome.mutant.id}".ljust(margin), *(cells if is_killed else [state(outcome.verdict)]))


def _killers(audit: Audit, outcome: Outcome) -> str:
    record, intended = outcome.record, outcome.mutant.intended
    killers = sorted(audit.matrix.killed_by(record), key=lambda check: check not in intended)
    most = _MOST_TESTS_NAMED if audit.scope.steps_are_checks else len(killers)
    marks = _marks(audit, outcome, killers)
    told = some([check + mark for check, mark in zip(killers, marks, strict=True)], most)
    told = told or (f"none: it {record.detail}" if record.detail else "none")
    missed = [check for check in intended if check not in killers]
    return f"{told} (meant for {', '.join(missed)})" if missed else told


def show_mutants(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    _matrix(page, audit, outcomes)
    noun = audit.scope.check_noun
    key = [f"* the {noun} that was meant to kill it"] * any(each.mutant.intended for each in outcomes)
    key += [f"! the only {noun} that kills it"] * any(audit.matrix.sole_killer(each.record) for each in outcomes)
    page.line()
    for line in key:
        page.line("  ", (line, "dim"))
    if key:
        page.line()
    witnesses = [each.record.witness for each in outcomes]
    page.table(
        (
            (each.mutant.id, state(each.verdict), shown.example if shown else each.mutant.place, _killers(audit, each))
            for each, shown in zip(outcomes, witnesses, strict=True)
        ),
        header=("mutant", "verdict", "shows on" if any(witnesses) else "line", "killed by"),
    )
