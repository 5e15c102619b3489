"""What an artist asks for. The physics decides the arrays; the look decides only the picture."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from harness.errors import UsageError, require_known
from harness.model.presets import MAX_PRESET_GRAINS, MAX_SEED, Preset
from harness.model.reference import DEFAULT_CAP
from harness.sandpile.palettes import PALETTES

MAX_CAP = 1_000_000_000
_LARGEST = 65
_NUMBER = re.compile(r"[0-9]{1,20}|[1-9][0-9]{0,2}(,[0-9]{3}){1,6}")
SCALES = ("log", "percentile")


@dataclass(frozen=True)
class Physics:
    size: int = 33
    fill: int = 0
    preset: str = "center"
    seed: int = 0
    grains: int = 5_000
    cap: int = DEFAULT_CAP


@dataclass(frozen=True)
class Look:
    palette: str = "mineral"
    crop: int = 0
    scale: str = "log"


@dataclass(frozen=True)
class Recipe:
    physics: Physics
    look: Look

    def fields(self) -> dict[str, Any]:
        return asdict(self.physics) | asdict(self.look)


class RecipeError(UsageError):
    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__("; ".join(problems.values()))
        self.problems = problems


def whole(name: str, text: str, least: int, most: int, *, odd: bool = False) -> int:
    number = int(text.replace(",", "")) if _NUMBER.fullmatch(text.strip()) else None
    if number is None or not least <= number <= most or (odd and number % 2 == 0):
        kind = "an odd" if odd else "a"
        wanted = f"{kind} whole number from {least:,} to {most:,}"
        if not text.strip():
            raise UsageError(f"{name} is empty; give {wanted}")
        raise UsageError(f"{name} must be {wanted}, in digits, not {text!r:.30}")
    return number


def _one_of(name: str, text: str, known: Collection[str]) -> str:
    require_known(text[:40], known, name)
    return text


def parse(typed: Mapping[str, str]) -> Recipe:
    """A recipe from its fields as they were typed. Those left out take their defaults."""
    values = Recipe(Physics(), Look()).fields()
    problems: dict[str, str] = {}
    readers: dict[str, Callable[[str], object]] = {
        "size": lambda text: whole("size", text, 9, _LARGEST, odd=True),
        "fill": lambda text: whole("fill", text, 0, 3),
        "preset": lambda text: _one_of("preset", text, list(map(str, Preset))),
        "seed": lambda text: whole("seed", text, 0, MAX_SEED),
        "grains": lambda text: whole("grains", text, 0, MAX_PRESET_GRAINS),
        "cap": lambda text: whole("cap", text, 0, MAX_CAP),
        "palette": lambda text: _one_of("palette", text, PALETTES),
        "crop": lambda text: whole("crop", text, 0, (_LARGEST if "size" in problems else values["size"]) // 2),
        "scale": lambda text: _one_of("scale", text, SCALES),
    }
    for name in filter(typed.__contains__, readers):
        try:
            values[name] = readers[name](typed[name])
        except UsageError as error:
            problems[name] = str(error)
    if problems:
        raise RecipeError(problems)
    look = Look(*(values.pop(name) for name in ("palette", "crop", "scale")))
    return Recipe(Physics(**values), look)
