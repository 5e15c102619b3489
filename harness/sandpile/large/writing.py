"""A lattice written in the form that its file's extension names."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from harness.errors import UsageError, require_known
from harness.model.lattice import Lattice, digest
from harness.sandpile.palettes import CLASSIC, PALETTES

NUMERIC_FORMS = (".npy", ".csv", ".txt", ".json")
MOST_PIXELS = 1 << 28
_COMFORTABLE_SIDE = 800


@dataclass(frozen=True)
class Picture:
    colours: tuple[str, ...]
    pixels_per_cell: int
    recipe: Mapping[str, object]

    @classmethod
    def planned(
        cls, start: Lattice, recipe: Mapping[str, object], palette: str | None, pixels_per_cell: int | None
    ) -> "Picture":
        choices = {"classic": CLASSIC} | {name: each.tones for name, each in PALETTES.items()}
        palette = "classic" if palette is None else palette
        require_known(palette, choices, "palette")
        pixels = pixels_per_cell or max(_COMFORTABLE_SIDE // max(start.shape), 1)
        if start.size * pixels**2 > MOST_PIXELS:
            raise UsageError(f"the picture is past the limit of {MOST_PIXELS:,} pixels; lower --pixels-per-cell")
        return cls(choices[palette], pixels, {**recipe, "palette": palette, "pixels_per_cell": pixels})

    def write(self, file: BinaryIO, heights: Lattice) -> None:
        from PIL import Image, PngImagePlugin

        pixels = heights.astype(np.uint8).repeat(self.pixels_per_cell, 0).repeat(self.pixels_per_cell, 1)
        image = Image.fromarray(pixels)
        image.putpalette(bytes.fromhex("".join(self.colours).replace("#", "")))
        metadata = PngImagePlugin.PngInfo()
        metadata.add_text("recipe", json.dumps(self.recipe))
        metadata.add_text("heights_sha256", digest(heights))
        image.save(file, "PNG", pnginfo=metadata)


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
