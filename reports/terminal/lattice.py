"""The report of `stabilize` and `certify`."""

from harness.reports.terminal.page import Page
from harness.sandpile.large.facts import LatticeFacts


def show(page: Page, facts: LatticeFacts) -> None:
    page.line("lattice       {}x{}".format(*facts.shape))
    if facts.colours:
        page.line("colours       ", ", ".join(f"{colour} is {height}" for colour, height in facts.colours.items()))
    if facts.passed:
        page.line(f"topplings     {facts.topplings:,}")
        page.line(f"conservation  {facts.balance}")
        page.line(f"heights hash  {facts.hashes['heights']}")
    page.closing("pass" if facts.passed else "mismatch", facts.reason)
