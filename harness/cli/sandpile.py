"""The commands for sandpiles: `check`, `stabilize`, `certify`, `edition`, `verify` and `studio`."""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from harness.cli.options import Json, given
from harness.errors import ExitCode, UsageError
from harness.sandpile.extras import require_full

NoHeader = Annotated[
    bool, Option("--no-header", help="A first row or column that counts up 0, 1, 2 is sand, not labels.")
]
Digits = Annotated[
    str | None, Option(metavar="cells|numbers", help="Whether a line such as 212 is three cells or one number.")
]
Size = Annotated[
    str | None, Option(metavar="N|ROWSxCOLS", help="The size of the start to make, or of the one in a file.")
]
Grains = Annotated[int | None, Option(metavar="N", help="Grains to add.  [default: 0]")]
At = Annotated[
    str | None, Option(metavar="ROW,COL", help="The cell that gets the grains, from 0,0.  [default: centre]")
]
Preset = Annotated[str | None, Option(metavar="NAME", help="center, ring or seeded.  [default: center]")]
Fill = Annotated[int | None, Option(metavar="N", help="Every cell's height at first.  [default: 0]")]
Seed = Annotated[int | None, Option(metavar="N", help="For the seeded preset.  [default: 0]")]
_RECIPE = "--size with any of --grains, --at, --preset, --fill and --seed"


def check(
    targets: Annotated[
        list[str] | None, Argument(metavar="FILE.py:FUNCTION", help="Your stabilizer. Also as package.module:function.")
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
    min_side: Annotated[int | None, Option(metavar="N", help="The shortest side that your code takes.")] = None,
    max_side: Annotated[int | None, Option(metavar="N", help="The longest side to try.")] = None,
    max_height: Annotated[int | None, Option(metavar="N", help="The most grains to start a cell with.")] = None,
    heights_from: Annotated[int | None, Option(metavar="0|1", help="1 if stable heights are 1-4, not 0-3.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Choose other random lattices.  [default: 0]")] = None,
    time: Annotated[float | None, Option(metavar="SECONDS", help="CPU time to spend on larger lattices.")] = None,
    json: Json = None,
) -> None:
    """Test your own stabilizer, and name what is wrong with it."""
    from harness.reports.check import render, render_several
    from harness.reports.terminal.check import show, show_line, show_tally
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.check import run
    from harness.sandpile.check.contract import Contract
    from harness.sandpile.check.function import Function
    from harness.sandpile.check.program import Program
    from harness.sandpile.check.run import check_several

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


def stabilize(
    file: Annotated[Path | None, Argument(metavar="FILE", help="A lattice as .npy, .json, CSV or text.")] = None,
    size: Size = None,
    grains: Grains = None,
    at: At = None,
    preset: Preset = None,
    fill: Fill = None,
    seed: Seed = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the heights: .npy, .csv, .txt, .json or .png.")
    ] = None,
    odometer: Annotated[
        Path | None, Option(metavar="FILE", help="Write each cell's topplings: .npy, .csv, .txt or .json.")
    ] = None,
    palette: Annotated[
        str | None, Option(metavar="NAME", help="classic, mineral, nocturne or paper-ink.  [default: classic]")
    ] = None,
    pixels_per_cell: Annotated[
        int | None, Option(metavar="N", min=1, help="For a .png.  [default: what fits in 800 pixels]")
    ] = None,
    no_header: NoHeader = False,
    digits: Digits = None,
    json: Json = None,
) -> None:
    """Stabilize a large lattice quickly, and prove the result.

    Give the start as a FILE, or have one made with --size and --grains.
    """
    require_full("stabilize")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.sandpile.large import starting
    from harness.sandpile.large.job import Outputs, stabilize_to_files
    from harness.sandpile.large.text_grid import Hints

    recipe = given(grains=grains, at=at, preset=preset, fill=fill, seed=seed)
    if bool(recipe) if file else size is None:
        raise UsageError(f"give either a lattice file, or {_RECIPE}")
    outputs = Outputs(out, odometer, json, palette, pixels_per_cell)
    outputs.check([file] if file else [])
    hints = Hints(no_header, digits, None if size is None else starting.shape_of(size))
    start = starting.from_file(file, hints) if file else starting.from_recipe(size or "", **recipe)
    with shown_progress(warns=True) as progress:
        facts, heights = stabilize_to_files(start, outputs, progress)
    show(Page(), facts, heights)


