"""The matrix of the reference's audit: which invariant kills which mutant."""

from collections.abc import Sequence

from harness.reports.terminal.page import Page, Span, state
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Verdict

_ROWS_TO_A_HEADER = 30
_SHORTEST_NAME = 3


def _cell(outcome: Outcome, check: str) -> str:
    if not (kill := outcome.record.kills.get(check)):
        return "."
    count = kill.examples[0] if kill.examples else kill.count
    return (str(count) if count < 1000 else f"{count // 1000}k") + "*" * (check in outcome.mutant.intended)


def _stem(check: str) -> str:
    """Return the part that tells it from the others, as `order` does for `schedule-order`."""
    return check.rpartition(":")[2].removeprefix("schedule-")


def _widths(names: Sequence[str], cells: Sequence[int]) -> list[int]:
    return [max(len(name), cell) + 1 for name, cell in zip(names, cells, strict=True)]


def column_names(checks: Sequence[str], cells: Sequence[int], room: int) -> list[str] | None:
    """Return the longest distinct names with which columns of such `cells` fit into `room`, if there are any."""
    stems = list(map(_stem, checks))
    cut = ([stem[:length] for stem in stems] for length in range(max(map(len, stems)), _SHORTEST_NAME - 1, -1))
    for names in (list(checks), *cut):
        if len(set(names)) == len(names) and sum(_widths(names, cells)) - 1 <= room:
            return names
    return None


def _draw(page: Page, outcomes: Sequence[Outcome], checks: Sequence[str]) -> bool:
    """Return whether names were cut. Columns that do not fit go into a second matrix."""
    rows = [[_cell(outcome, check) for check in checks] for outcome in outcomes]
    cells = [max(map(len, column)) for column in zip(*rows, strict=True)]
    margin = max(len(outcome.mutant.id) for outcome in outcomes) + 1
    names = column_names(checks, cells, page.width - margin)
    if not names and (half := len(checks) // 2):
        is_cut = _draw(page, outcomes, checks[:half])
        page.line()
        return _draw(page, outcomes, checks[half:]) or is_cut
    names = names or list(checks)
    widths = _widths(names, cells)
    # Where there is room, wider gaps are easier to read.
    gap = min(max(page.width - margin - sum(widths), 0) // (len(widths) + 1), 1)
    for index, (outcome, row) in enumerate(zip(outcomes, rows, strict=True)):
        if index % _ROWS_TO_A_HEADER == 0:
            header = "".join(name.ljust(width + gap) for name, width in zip(names, widths, strict=True))
            page.line(" " * (margin + gap), (header, "cyan"))
        spans: list[Span] = [
            (cell.ljust(width + gap), "dim" if cell == "." else "bold green" if "*" in cell else "")
            for cell, width in zip(row, widths, strict=True)
        ]
        is_killed = outcome.verdict is Verdict.KILLED
        page.line(outcome.mutant.id.ljust(margin + gap), *(spans if is_killed else [state(outcome.verdict)]))
    return names != list(checks)


def show_matrix(page: Page, audit: Audit, outcomes: Sequence[Outcome]) -> None:
    if not outcomes:
        return
    meant = " (* as intended)" * any(each.mutant.intended for each in outcomes)
    if audit.scope.strategy:
        page.heading(f"How many examples each invariant took to kill each mutant{meant}")
    else:
        page.heading(f"On how many cases each invariant kills each mutant{meant}")
    if _draw(page, outcomes, audit.matrix.checks):
        page.paragraph(f"In full: {', '.join(audit.matrix.checks)}.", style="dim")
