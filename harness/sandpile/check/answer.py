"""What can come of one call to a stabilizer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from harness.sandpile.check.wrappers import Wrapper

GRIDS = ("heights", "odometer")
FIELDS = (*GRIDS, "sink_loss", "topplings")
COUNTS = ("topplings", "area")
"""What a bare number may mean. The area is how many cells toppled at all."""
IGNORED = "ignore"
"""The `--count` for a number that means neither."""
ARGUMENT = "lattice"


@dataclass(frozen=True)
class Reply:
    """`values` holds rows or an int for each field that is well formed, and `flaws` says why another is not.

    `access` holds the Python expression for each field, in terms of `lattice` and `result`, and under `number` that
    for a number with no name. `otherwise` are wrappers that read the same result in other ways.
    """

    values: Mapping[str, Any]
    flaws: Mapping[str, str] = field(default_factory=dict)
    access: Mapping[str, str] = field(default_factory=dict)
    unjudged_number: object = None
    says_incomplete: bool = False
    otherwise: tuple[Wrapper, ...] = ()

    @property
    def in_place(self) -> bool:
        return self.access.get("heights") == ARGUMENT


@dataclass(frozen=True)
class Unreadable:
    """It is not clear where the heights are. One of the `wrappers` may tell, and otherwise `fix` says what to do."""

    detail: str
    fix: str = ""
    wrappers: tuple[Wrapper, ...] = ()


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
