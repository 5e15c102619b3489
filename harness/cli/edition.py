"""The `edition` and `verify` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from harness.cli.options import Json, given
from harness.errors import ExitCode
from harness.sandpile.extras import require_full


def edition(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for edition.svg and receipt.json.")],
    size: Annotated[str | None, Option(metavar="N", help="An odd side, 9-65.  [default: 33]")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="center, ring or seeded.  [default: center]")] = None,
    grains: Annotated[str | None, Option(metavar="N", help="0-100000.  [default: 5000]")] = None,
    fill: Annotated[str | None, Option(metavar="N", help="Every cell's height at first, 0-3.  [default: 0]")] = None,
    seed: Annotated[str | None, Option(metavar="N", help="For the seeded preset.  [default: 0]")] = None,
    cap: Annotated[str | None, Option(metavar="N", help="The most topplings.  [default: 1000000]")] = None,
    palette: Annotated[
        str | None, Option(metavar="NAME", help="mineral, nocturne or paper-ink.  [default: mineral]")
    ] = None,
    crop: Annotated[str | None, Option(metavar="N", help="Cells to trim from each side.  [default: 0]")] = None,
    scale: Annotated[str | None, Option(metavar="NAME", help="log or percentile.  [default: log]")] = None,
    force: Annotated[bool, Option("--force", help="Replace another edition in that folder.")] = False,
    json: Json = None,
) -> None:
    """Make a picture of a proven stabilization, with a receipt that anyone can verify."""
    require_full("edition")
    from harness.reports.study import as_json
    from harness.reports.terminal.edition import show
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.results.json_text import json_text
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.edition.export import PICTURE, RECEIPT
    from harness.sandpile.edition.making import make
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
        list[Path],
        Argument(metavar="DIR|PICTURE|RECEIPT...", help="A folder of editions, a picture, a receipt, or the two."),
    ],
    json: Json = None,
) -> None:
    """Check that an edition's receipt is true, and that its picture shows what the receipt says."""
    from harness.reports.terminal.page import Page
    from harness.reports.terminal.progress import shown_progress
    from harness.reports.terminal.verification import show
    from harness.reports.verification import render
    from harness.runtime.output import check_destinations, write_texts
    from harness.sandpile.verification.finding import editions_at
    from harness.sandpile.verification.verify import verify_editions, worst_of

    editions = editions_at(paths)
    check_destinations([json], [path for files in editions for path in files if path])
    with shown_progress() as progress:
        results = verify_editions(editions, progress)
    write_texts({json: render(results)} if json else {})
    show(Page(), results)
    raise Exit({"pass": ExitCode.PASS, "mismatch": ExitCode.MISMATCH, "error": ExitCode.USAGE}[worst_of(results).state])
