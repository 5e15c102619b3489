"""The `init` and `audit` commands."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from harness.cli.options import Verbose, with_options
from harness.errors import ExitCode, IncompleteError, UsageError
from harness.options.table import Role, flags


def init(
    *,
    github: Annotated[bool, Option("--github", help="Also write a workflow for GitHub Actions.")] = False,
    source: Annotated[list[str] | None, Option(metavar="PATH", help="The code to mutate. Repeatable.")] = None,
    tests: Annotated[list[str] | None, Option(metavar="PATH", help="The tests. Repeatable.")] = None,
    python: Annotated[str | None, Option(metavar="PATH", help="The Python or the environment of the tests.")] = None,
    django_settings: Annotated[str | None, Option(metavar="MODULE", help="The settings of Django's tests.")] = None,
    test_command: Annotated[str | None, Option(metavar="COMMAND", help="A command to run in place of pytest.")] = None,
) -> None:
    """Set up the Python project in this folder for audits.

    It finds the source and the tests, and adds [tool.harness] to pyproject.toml or, if there is none, to harness.toml.
    It overwrites nothing.
    """
    from harness.reports.terminal.page import Page
    from harness.setup.run import Given, initialize

    given = Given(source or (), tests or (), python, django_settings, test_command)
    done, page = initialize(given, github=github), Page()
    for finding in done.findings:
        page.verbatim(finding, indent=0)
    for purpose, command in done.next_steps:
        page.heading(f"Next, {purpose}")
        page.line("  ", command)


def with_pytest_args_named(words: list[str]) -> list[str]:
    """typer would take what follows `--` for the command's own arguments, as `--merge` still does."""
    if words[:1] not in (["audit"], ["explain"]) or "--" not in words or "--merge" in words:
        return words
    dashes = words.index("--")
    return [*words[:dashes], *(f"--pytest-args={word}" for word in words[dashes + 1 :])]


@contextmanager
def _telling_of_resuming(*, is_kept: bool) -> Iterator[None]:
    try:
        yield
    except SystemExit:
        if is_kept:
            with suppress(OSError):
                print("Stopped. The same command resumes with what the cache has kept.", file=sys.stderr)
        raise


def _point_to_init(*, is_of_reference: bool) -> None:
    from harness.setup.guessing import holds_a_project

    if is_of_reference and holds_a_project(Path()):
        told = "Those were the mutants of the reference stabilizer. To audit your own project, run: harness init"
        print(f"\n{told}", file=sys.stderr)


@with_options(flags(*Role))
def audit(
    shard_files: Annotated[list[Path] | None, Argument(metavar="FILE", help="With --merge, the shards' JSON.")] = None,
    *,
    merge: Annotated[bool, Option("--merge", help="Combine the shards' FILEs into one report and verdict.")] = False,
    save_baseline: Annotated[Path | None, Option(metavar="FILE", help="Write the survivors, for --baseline.")] = None,
    lists: Annotated[bool, Option("--list", help="Only list the mutants, and run no test.")] = False,
    every_mutant: Annotated[
        bool, Option("--all", help="List every mutant, survivor and test, and explain old survivors too.")
    ] = False,
    verbose: Verbose = False,
    options: dict[str, Any],
) -> None:
    """Put small bugs in your code, and show which the tests miss.

    Each bug is a mutant, made in a copy of the project. A test that fails kills it, and otherwise it is a survivor.
    The exit code is 1 if too few are killed.

    Options can also stand under [tool.harness] in the current folder's pyproject.toml or harness.toml.
    With no source named, it audits our own sandpile code, the reference stabilizer, against its invariants.
    """
    from harness.api import list_mutants, merge_shards, run_audit
    from harness.options.loading import OWN_FILE, PYPROJECT, load_settings
    from harness.reports.files import write_report
    from harness.reports.github import annotate
    from harness.reports.terminal import audit as of_project
    from harness.reports.terminal import reference as of_reference
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.runtime.output import check_destinations

    if merge and not shard_files:
        raise UsageError("--merge needs the shards' JSON files")
    if shard_files and not merge:
        raise UsageError(f"{shard_files[0]} belongs to no option; give --source or --tests once for each path")
    if merge and (idle := [each.name for each in flags(Role.SUBJECT, Role.SELECTION) if each.field in options]):
        raise UsageError(f"--merge runs nothing, so drop --{idle[0]}")
    reporting = [each.name for each in flags(Role.REPORT) if each.field in options]
    if lists and (merge or save_baseline or reporting):
        name = "merge" if merge else "save-baseline" if save_baseline else reporting[0]
        raise UsageError(f"--list tries no mutant, so drop --{name}")
    # It is no setting, since with it every audit would pass.
    settings = replace(load_settings(**options), save_baseline=save_baseline, explains_old=every_mutant)
    sources: tuple[str, ...] = getattr(settings, "source", ())
    is_unconfigured = not (settings.inputs or settings.mutants or merge)
    if lists:
        of_project.show_list(Page(), list_mutants(settings), every_mutant=every_mutant)
        _point_to_init(is_of_reference=is_unconfigured)
        return
    inputs = [PYPROJECT, OWN_FILE, *(shard_files or ()), *settings.inputs]
    inputs += [] if save_baseline or not settings.baseline else [settings.baseline]
    check_destinations([*settings.reports.values(), save_baseline], map(Path, inputs))
    is_project = bool(sources) and not merge
    with (
        _telling_of_resuming(is_kept=is_project and not settings.no_cache),
        shown_progress(verbose=verbose, is_long=is_project) as progress,
    ):
        result = merge_shards(shard_files, settings) if shard_files else run_audit(settings, progress)
    with ExitStack() as reports:
        reports.callback(_point_to_init, is_of_reference=is_unconfigured)
        # Each is tried, the last first, whatever became of the others.
        show = of_project.show if result.scope.steps_are_checks else of_reference.show
        show_all = partial(show, Page(), result, every_mutant=every_mutant)
        if os.environ.get("GITHUB_ACTIONS") == "true":
            reports.callback(annotate, show_all, result, sources)
        else:
            reports.callback(show_all)
        for form, path in settings.reports.items():
            reports.callback(write_report, form, path, result)
    if result.stopped:
        raise IncompleteError(result.stopped)
    raise Exit(ExitCode.PASS if result.gate.passed else ExitCode.MISMATCH)
