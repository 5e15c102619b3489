"""The `stabilize` and `certify` commands."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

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


def stabilize(
    file: Annotated[Path | None, Argument(help="A lattice as .npy, .json, CSV or text.")] = None,
    size: Size = None,
    grains: Grains = None,
    at: At = None,
    preset: Preset = None,
    fill: Fill = None,
    seed: Seed = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="The heights: .npy, .csv, .txt, .json or .png.")] = None,
    odometer: Annotated[Path | None, Option(metavar="FILE", help="The counts: .npy, .csv, .txt or .json.")] = None,
    palette: Annotated[
        str | None,
        Option(metavar="NAME", help="classic, mineral, nocturne or paper-ink.  [default: classic]"),
    ] = None,
    pixels_per_cell: Annotated[
        int | None, Option(metavar="N", min=1, help="[default: what fits in 800 pixels]")
    ] = None,
    no_header: NoHeader = False,
    digits: Digits = None,
    json: Json = None,
) -> None:
    """Stabilize a large lattice with the fast engine, and prove the result."""
    require_full("stabilize")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.sandpile.large import starting
    from harness.sandpile.large.digits import Hints
    from harness.sandpile.large.job import Outputs, stabilize_to_files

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
    """Prove or refute a claimed result from its heights alone, and say what is wrong with it."""
    require_full("certify")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.sandpile.large.certifying import Certifier, UnknownColours, start_from_file
    from harness.sandpile.large.digits import Hints
    from harness.sandpile.large.job import check_verdict_files, write_verdict_files
    from harness.sandpile.large.picture import colours_in
    from harness.sandpile.large.starting import from_recipe, shape_of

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
