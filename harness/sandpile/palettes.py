"""Colours for heights 0 to 3."""

from dataclasses import dataclass

CLASSIC = ("#ffffff", "#00bfff", "#ffd700", "#b03060")


@dataclass(frozen=True)
class Palette:
    """`ink` is for text, and `texture` for the odometer behind the marks."""

    ground: str
    ink: str
    texture: str
    tones: tuple[str, str, str, str]


PALETTES = {
    "mineral": Palette("#f2ede1", "#23292b", "#cfbd94", ("#96611f", "#a1442c", "#245c5e", "#1b2b3a")),
    "nocturne": Palette("#0d1224", "#e6e3d8", "#2d3a6c", ("#6b7cc0", "#c98aa6", "#7fcfd4", "#f7e7b4")),
    "paper-ink": Palette("#fbf9f4", "#1a1917", "#cdc8bc", ("#7d7970", "#b3261e", "#3d3b37", "#121110")),
}
TONES = {"classic": CLASSIC} | {name: each.tones for name, each in PALETTES.items()}
"""For pictures of large lattices."""
