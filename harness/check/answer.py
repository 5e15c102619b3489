"""What can come of one call to a stabilizer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.audit.verdict import Verdict

GRIDS = ("heights", "odometer")
FIELDS = (*GRIDS, "sink_loss", "topplings")
ARGUMENT = "lattice"


@dataclass(frozen=True)
class Reply:
    """`values` holds rows or an int for each field that is well formed, and `flaws` says why another is not.

    `access` holds the Python expression for each field, in terms of `lattice` and `result`.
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


@dataclass(frozen=True)
class Crash:
    """The call raised, died or did not return. `trace` holds the user's own lines, or a program's errors."""

    verdict: Verdict
    detail: str
    trace: str = ""

    @property
    def is_limit(self) -> bool:
        """Whether right code could end so, given a lattice too large for it."""
        return self.verdict is Verdict.HUNG or self.detail.startswith(("ran out of memory", "raised MemoryError"))


Answer = Reply | Unreadable | Crash
