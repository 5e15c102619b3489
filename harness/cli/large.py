"""The `stabilize` and `certify` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json, given
from harness.errors import ExitCode, UsageError
from harness.sandpile.extras import require_full

NoHeader = Annotated[
    bool, Option("--no-header", help="A first row or column that counts up 0, 1, 2 is sand, not labels.")
]


def stabilize(
    file: Annotated[Path | None, Argument(help="A lattice as .npy, .json, CSV or text.")] = None,
    size: Annotated[str | None, Option(metavar="N|ROWSxCOLS", help="Make the lattice, in place of a file.")] = None,
    grains: Annotated[int | None, Option(metavar="N", help="Grains to add.  [default: 0]")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="center, ring or seeded.  [default: center]")] = None,
    fill: Annotated[int | None, Option(metavar="N", help="Every cell's height at first.  [default: 0]")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="For the seeded preset.  [default: 0]")] = None,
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
    json: Json = None,
) -> None:
    """Stabilize a large lattice with the fast engine, and prove the result."""
    require_full("stabilize")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.sandpile.large import starting
    from harness.sandpile.large.job import Outputs, stabilize_to_files

    recipe = given(size=size, grains=grains, preset=preset, fill=fill, seed=seed)
    if bool(recipe) if file else size is None:
        raise UsageError("give either a lattice file, or --size with any of --grains, --preset, --fill and --seed")
    outputs = Outputs(out, odometer, json, palette, pixels_per_cell)
    outputs.check([file] if file else [])
    start = starting.from_file(file, no_header=no_header) if file else starting.from_recipe(**recipe)
    with shown_progress() as progress:
        facts = stabilize_to_files(start, outputs, progress)
    show(Page(), facts)


def certify(
    start: Annotated[Path, Argument(help="The lattice before.")],
    final: Annotated[Path, Argument(help="The heights that it is said to become.")],
    no_header: NoHeader = False,
    json: Json = None,
) -> None:
    """Prove or refute a claimed result from its heights alone, without stabilizing."""
    require_full("certify")
    from harness.reports.terminal.lattice import show
    from harness.reports.terminal.page import Page
    from harness.results.json_text import json_text
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.large.job import certify_files

    check_destinations([json], [start, final])
    facts = certify_files(start, final, no_header=no_header)
    write_texts({json: json_text(facts.as_json())} if json else {})
    show(Page(), facts)
    raise Exit(ExitCode.PASS if facts.passed else ExitCode.MISMATCH)
