"""The report of `stabilize` and `certify`."""

from harness.model.lattice import Lattice
from harness.reports.terminal.page import Page
from harness.sandpile.large.facts import LatticeFacts, Refutation
from harness.wording import counted

_MOST_SIDE_PRINTED, _MOST_CELLS_LISTED = 33, 10


def _balance(refutation: Refutation) -> str:
    start, claimed, right = refutation.start_grains, refutation.claimed_grains, refutation.right_grains
    told = f"The start holds {counted(start, 'grain')}, and this result {claimed:,}."
    if right is not None:
        gap = (
            f"{abs(claimed - right):,} too {'many' if claimed > right else 'few'}"
            if claimed != right
            else "the right number"
        )
        return f"{told} That is {gap}: {right:,} should stay, and {start - right:,} fall off the edge."
    if claimed > start:
        return f"{told} Toppling makes no new grains."
    return f"{told} So {start - claimed:,} would have fallen off the edge."


def _refuted(page: Page, refutation: Refutation) -> None:
    if refutation.cause:
        page.heading("Likely cause")
        page.paragraph(str(refutation.cause), indent=2)
    page.heading("Grains")
    page.paragraph(_balance(refutation), indent=2)
    if refutation.wrong_count:
        cells = refutation.wrong_cells[:_MOST_CELLS_LISTED]
        page.heading(f"{counted(refutation.wrong_count, 'wrong cell')}, with rows and columns counted from 0")
        page.table(
            [[*map(str, cell)] for cell in cells], header=("row", "column", "holds", "should hold"), right=range(4)
        )
        if (more := refutation.wrong_count - len(cells)) > 0:
            page.line(f"  and {more:,} more; --difference FILE.png draws them all")
    elif not refutation.cause:
        page.line()
        page.paragraph(
            "To find the wrong cells, add --difference FILE.png. That stabilizes the lattice, which may take minutes."
        )


def show(page: Page, facts: LatticeFacts, heights: Lattice | None = None) -> None:
    if heights is not None and max(heights.shape) <= _MOST_SIDE_PRINTED:
        for row in heights.tolist():
            page.line(" ".join(map(str, row)))
        page.line()
    page.line("lattice       {}x{}".format(*facts.shape))
    if facts.colours:
        key = ", ".join(f"{colour} is {height}" for colour, height in facts.colours.items())
        page.line("colours       ", key, " (the nearest reading)" if facts.are_colours_guessed else "")
    if facts.refutation:
        _refuted(page, facts.refutation)
    elif facts.passed:
        page.line(f"topplings     {facts.topplings:,}")
        page.line(f"conservation  {facts.balance}")
        page.line(f"heights hash  {facts.hashes['heights']}")
    page.closing("pass" if facts.passed else "mismatch", facts.reason)
