"""The commands that work on mutants by their ids."""

import sys
from typing import Annotated, Any

from typer import Argument, Exit

from harness.cli.options import Verbose, with_options
from harness.errors import IncompleteError
from harness.options.table import BY_NAME, Role, flags

Id = Annotated[str, Argument(metavar="ID", help="A mutant's id, as the audit shows it.")]
_CACHE = BY_NAME["cache"], BY_NAME["no-cache"]


@with_options(flags(Role.SUBJECT, Role.EFFORT))
def explain(
    mutant: Annotated[str, Argument(metavar="ID", help="A mutant's id, as the audit shows it, or an invariant.")],
    *,
    verbose: Verbose = False,
    options: dict[str, Any],
) -> None:
    """Show what one mutant changes, and an example that shows it.

    A survivor gets a test to paste.
    For an invariant of the reference stabilizer, it shows what that means and which mutants only it kills.
    """
    from harness.api import explain_invariant, explain_mutant, meaning_of
    from harness.options.loading import load_settings
    from harness.reports.terminal.explanation import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.reports.terminal.reference import show_invariant

    settings = load_settings(**options)
    meaning = meaning_of(mutant, settings)
    with shown_progress(verbose=verbose) as progress:
        result = (explain_invariant if meaning else explain_mutant)(mutant, settings, progress)
    if result.stopped:
        raise IncompleteError(result.stopped)
    if meaning:
        show_invariant(Page(), result, mutant, meaning)
    else:
        show(Page(), result)


@with_options([*flags(Role.SUBJECT), *_CACHE])
def patch(mutant: Id, *, options: dict[str, Any]) -> None:
    """Print one mutant as a patch for `git apply`. `git apply -R` takes it out again."""
    from harness.api import patch_for
    from harness.options.loading import load_settings

    sys.stdout.buffer.write(patch_for(mutant, load_settings(**options)))
    sys.stdout.buffer.flush()


@with_options([*flags(Role.SUBJECT), *_CACHE])
def run(
    mutant: Id,
    arguments: Annotated[list[str] | None, Argument(metavar="-- ARGS", help="Arguments for pytest.")] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Run pytest on one mutant, in a copy of your project.

    It exits as pytest does.
    Unless ARGS choose tests, it runs those that reach the mutant. --pdb, -s and breakpoint() work.
    """
    from harness.api import run_mutant
    from harness.options.loading import load_settings
    from harness.reports.terminal.page import Page

    raise Exit(run_mutant(mutant, arguments or (), load_settings(**options), Page(stderr=True).line))


@with_options(flags(Role.SUBJECT))
def accept(
    mutants: Annotated[list[str], Argument(metavar="ID", help="Survivors' ids, as the audit shows them.")],
    reason: Annotated[str, Argument(metavar="REASON", help="Why they are harmless.")],
    *,
    options: dict[str, Any],
) -> None:
    """Mark survivors as harmless, so that they no longer count.

    It is written in your settings, and expires when their function changes.
    """
    from harness.api import accept_mutants
    from harness.options.loading import load_settings, settings_file
    from harness.reports.terminal.page import Page

    page = Page()
    for accepted in accept_mutants(mutants, reason, load_settings(**options)):
        page.line(f"Accepted {accepted.id} at {accepted.place} in {settings_file()}, until its function changes.")
        page.diff(accepted.diff(context=0))
