"""The report of `verify`."""

from collections.abc import Sequence

from harness.reports.terminal.page import Page, state
from harness.reports.verification import summary
from harness.sandpile.verification.verify import Verified, worst_of


def show(page: Page, results: Sequence[Verified]) -> None:
    for result in results:
        page.line((" and ".join(str(path) for path in reversed(result.files) if path), "bold"))
        if len(results) == 1 and result.verification:
            page.table((check.name, state(check.state), check.detail) for check in result.verification.checks)
        else:
            page.line("  ", state(result.state), f": {result.reason}")
    page.closing(worst_of(results).state, summary(results))
