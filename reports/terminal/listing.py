"""The mutants that an audit would try."""

from collections import Counter
from collections.abc import Sequence

from harness.mutants.mutant import Mutant
from harness.reports.terminal.page import Page
from harness.wording import counted

_EDIT_WIDTH, _MOST_LISTED = 160, 200


def show_list(page: Page, mutants: Sequence[Mutant], *, every_mutant: bool) -> None:
    """A long list gives way to the totals for each file."""
    files = Counter(mutant.source.path for mutant in mutants)
    told = f"{counted(len(mutants), 'mutant')} in {counted(len(files), 'file')}. None was tried."
    if every_mutant or len(mutants) <= _MOST_LISTED:
        for mutant in mutants:
            page.code(f"{mutant.place}  {mutant.id}  {mutant.on_one_line(_EDIT_WIDTH)}")
        page.heading(told)
    else:
        for path, count in files.items():
            page.code(f"{count:>7,}  {path}")
        page.heading(f"{told} --all lists them.")
