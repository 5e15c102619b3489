"""Facts about one stabilization."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Balance(NamedTuple):
    """The conservation equation. Each side is counted on its own, so they need not be equal."""

    initial: int
    added: int
    final: int
    sink_loss: int

    def __str__(self) -> str:
        sign = "=" if self.initial + self.added == self.final + self.sink_loss else "!="
        left = f"{self.initial:,} initial + {self.added:,} added"
        return f"{left} {sign} {self.final:,} final + {self.sink_loss:,} sink loss"


class Cause(NamedTuple):
    """`condition` completes "It is right ...". `advice` is whole sentences, each after a space."""

    kind: str
    condition: str
    advice: str = ""

    def __str__(self) -> str:
        return f"It is right {self.condition}.{self.advice}"


class WrongCell(NamedTuple):
    row: int
    column: int
    claimed: int
    right: int


class Refutation(NamedTuple):
    """The last three are known only if the start was stabilized. `wrong_cells` are the first of `wrong_count`."""

    start_grains: int
    claimed_grains: int
    cause: Cause | None
    right_grains: int | None = None
    wrong_count: int | None = None
    wrong_cells: Sequence[WrongCell] = ()

    def as_json(self) -> dict[str, Any]:
        cause = self.cause and {"kind": self.cause.kind, "text": str(self.cause)}
        return {**self._asdict(), "cause": cause, "wrong_cells": [cell._asdict() for cell in self.wrong_cells]}


@dataclass(frozen=True, kw_only=True)
class LatticeFacts:
    """`colours` gives the height of each colour, where a picture was read."""

    passed: bool
    reason: str
    shape: tuple[int, ...]
    broken: str | None = None
    topplings: int | None = None
    balance: Balance | None = None
    hashes: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, int] | None = None
    are_colours_guessed: bool = False
    refutation: Refutation | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "reason": self.reason,
            "broken": self.broken,
            "rows": self.shape[0],
            "columns": self.shape[1],
            "topplings": self.topplings,
            **(self.balance._asdict() if self.balance else dict.fromkeys(Balance._fields)),
            "hashes": self.hashes,
            "colours": self.colours,
            "refutation": self.refutation and self.refutation.as_json(),
        }
