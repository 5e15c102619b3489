"""What confined processes tried outside their own folders, in order, in a file that any of them may add to."""

import json
import os
from enum import Enum
from os import fstat
from typing import NamedTuple


class Access(str, Enum):
    """Each value completes "it ..."."""

    REFUSED_WRITE = "tried to write to"
    REFUSED_CONNECTION = "tried to connect to"
    REFUSED_ROUTE = "tried to aim a UDP socket at"
    REFUSED_SIGNAL = "tried to signal process"
    REFUSED_UNREADABLE = "made a system call that the guard could not read, in the program"
    ALLOWED_WRITE = "wrote to"
    SHARED_MEMORY = "made"
    ADDRESS = "used"
    USE = "had a use for"
    RESOLVED_LINK = "followed a link to"


class Event(NamedTuple):
    access: Access
    target: str

    @property
    def is_refusal(self) -> bool:
        return self.access.name.startswith("REFUSED")

    @property
    def is_shared(self) -> bool:
        """Whether it used something that other workers can use too."""
        return self.access in (Access.ALLOWED_WRITE, Access.SHARED_MEMORY, Access.ADDRESS)

    def __str__(self) -> str:
        return f"{self.access.value} {self.target}"


class Journal:
    """`descriptor` is open for reading and appending."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._read = 0

    def add(self, access: Access, target: str) -> None:
        os.write(self.descriptor, json.dumps([access, target]).encode() + b"\n")

    def size(self) -> int:
        return fstat(self.descriptor).st_size

    def take(self, until: int | None = None) -> tuple[Event, ...]:
        """The different events that were not taken yet, up to an earlier `size`."""
        end = self.size() if until is None else until
        if end <= self._read:
            return ()
        lines = os.pread(self.descriptor, end - self._read, self._read).split(b"\n")
        self._read = end - len(lines.pop())
        return tuple(Event(Access(access), target) for access, target in map(json.loads, dict.fromkeys(lines)))

    def everything(self) -> tuple[Event, ...]:
        """Since it was last cleared, whether taken or not."""
        return Journal(self.descriptor).take()

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)
        self._read = 0
