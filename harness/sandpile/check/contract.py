"""What a stabilizer promises, how it is to be called, and what can come of a call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from harness.errors import UsageError, require_known
from harness.model.lattice import whole_number
from harness.model.limits import MAX_GRAINS, MAX_SIDE
from harness.model.result import Rows

_MOST_MIN_SIDE = 512
GRIDS = ("heights", "odometer")
FIELDS = (*GRIDS, "sink_loss", "topplings")
COUNTS = ("topplings", "area")
"""What a bare number may mean. The area is how many cells toppled at all."""
IGNORED = "ignore"
"""The `--count` for a number that means neither."""
ARGUMENT = "lattice"


@dataclass(frozen=True, kw_only=True)
class Contract:
    """`max_height` counts as the stabilizer does. Every other height in this package counts from 0.

    The last four are no options, but are found out. `ring` pads the lattice with a sink. `ignores_result` and
    `returns_odometer` take the heights from the argument, and `prints_count` expects a count after a program's rows.
    """

    lists: bool = False
    count: str | None = None
    square: bool = False
    min_side: int = 1
    max_side: int = MAX_SIDE
    max_height: int = MAX_GRAINS
    heights_from: int = 0
    seed: int = 0
    time: float | None = None
    ring: bool = False
    ignores_result: bool = False
    returns_odometer: bool = False
    prints_count: bool = False

    def check(self) -> None:
        if self.count is not None:
            require_known(self.count, (*COUNTS, IGNORED), "--count")
        if self.time is not None and not (isinstance(self.time, int | float) and 0 <= self.time < math.inf):
            raise UsageError(f"--time must be a number of seconds, not {self.time!r:.40}")
        whole_number(self.heights_from, "--heights-from", 0, 1)
        whole_number(self.min_side, "--min-side", 1, _MOST_MIN_SIDE)
        whole_number(self.seed, "--seed", 0, 2**63 - 1)
        if whole_number(self.max_side, "--max-side", 1) < self.min_side:
            raise UsageError(f"--max-side {self.max_side} is below --min-side {self.min_side}")
        if whole_number(self.max_height, "--max-height") < 4 + self.heights_from:
            raise UsageError(f"--max-height must be {4 + self.heights_from} or more, or nothing would topple")

    @property
    def sides(self) -> tuple[int, int]:
        """The least and the greatest side, inside any ring."""
        border = 2 if self.ring else 0
        return max(self.min_side - border, 1), self.max_side - border

    @property
    def judged_count(self) -> str | None:
        return None if self.count == IGNORED else self.count

    @property
    def tallest(self) -> int:
        return self.max_height - self.heights_from

    def allow(self, start: Rows) -> bool:
        (least, most), shape = self.sides, (len(start), len(start[0]))
        fits = least <= min(shape) and max(shape) <= most and not (self.square and shape[0] != shape[1])
        return fits and max(map(max, start)) <= self.tallest

    def outward(self, heights: Rows) -> Rows:
        """These heights as the stabilizer would write them."""
        if self.ring:
            edge = (0,) * (len(heights[0]) + 2)
            heights = (edge, *((0, *row, 0) for row in heights), edge)
        return _raised(heights, self.heights_from)

    def inward(self, heights: Rows) -> Rows:
        return _raised(self.inside(heights), -self.heights_from)

    def inside(self, rows: Rows) -> Rows:
        return tuple(row[1:-1] for row in rows[1:-1]) if self.ring else rows

    def options(self) -> list[str]:
        words = []
        for name in ("lists", "count", "square", "min_side", "max_side", "max_height", "heights_from", "time"):
            if (value := getattr(self, name)) != getattr(Contract, name):
                words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value).removesuffix(".0")])]
        return [*words, "--seed", str(self.seed)]


def _raised(rows: Rows, by: int) -> Rows:
    return tuple(tuple(value + by for value in row) for row in rows) if by else rows


@dataclass(frozen=True)
class Reply:
    """`values` holds rows or an int for each field that is well formed, and `flaws` says why another is not.

    `access` holds the Python expression for each field, in terms of `lattice` and `result`, and under `number` that
    for a number with no name.
    """

    values: Mapping[str, Any]
    flaws: Mapping[str, str] = field(default_factory=dict)
    access: Mapping[str, str] = field(default_factory=dict)
    unjudged_number: object = None
    says_incomplete: bool = False

    @property
    def in_place(self) -> bool:
        return self.access.get("heights") == ARGUMENT


@dataclass(frozen=True)
class Unreadable:
    """It is not clear where the heights are. `fix` says what to do about that."""

    detail: str
    fix: str = ""


class Ending(Enum):
    RAISED = auto()
    DIED = auto()
    OUT_OF_TIME = auto()
    STALLED = auto()
    """It waited or slept past the wall clock's limit."""
    OUT_OF_MEMORY = auto()


@dataclass(frozen=True)
class Crash:
    """The call gave no answer. `trace` holds the user's own lines, or a program's errors.

    `raised` is the exception's class or, if that is not built in, the nearest base that is.
    """

    ending: Ending
    detail: str
    trace: str = ""
    raised: type[BaseException] | None = None

    @property
    def says_incomplete(self) -> bool:
        """Whether it is a refusal to go on, and no accident such as a NameError."""
        return self.raised in (Exception, RuntimeError, ValueError) and "incomplete" in self.detail.lower()

    @property
    def is_limit(self) -> bool:
        """Whether right code could end so, given a lattice too large for it."""
        return self.ending in (Ending.OUT_OF_TIME, Ending.STALLED, Ending.OUT_OF_MEMORY)


Answer = Reply | Unreadable | Crash
