"""The report of `verify`."""

from harness.reports.terminal.page import Page, state
from harness.sandpile.verification.verify import Verification


def show(page: Page, verification: Verification) -> None:
    page.table((check.name, state(check.state), check.detail) for check in verification.checks)
    page.closing("pass" if verification.passed else "mismatch", verification.reason)
