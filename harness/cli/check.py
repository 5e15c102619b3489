"""The `check` command."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json, given
from harness.errors import UsageError


def check(
    targets: Annotated[
        list[str] | None,
        Argument(metavar="[FILE.py:FUNCTION]...", help="Or package.module:function.", show_default=False),
    ] = None,
    function: Annotated[
        str | None, Option(metavar="NAME", help="Check this function in each of several files.")
    ] = None,
    command: Annotated[
        str | None,
        Option(metavar="PROGRAM", help="Check a program that reads ROWS COLS and the rows, and prints the final rows."),
    ] = None,
    lists: Annotated[bool, Option("--lists", help="Pass lists of lists, not an int64 array.")] = False,
    count: Annotated[
        str | None, Option(metavar="topplings|area|ignore", help="What a number that it returns counts.")
    ] = None,
    square: Annotated[bool, Option("--square", help="Try square lattices only.")] = False,
    min_side: Annotated[int | None, Option(metavar="N", help="Try no shorter side.")] = None,
    max_side: Annotated[int | None, Option(metavar="N", help="Try no longer side.")] = None,
    max_height: Annotated[int | None, Option(metavar="N", help="Start no cell higher.")] = None,
    heights_from: Annotated[int | None, Option(metavar="0|1", help="1 for stable heights of 1-4.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Draw other lattices.  [default: 0]")] = None,
    time: Annotated[float | None, Option(metavar="SECONDS", help="Try larger lattices for this much CPU time.")] = None,
    json: Json = None,
) -> None:
    """Tell whether your own stabilizer is right, and what is wrong with it."""
    from harness.reports.check import render, render_several
    from harness.reports.terminal.check import show, show_line, show_tally
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.check import run
    from harness.sandpile.check.contract import Contract
    from harness.sandpile.check.function import Function
    from harness.sandpile.check.program import Program
    from harness.sandpile.check.several import check_several

    if bool(targets) == (command is not None):
        raise UsageError("name one stabilizer: FILE.py:FUNCTION, package.module:function, or --command PROGRAM")
    if command is not None and (lists or function):
        raise UsageError("--lists and --function are for a Python function; drop them with --command")
    limits = given(min_side=min_side, max_side=max_side, max_height=max_height, time=time)
    contract = Contract(
        lists=lists, count=count, square=square, **limits, **given(heights_from=heights_from, seed=seed)
    )
    named = list(dict.fromkeys(f"{each}:{function}" if function else each for each in targets or ()))
    if function or len(named) > 1:
        if bare := [each for each in named if ":" not in each]:
            raise UsageError(f"{bare[0]} names no function; add --function NAME, or write FILE.py:FUNCTION")
        check_destinations([json], (Path(each.rpartition(":")[0]) for each in named))
        page = Page()
        results = check_several(named, contract, partial(show_line, page, max(map(len, named))))
        write_texts({json: render_several(results)} if json else {})
        show_tally(page, results)
        raise Exit(results.exit_code)
    stabilizer = Function.named(named[0]) if command is None else Program.named(command)
    check_destinations([json], map(Path, stabilizer.words if isinstance(stabilizer, Program) else [stabilizer.place]))
    with shown_progress() as progress:
        result = run.check(stabilizer, contract, progress)
    write_texts({json: render(result)} if json else {})
    show(Page(), result)
    raise Exit(result.exit_code)
