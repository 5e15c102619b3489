"""The parts that the reports of a project's audit and of the reference's share."""

from harness.reports.terminal.page import Page
from harness.reports.wording import account
from harness.results.audit import Audit
from harness.results.record import Verdict
from harness.wording import counted

_MOST_FIXED = 8


def show_fixed(page: Page, audit: Audit, every_mutant: bool) -> None:
    if audit.comparison and (fixed := audit.comparison.fixed):
        page.heading(f"{counted(len(fixed), 'survivor')} of the baseline now detected or gone")
        for name in fixed if every_mutant else fixed[:_MOST_FIXED]:
            page.code(f"  {name}")
        if not every_mutant and len(fixed) > _MOST_FIXED:
            page.line(f"  and {len(fixed) - _MOST_FIXED:,} more")


def show_accepted(page: Page, audit: Audit) -> None:
    if accepted := audit.with_verdict(Verdict.ACCEPTED):
        page.heading("Accepted survivors")
        page.table((each.mutant.id, f"{each.reason} ({account(audit, each)})") for each in accepted)


def show_stale(page: Page, audit: Audit) -> None:
    if audit.stale:
        page.heading("Accepted entries that no longer apply")
        page.table(audit.stale.items())
