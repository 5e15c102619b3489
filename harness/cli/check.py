"""The `check` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json, given
from harness.errors import UsageError


def check(
    target: Annotated[
        str | None, Argument(metavar="[FILE.py:FUNCTION]", help="Or package.module:function.", show_default=False)
    ] = None,
    command: Annotated[
        str | None,
        Option(metavar="PROGRAM", help="Check a program that reads ROWS COLS and the rows, and prints the final rows."),
    ] = None,
    lists: Annotated[bool, Option("--lists", help="Pass lists of lists, not an int64 array.")] = False,
    count: Annotated[str | None, Option(metavar="topplings", help="What a bare returned number counts.")] = None,
    square: Annotated[bool, Option("--square", help="Try square lattices only.")] = False,
    min_side: Annotated[int | None, Option(metavar="N", help="Try no shorter side.")] = None,
    max_side: Annotated[int | None, Option(metavar="N", help="Try no longer side.")] = None,
    max_height: Annotated[int | None, Option(metavar="N", help="Start no cell higher.")] = None,
    heights_from: Annotated[int | None, Option(metavar="0|1", help="1 for stable heights of 1-4.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Draw other lattices.  [default: 0]")] = None,
    json: Json = None,
) -> None:
    """Tell whether your own stabilizer is right, and what is wrong with it."""
    from harness.reports.check import render
    from harness.reports.terminal.check import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.check import run
    from harness.sandpile.check.contract import Contract
    from harness.sandpile.check.function import Function
    from harness.sandpile.check.program import Program

    if (target is None) == (command is None):
        raise UsageError("name one stabilizer: FILE.py:FUNCTION, package.module:function, or --command PROGRAM")
    if command is not None and (lists or count):
        raise UsageError("--lists and --count are for a Python function; drop them with --command")
    stabilizer = Function.named(target or "") if command is None else Program.named(command)
    narrowing = given(min_side=min_side, max_side=max_side, max_height=max_height, heights_from=heights_from, seed=seed)
    contract = Contract(lists=lists, count=count, square=square, **narrowing)
    check_destinations([json], map(Path, stabilizer.words if isinstance(stabilizer, Program) else [stabilizer.place]))
    with shown_progress() as progress:
        result = run.check(stabilizer, contract, progress)
    write_texts({json: render(result)} if json else {})
    show(Page(), result)
    raise Exit(result.exit_code)