def certify(
    files: Annotated[
        list[Path],
        Argument(metavar="[START] FINAL", help="The lattice before, and its heights after or a picture of them."),
    ],
    size: Size = None,
    grains: Grains = None,
    at: At = None,
    preset: Preset = None,
    fill: Fill = None,
    seed: Seed = None,
    colours: Annotated[
        str | None, Option(metavar="C0,C1,C2,C3", help="A picture's colours for heights 0 to 3, each as #rrggbb.")
    ] = None,
    difference: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the cells that are wrong.")] = None,
    no_header: NoHeader = False,
    digits: Digits = None,
    json: Json = None,
) -> None:
    """Prove or refute a claimed result from its heights alone.

    Give the files START and FINAL, or only FINAL, with --size and --grains to make the start.
    """
    require_full("certify")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.sandpile.large.certifying import Certifier, UnknownColours, start_from_file
    from harness.sandpile.large.job import check_verdict_files, write_verdict_files
    from harness.sandpile.large.picture import colours_in
    from harness.sandpile.large.starting import from_recipe, shape_of
    from harness.sandpile.large.text_grid import Hints

    recipe = given(grains=grains, at=at, preset=preset, fill=fill, seed=seed)
    if not ((len(files) == 1 and size is not None) or (len(files) == 2 and not recipe)):
        raise UsageError(f"give START and FINAL, or else FINAL and {_RECIPE}")
    check_verdict_files(json, difference, files)
    hints = Hints(no_header, digits, None if size is None else shape_of(size))
    start = start_from_file(files[0], files[1], hints) if files[1:] else from_recipe(size or "", **recipe)
    try:
        with shown_progress(warns=True) as progress:
            certifier = Certifier(start, progress, needs_truth=bool(difference))
            judged = certifier.judge(files[-1], hints, None if colours is None else colours_in(colours))
    except UnknownColours as error:
        command = shlex.join(["harness", "certify", "--colours", ",".join(error.colours), *sys.argv[2:]])
        raise UsageError(f"{error} If you drew it so, run:\n  {command}") from None
    write_verdict_files(json, difference, judged)
    facts = judged.facts
    show(Page(), facts)
    raise Exit(ExitCode.PASS if facts.passed else ExitCode.MISMATCH)


def edition(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for edition.svg and receipt.json.")],
    size: Annotated[str | None, Option(metavar="N", help="An odd side, 9-65.  [default: 33]")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="center, ring or seeded.  [default: center]")] = None,
    grains: Annotated[str | None, Option(metavar="N", help="Grains to add, 0-100000.  [default: 5000]")] = None,
    fill: Annotated[str | None, Option(metavar="N", help="Every cell's height at first, 0-3.  [default: 0]")] = None,
    seed: Annotated[str | None, Option(metavar="N", help="For the seeded preset.  [default: 0]")] = None,
    cap: Annotated[str | None, Option(metavar="N", help="The most topplings allowed.  [default: 1000000]")] = None,
    palette: Annotated[
        str | None, Option(metavar="NAME", help="mineral, nocturne or paper-ink.  [default: mineral]")
    ] = None,
    crop: Annotated[str | None, Option(metavar="N", help="Cells to trim from each side.  [default: 0]")] = None,
    scale: Annotated[
        str | None, Option(metavar="NAME", help="How topplings map to colours: log or percentile.  [default: log]")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace another edition in that folder.")] = False,
    json: Json = None,
) -> None:
    """Draw a proven sandpile, with a receipt anyone can verify."""
    require_full("edition")
    from harness.reports.study import as_json
    from harness.reports.terminal.edition import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.results.json_text import json_text
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.edition.export import PICTURE, RECEIPT, make
    from harness.sandpile.edition.recipe import parse

    physics = given(size=size, preset=preset, grains=grains, fill=fill, seed=seed, cap=cap)
    recipe = parse(physics | given(palette=palette, crop=crop, scale=scale))
    written = [out / PICTURE, out / RECEIPT]
    check_destinations([*written, json])
    with shown_progress() as progress:
        study = make(recipe, out, progress, force=force)
    write_texts({json: json_text(as_json(study))} if json else {})
    show(Page(), study, written)
    raise Exit(ExitCode[study.state.upper()])


def verify(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="A folder of editions, a picture, a receipt, or the two.")
    ],
    json: Json = None,
) -> None:
    """Check an edition's receipt, and its picture against that."""
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.reports.terminal.verification import show
    from harness.reports.verification import render
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.verification.files import editions_at
    from harness.sandpile.verification.verify import verify_editions, worst_of

    editions = editions_at(paths)
    check_destinations([json], [path for files in editions for path in files if path])
    with shown_progress() as progress:
        results = verify_editions(editions, progress)
    write_texts({json: render(results)} if json else {})
    show(Page(), results)
    raise Exit({"pass": ExitCode.PASS, "mismatch": ExitCode.MISMATCH, "error": ExitCode.USAGE}[worst_of(results).state])


def studio(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8413,
    browser: Annotated[bool, Option(help="Open the page in a browser, if there is a desktop.")] = True,
) -> None:
    """Learn the rule and make editions, in a browser."""
    require_full("studio")
    from harness.sandpile.studio.server import serve

    serve(port, lambda address: echo(f"The studio is at {address} (Ctrl-C stops it)"), open_browser=browser)
