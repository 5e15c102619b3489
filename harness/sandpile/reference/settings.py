"""The settings of an audit of the reference stabilizer."""

from dataclasses import dataclass
from pathlib import Path

from harness.audit.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ReferenceSettings(Settings):
    examples: int = 200
    invariants: tuple[str, ...] = ()
    lattices: str | None = None

    @property
    def inputs(self) -> list[Path]:
        places = (name.rpartition(":")[0] for name in (*self.invariants, self.lattices or ""))
        return [Path(place) for place in places if place.endswith(".py")]
