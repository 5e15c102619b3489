"""The mutants that an audit would try."""

from collections.abc import Sequence

from harness.mutants.mutant import Mutant
from harness.reports.terminal.page import Page
from harness.wording import counted

_EDIT_WIDTH = 160


def show_list(page: Page, mutants: Sequence[Mutant]) -> None:
    for mutant in mutants:
        page.code(f"{mutant.place}  {mutant.id}  {mutant.on_one_line(_EDIT_WIDTH)}")
    files = len({mutant.source.path for mutant in mutants})
    page.heading(f"{counted(len(mutants), 'mutant')} in {counted(files, 'file')}. None was tried.")
