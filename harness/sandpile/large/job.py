"""The files that `stabilize` and `certify` write."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from harness.errors import UsageError
from harness.model.lattice import Lattice, digest
from harness.progress import Progress
from harness.results.json_text import json_text
from harness.runtime.output import check_destinations, whole_files
from harness.sandpile.large.certifying import Judged
from harness.sandpile.large.facts import Balance, LatticeFacts
from harness.sandpile.large.picture import Picture, write_difference
from harness.sandpile.large.proven import stabilize
from harness.sandpile.large.starting import Start

_NUMERIC_FORMS = (".npy", ".csv", ".txt", ".json")


def _check_form(path: Path | None, forms: tuple[str, ...], option: str) -> None:
    if path and path.suffix.lower() not in forms:
        raise UsageError(f"{option} {path}: the name must end in one of {', '.join(forms)}")


def _write_numbers(file: BinaryIO, path: Path, values: Lattice) -> None:
    form = path.suffix.lower()
    if form == ".npy":
        np.save(file, values, allow_pickle=False)
    elif form == ".json":
        for index, row in enumerate(values):
            file.write(f"{',' if index else '['}\n{json.dumps(row.tolist(), separators=(',', ':'))}".encode())
        file.write(b"\n]\n")
    else:
        np.savetxt(file, values, fmt="%d", delimiter="," if form == ".csv" else " ")


@dataclass(frozen=True)
class Outputs:
    heights: Path | None
    odometer: Path | None
    json: Path | None
    palette: str | None
    pixels_per_cell: int | None

    @property
    def wants_picture(self) -> bool:
        return self.heights is not None and self.heights.suffix.lower() == ".png"

    def check(self, inputs: list[Path]) -> None:
        _check_form(self.heights, (*_NUMERIC_FORMS, ".png"), "--out")
        _check_form(self.odometer, _NUMERIC_FORMS, "--odometer")
        if not self.wants_picture and (self.palette, self.pixels_per_cell) != (None, None):
            raise UsageError("--palette and --pixels-per-cell are for a picture; add --out FILE.png")
        check_destinations((self.heights, self.odometer, self.json), inputs)


def stabilize_to_files(start: Start, outputs: Outputs, progress: Progress) -> tuple[LatticeFacts, Lattice]:
    """Return the facts, and the heights."""
    picture = None
    if outputs.wants_picture:
        picture = Picture.planned(start.lattice, start.recipe, outputs.palette, outputs.pixels_per_cell)
    result = stabilize(start.lattice, progress=progress)
    facts = LatticeFacts(
        passed=True,
        reason="the result is stable, its odometer gives it, and no cell toppled too often",
        shape=start.lattice.shape,
        topplings=result.topplings,
        balance=Balance(start.initial, start.added, int(result.heights.sum()), result.sink_loss),
        hashes={"heights": digest(result.heights), "odometer": digest(result.odometer)},
    )
    paths = [path for path in (outputs.heights, outputs.odometer, outputs.json) if path]
    with whole_files(*paths) as opened:
        files = dict(zip(paths, opened, strict=True))
        if outputs.heights and picture:
            picture.write(files[outputs.heights], result.heights)
        elif outputs.heights:
            _write_numbers(files[outputs.heights], outputs.heights, result.heights)
        if outputs.odometer:
            _write_numbers(files[outputs.odometer], outputs.odometer, result.odometer)
        if outputs.json:
            files[outputs.json].write(json_text({**facts.as_json(), "recipe": start.recipe}).encode())
    return facts, result.heights


def check_verdict_files(json: Path | None, difference: Path | None, inputs: list[Path]) -> None:
    _check_form(difference, (".png",), "--difference")
    check_destinations((json, difference), inputs)


def write_verdict_files(json: Path | None, difference: Path | None, judged: Judged) -> None:
    difference = None if judged.right is None else difference
    paths = [path for path in (json, difference) if path]
    with whole_files(*paths) as opened:
        files = dict(zip(paths, opened, strict=True))
        if json:
            files[json].write(json_text(judged.facts.as_json()).encode())
        if difference and judged.right is not None:
            write_difference(files[difference], judged.claimed, judged.right)
