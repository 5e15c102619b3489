"""The `audit` and `explain` commands."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from harness.cli.options import with_options
from harness.errors import ExitCode, UsageError
from harness.options.table import Role, flags

Verbose = Annotated[bool, Option("--verbose", "-v", help="Tell what each phase is doing, on standard error.")]


@with_options(flags(*Role))
def audit(
    shard_files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="With --merge, the shards' JSON.", show_default=False)
    ] = None,
    *,
    merge: Annotated[bool, Option("--merge", help="Gate and report the shards in FILE... as one.")] = False,
    every_mutant: Annotated[bool, Option("--all", help="List every mutant, survivor and test.")] = False,
    verbose: Verbose = False,
    options: dict[str, Any],
) -> None:
    """Show which invariant or test kills which mutant, and gate on the kill rate.

    Options can also stand under [tool.harness] in the current folder's pyproject.toml.
    """
    from harness.api import merge_shards, run_audit
    from harness.options.loading import load_settings
    from harness.reports.files import write_report
    from harness.reports.terminal.audit import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.runtime.output import check_destinations

    if merge and not shard_files:
        raise UsageError("--merge needs the shards' JSON files")
    if shard_files and not merge:
        raise UsageError(f"{shard_files[0]} follows no option; give --source or --tests once for each path")
    if merge and (idle := [each.name for each in flags(Role.SUBJECT, Role.SELECTION) if each.field in options]):
        raise UsageError(f"--merge runs nothing, so drop --{idle[0]}")
    settings = load_settings(**options)
    inputs = ["pyproject.toml", *(shard_files or ()), *getattr(settings, "source", ()), *getattr(settings, "tests", ())]
    check_destinations(settings.reports.values(), map(Path, inputs))
    with shown_progress(verbose=verbose) as progress:
        result = merge_shards(shard_files, settings) if shard_files else run_audit(settings, progress)
    with ExitStack() as reports:
        # Each is tried, the last first, whatever became of the others.
        reports.callback(show, Page(), result, every_mutant=every_mutant)
        for form, path in settings.reports.items():
            reports.callback(write_report, form, path, result)
    raise Exit(ExitCode.PASS if result.gate.passed else ExitCode.MISMATCH)


@with_options(flags(Role.SUBJECT))
def explain(
    mutant: Annotated[str, Argument(metavar="ID", help="A mutant's id, as the audit shows it.")],
    *,
    verbose: Verbose = False,
    options: dict[str, Any],
) -> None:
    """Show what one mutant changes, the smallest example on which it shows, and what its tests printed."""
    from harness.api import explain_mutant
    from harness.options.loading import load_settings
    from harness.reports.terminal.explanation import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress

    settings = load_settings(**options)
    with shown_progress(verbose=verbose) as progress:
        result = explain_mutant(mutant, settings, progress)
    show(Page(), result)
