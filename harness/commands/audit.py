"""The `audit` and `explain` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.commands.options import Json
from harness.errors import ExitCode

Invariants = Annotated[
    list[str] | None, Option(metavar="A,B", help="Judge by these invariants only.  [default: all twelve]")
]
Examples = Annotated[int | None, Option(metavar="N", help="How many cases to draw.  [default: 200]")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same report.  [default: 0]")]


def audit(
    invariants: Invariants = None,
    only: Annotated[
        list[str] | None, Option(metavar="registry|generated|ID", help="Try only these mutants. Repeatable.")
    ] = None,
    examples: Examples = None,
    seed: Seed = None,
    min_kill_rate: Annotated[
        float | None, Option(metavar="PCT", help="Exit 1 below this kill rate.  [default: 100]")
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="Worker processes.  [default: all cores]")] = None,
    json: Json = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    stryker: Annotated[Path | None, Option(metavar="FILE", help="Write a report for Stryker's viewer.")] = None,
    every_mutant: Annotated[bool, Option("--all", help="List generated mutants one by one.")] = False,
) -> None:
    """Show which invariant kills which mutant, and gate on the kill rate.

    Options can also stand under [tool.harness] in the current folder's pyproject.toml.
    """
    from harness.audit.settings import load_settings
    from harness.auditing import run_audit
    from harness.output import check_destinations, write_texts
    from harness.reports.files import requested_files
    from harness.reports.terminal.audit import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress

    settings = load_settings(
        invariants=invariants,
        only=only,
        examples=examples,
        seed=seed,
        min_kill_rate=min_kill_rate,
        jobs=jobs,
        json=json,
        junit=junit,
        markdown=markdown,
        stryker=stryker,
    )
    files = requested_files(settings)
    check_destinations((path for path, _ in files), inputs=[Path("pyproject.toml")])
    with shown_progress() as progress:
        result = run_audit(settings, progress)
    write_texts({path: render(result) for path, render in files})
    show(Page(), result, every_mutant=every_mutant)
    raise Exit(ExitCode.PASS if result.gate.passed else ExitCode.MISMATCH)


def explain(
    mutant: Annotated[str, Argument(metavar="ID", help="A mutant's id, as the audit shows it.")],
    invariants: Invariants = None,
    examples: Examples = None,
    seed: Seed = None,
) -> None:
    """Show what one mutant changes, and the smallest example on which it shows."""
    from harness.audit.settings import load_settings
    from harness.auditing import explain_mutant
    from harness.reports.terminal.explanation import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress

    settings = load_settings(invariants=invariants, examples=examples, seed=seed)
    with shown_progress() as progress:
        result = explain_mutant(mutant, settings, progress)
    show(Page(), result)
