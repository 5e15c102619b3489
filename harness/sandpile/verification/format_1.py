"""What is the same in every edition of format 1. Editions in people's hands rest on it: never edit it."""

from typing import Any

RANGES = {
    "size": range(9, 66, 2),
    "fill": range(4),
    "seed": range(2**53),
    "grains": range(100_001),
    "cap": range(1_000_000_001),
    "crop": range(33),
}
CHOICES = {
    "preset": ("center", "ring", "seeded"),
    "palette": ("mineral", "nocturne", "paper-ink"),
    "scale": ("log", "percentile"),
}
_INVARIANTS = (
    "stability legality conservation odometer least-action schedule-agreement schedule-order "
    "seed-independence ledger cap symmetry additivity"
)
_KILLERS = {
    "threshold-five": "stability schedule-order ledger",
    "three-grain-emission": "conservation odometer",
    "dropped-neighbor": "conservation odometer",
    "lost-sink-grain": "conservation odometer",
    "early-stop": "stability",
    "seeded-tie-corruption": "schedule-order seed-independence",
}
FIXED: dict[str, Any] = {
    "invariants": dict.fromkeys(_INVARIANTS.split(), "pass"),
    "mutant_lattices": [[[4]], [[8]], [[4, 4]], [[4, 3, 0], [3, 5, 4]]],
    "mutants": [{"id": id, "verdict": "killed", "killed_by": names.split()} for id, names in _KILLERS.items()],
    "truth_boundary": (
        "A bounded study in the style of Bak, Tang and Wiesenfeld, on a square lattice. "
        "It shows a legal stabilization, and that two schedules agree, for this recipe under its cap. "
        "It says nothing of physical sand, of critical exponents or of other sandpile variants."
    ),
}
# For each palette, the SHA-256 of the canonical SVG with everything that depends on the recipe taken out.
FRAMES = {
    "mineral": "a3d1b3eb61b7f4ca2de33c16945de33b8769929ce871219d66bf9a30e760021c",
    "nocturne": "41f3064db3dc0ca766d7e4e9e47685de07e3735a0909bff4825b0ddfc2e19521",
    "paper-ink": "019fc7f8a03b0bc87a321e3853fb2768e441550524e02f2bf5932d8e23044da0",
}
