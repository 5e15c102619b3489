"""A lattice written in the form that its file's extension names."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from harness.errors import UsageError, require_known
from harness.model.lattice import Lattice, digest
from harness.sandpile.palettes import TONES

if TYPE_CHECKING:
    from PIL.Image import Image

NUMERIC_FORMS = (".npy", ".csv", ".txt", ".json")
MOST_PIXELS = 1 << 28
_COMFORTABLE_SIDE = 800


def _comfortable_scale(cells: Lattice) -> int:
    return max(_COMFORTABLE_SIDE // max(cells.shape), 1)


def _indexed(cells: Lattice, colours: Sequence[str], pixels_per_cell: int) -> "Image":
    from PIL.Image import fromarray

    image = fromarray(cells.astype(np.uint8).repeat(pixels_per_cell, 0).repeat(pixels_per_cell, 1))
    image.putpalette(bytes.fromhex("".join(colours).replace("#", "")))
    return image


@dataclass(frozen=True)
class Picture:
    colours: tuple[str, ...]
    pixels_per_cell: int
    recipe: Mapping[str, object]

    @classmethod
    def planned(
        cls, start: Lattice, recipe: Mapping[str, object], palette: str | None, pixels_per_cell: int | None
    ) -> "Picture":
        palette = "classic" if palette is None else palette
        require_known(palette, TONES, "palette")
        pixels = pixels_per_cell or _comfortable_scale(start)
        if start.size * pixels**2 > MOST_PIXELS:
            raise UsageError(f"the picture is past the limit of {MOST_PIXELS:,} pixels; lower --pixels-per-cell")
        return cls(TONES[palette], pixels, {**recipe, "palette": palette, "pixels_per_cell": pixels})

    def write(self, file: BinaryIO, heights: Lattice) -> None:
        from PIL import PngImagePlugin

        image = _indexed(heights, self.colours, self.pixels_per_cell)
        metadata = PngImagePlugin.PngInfo()
        metadata.add_text("recipe", json.dumps(self.recipe))
        metadata.add_text("heights_sha256", digest(heights))
        image.save(file, "PNG", pnginfo=metadata)


def write_difference(file: BinaryIO, claimed: Lattice, right: Lattice) -> None:
    """Right cells are grey, those with too many grains red, and those with too few blue."""
    colours = ("#ffffff", "#e8e8e8", "#d0d0d0", "#b8b8b8", "#d7191c", "#1f4fd8")
    cells = np.select([claimed > right, claimed < right], [4, 5], right)
    _indexed(cells, colours, _comfortable_scale(right)).save(file, "PNG")


def check_form(path: Path | None, forms: tuple[str, ...], option: str) -> None:
    if path and path.suffix.lower() not in forms:
        raise UsageError(f"{option} {path}: the name must end in one of {', '.join(forms)}")


def write_numbers(file: BinaryIO, path: Path, values: Lattice) -> None:
    form = path.suffix.lower()
    if form == ".npy":
        np.save(file, values, allow_pickle=False)
    elif form == ".json":
        for index, row in enumerate(values):
            file.write(f"{',' if index else '['}\n{json.dumps(row.tolist(), separators=(',', ':'))}".encode())
        file.write(b"\n]\n")
    else:
        np.savetxt(file, values, fmt="%d", delimiter="," if form == ".csv" else " ")
