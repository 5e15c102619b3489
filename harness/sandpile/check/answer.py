"""What can come of one call to a stabilizer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

GRIDS = ("heights", "odometer")
FIELDS = (*GRIDS, "sink_loss", "topplings")
ARGUMENT = "lattice"


@dataclass(frozen=True)
class Reply:
    """`values` holds rows or an int for each field that is well formed, and `flaws` says why another is not.

    `access` holds the Python expression for each field, in contract of `lattice` and `result`.
    """

    values: Mapping[str, Any]
    flaws: Mapping[str, str] = field(default_factory=dict)
    access: Mapping[str, str] = field(default_factory=dict)
    unjudged_number: bool = False

    @property
    def in_place(self) -> bool:
        return self.access.get("heights") == ARGUMENT


@dataclass(frozen=True)
class Unreadable:
    """It is not clear where the heights are. `mend` tells the user how to make it clear."""

    detail: str
    mend: str = ""


class Ending(Enum):
    RAISED = auto()
    DIED = auto()
    OUT_OF_TIME = auto()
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
    def is_limit(self) -> bool:
        """Whether right code could end so, given a lattice too large for it."""
        return self.ending in (Ending.OUT_OF_TIME, Ending.OUT_OF_MEMORY)


Answer = Reply | Unreadable | Crash
