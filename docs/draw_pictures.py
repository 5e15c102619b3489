"""Redraw the pictures in the docs from the product's real output: `python docs/draw_pictures.py`."""

import io
import re
from pathlib import Path

from rich.console import Console

from harness.api import run_audit
from harness.progress import unwatched
from harness.reports.terminal import audit
from harness.reports.terminal.page import Page
from harness.sandpile.edition.making import make
from harness.sandpile.edition.recipe import parse
from harness.sandpile.reference.settings import ReferenceSettings

PICTURES = Path(__file__).parent / "pictures"
GALLERY = {
    "mineral": {"size": "33", "grains": "5000"},
    "nocturne": {"size": "65", "grains": "7000", "scale": "percentile"},
    "paper-ink": {"size": "41", "grains": "2240", "preset": "ring"},
}


def draw_gallery() -> None:
    for palette, fields in GALLERY.items():
        make(parse({**fields, "palette": palette}), PICTURES / palette, unwatched, force=True)


def draw_audit() -> None:
    console = Console(record=True, width=80, file=io.StringIO(), force_terminal=True)
    audit.show(Page(console), run_audit(ReferenceSettings()))
    svg = console.export_svg(title="python -m harness audit", unique_id="audit")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # rich links a web font, which a picture in a README cannot load.
    (PICTURES / "audit.svg").write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL), "utf-8")


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    draw_audit()
    draw_gallery()
