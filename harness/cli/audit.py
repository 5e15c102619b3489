"""The `audit` and `explain` commands."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json, given
from harness.errors import ExitCode, UsageError

Invariants = Annotated[
    list[str] | None, Option(metavar="A,B", help="Judge by these invariants only.  [default: all twelve]")
]
Examples = Annotated[
    int | None, Option(metavar="N", help="How many cases to draw.  [default: 200, or what your tests say]")
]
Sources = Annotated[list[str] | None, Option(metavar="PATH", help="Mutate your own code. Repeatable.")]
Tests = Annotated[list[str] | None, Option(metavar="PATH", help="Judge by your own pytest tests. Repeatable.")]
Excluded = Annotated[list[str] | None, Option(metavar="GLOB", help="Do not mutate these files. Repeatable.")]
LeftOut = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Keep these files out of the tests' working copy. Repeatable.")
]
Writable = Annotated[
    list[str] | None, Option(metavar="PATH", help="Let your tests, and so the mutants, write here. Repeatable.")
]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same report.  [default: 0]")]


def audit(
    shard_files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="With --merge, the shards' JSON.", show_default=False)
    ] = None,
    source: Sources = None,
    tests: Tests = None,
    exclude: Excluded = None,
    leave_out: LeftOut = None,
    allow_write: Writable = None,
    since: Annotated[str | None, Option(metavar="GIT_REF", help="Keep to the lines that this branch changed.")] = None,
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
    first_kill: Annotated[bool, Option("--first-kill", help="Stop each mutant at its first kill.")] = False,
    shard: Annotated[str | None, Option(metavar="K/N", help="Try part K of N of the mutants.")] = None,
    merge: Annotated[bool, Option("--merge", help="Gate and report the shards in FILE... as one.")] = False,
    json: Json = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a summary in Markdown.")] = None,
    stryker: Annotated[Path | None, Option(metavar="FILE", help="Write a report for Stryker's viewer.")] = None,
    every_mutant: Annotated[bool, Option("--all", help="List every mutant, survivor and test.")] = False,
) -> None:
    """Show which invariant or test kills which mutant, and gate on the kill rate.

    Options can also stand under [tool.harness] in the current folder's pyproject.toml.
    """
    from harness.audit.merging import merge as merge_shards
    from harness.audit.settings import load_settings
    from harness.auditing import run_audit
    from harness.output import check_destinations
    from harness.reports.files import requested_files, write_report
    from harness.reports.terminal.audit import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress

    choices = given(
        source=source,
        tests=tests,
        exclude=exclude,
        leave_out=leave_out,
        allow_write=allow_write,
        since=since,
        invariants=invariants,
        only=only,
        examples=examples,
        seed=seed,
        first_kill=first_kill or None,
        shard=shard,
    )
    if merge and not shard_files:
        raise UsageError("--merge needs the shards' JSON files")
    if shard_files and not merge:
        raise UsageError(f"{shard_files[0]} follows no option; give --source or --tests once for each path")
    if merge and choices:
        raise UsageError(f"--merge runs nothing, so drop --{next(iter(choices)).replace('_', '-')}")
    settings = load_settings(
        **choices, min_kill_rate=min_kill_rate, jobs=jobs, json=json, junit=junit, markdown=markdown, stryker=stryker
    )
    files = requested_files(settings)
    inputs = [Path("pyproject.toml"), *(shard_files or ()), *map(Path, (*settings.source, *settings.tests))]
    check_destinations((path for path, _ in files), inputs)
    with shown_progress() as progress:
        result = merge_shards(shard_files, settings) if shard_files else run_audit(settings, progress)
    with ExitStack() as reports:
        # Each is tried, the last first, whatever became of the others.
        reports.callback(show, Page(), result, every_mutant=every_mutant)
        for path, render in reversed(files):
            reports.callback(write_report, path, render, result)
    raise Exit(ExitCode.PASS if result.gate.passed else ExitCode.MISMATCH)


def explain(
    mutant: Annotated[str, Argument(metavar="ID", help="A mutant's id, as the audit shows it.")],
    source: Sources = None,
    tests: Tests = None,
    exclude: Excluded = None,
    leave_out: LeftOut = None,
    allow_write: Writable = None,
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

    settings = load_settings(
        source=source,
        tests=tests,
        exclude=exclude,
        leave_out=leave_out,
        allow_write=allow_write,
        invariants=invariants,
        examples=examples,
        seed=seed,
    )
    with shown_progress() as progress:
        result = explain_mutant(mutant, settings, progress)
    show(Page(), result)
