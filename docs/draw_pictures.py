"""Redraw the pictures in the docs from the product's real output: `python docs/draw_pictures.py`."""

import io
import re
import shutil
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console

from harness.api import explain_mutant, run_audit
from harness.options.loading import load_settings
from harness.progress import unwatched
from harness.reports.html.page import render
from harness.reports.terminal import explanation, reference
from harness.reports.terminal.page import Page
from harness.sandpile.edition.export import make
from harness.sandpile.edition.recipe import parse
from harness.sandpile.reference.settings import ReferenceSettings

PICTURES = Path(__file__).parent / "pictures"
SHOP = Path(__file__).parent.parent / "examples" / "shop"
GALLERY = {
    "mineral": {"size": "33", "grains": "5000"},
    "nocturne": {"size": "65", "grains": "7000", "scale": "percentile"},
    "paper-ink": {"size": "41", "grains": "2240", "preset": "ring"},
}


def draw_gallery() -> None:
    for palette, fields in GALLERY.items():
        make(parse({**fields, "palette": palette}), PICTURES / palette, unwatched, force=True)


def _draw_terminal(name: str, title: str, show: Callable[[Page], None]) -> None:
    console = Console(record=True, width=80, file=io.StringIO(), force_terminal=True)
    show(Page(console))
    svg = console.export_svg(title=title, unique_id=name)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    # rich links a web font, which a picture in a README cannot load.
    (PICTURES / f"{name}.svg").write_text(re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL), "utf-8")


def draw_audit() -> None:
    _draw_terminal(
        "audit", "python -m harness audit", lambda page: reference.show(page, run_audit(ReferenceSettings()))
    )


def draw_survivor() -> None:
    with chdir(SHOP):
        settings = load_settings(explain=True, no_cache=True)
        result = run_audit(settings)
        first = result.survivors[0].mutant.id
        _draw_terminal(
            "survivor", f"harness explain {first}", lambda page: explanation.show(page, explain_mutant(first, settings))
        )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1240, "height": 760}
        )
        page.route("**/*", lambda route: route.fulfill(body=render(result), content_type="text/html"))
        page.goto(f"http://localhost/#view=survivors&mutant={first}")
        page.screenshot(path=PICTURES / "report.png")


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    draw_audit()
    draw_survivor()
    draw_gallery()
