"""Cases that run to their end, for the faults that only a long run shows. The cheapest come first."""

from random import Random

from harness.model import presets
from harness.model.lattice import as_rows
from harness.model.result import Rows
from harness.properties.case import Case
from harness.properties.drafts import Draft

FAMILY = "deep"
_CAP = 200_000


def _on_nothing(added: Rows, seed: int, *, is_followed: bool = True) -> Case:
    return Case(tuple((0,) * len(row) for row in added), added, _CAP, seed, is_followed=is_followed)


def deep_drafts(seed: int) -> list[Draft]:
    chance = Random(seed)
    dense = tuple(tuple(chance.randint(3, 5) for _ in range(5)) for _ in range(7))
    # Every other cell of every other row topples, and that once.
    wide = tuple(tuple(4 if row % 2 and column % 2 else 0 for column in range(104)) for row in range(90))
    pile = as_rows(presets.additions(presets.Preset.CENTER, 65, 65, chance.randint(700, 800), seed=seed))
    cases = (
        _on_nothing(((chance.randint(1_100, 1_200), 0),), seed),
        Case(dense, dense, _CAP, seed, other_seed=seed + 1, turn=5, staged=True, pauses=(100, 200), is_followed=True),
        _on_nothing(wide, seed),
        _on_nothing(pile, seed),
        # Its sink loss is past 16 bits. With a multiple of 15 both cells end full, and so could topple once too often.
        _on_nothing(((15 * chance.randint(4_400, 4_460),), (0,)), seed, is_followed=False),
    )
    return [Draft(FAMILY, case) for case in cases]
