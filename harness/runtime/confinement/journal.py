"""What confined processes tried outside their own folders, in order, in a file that any of them may add to."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from os import fstat
from typing import NamedTuple


class Access(str, Enum):
    """Each value completes "it ..."."""

    REFUSED_WRITE = "tried to write to"
    REFUSED_CONNECTION = "tried to connect to"
    REFUSED_ROUTE = "tried to aim a UDP socket at"
    REFUSED_SIGNAL = "tried to signal process"
    REFUSED_UNREADABLE = "made a system call that the audit could not inspect, in the program"
    REFUSED_DRIVER = "tried to load a library whose connections cannot be confined on this system:"
    UNWATCHED = "ran"
    ALLOWED_WRITE = "wrote to"
    SHARED_MEMORY = "made"
    ADDRESS = "used"
    SERVER = "connected to"
    PRIVATE_DATABASE = "used a database of its own on"
    USUAL_DATABASE = "may need the usual database in place of"
    WORKER_ID = "asked for its worker's id through"
    READ_CODE = "read the Python code in"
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
        return self.access in (Access.ALLOWED_WRITE, Access.SHARED_MEMORY, Access.ADDRESS, Access.SERVER)

    @property
    def is_lasting(self) -> bool:
        """Whether a later session may find what it did."""
        return self.access in (Access.ALLOWED_WRITE, Access.SERVER)

    @property
    def is_outside(self) -> bool:
        """Whether it used something that is not put back with the workspace."""
        return self.is_shared or self.access is Access.PRIVATE_DATABASE

    def __str__(self) -> str:
        return f"{self.access.value} {self.target}"


_BEGIN, _END = b"private", b"shared"


def _event(line: bytes, is_private: bool) -> Event:
    access, target = json.loads(line)
    return Event(Access.PRIVATE_DATABASE if is_private and access == Access.SERVER else Access(access), target)


class Journal:
    """`descriptor` is open for reading and appending."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        # So many blocks of `private_connection` were open where reading stopped. Threads may each be in one.
        self._read = self._private = 0

    def add(self, access: Access, target: str) -> None:
        os.write(self.descriptor, json.dumps([access, target]).encode() + b"\n")

    @contextmanager
    def private_connection(self) -> Iterator[None]:
        """A connection to a server in this block leads to a database that no other worker has."""
        os.write(self.descriptor, _BEGIN + b"\n")
        try:
            yield
        finally:
            os.write(self.descriptor, _END + b"\n")

    def size(self) -> int:
        return fstat(self.descriptor).st_size

    def take(self, until: int | None = None) -> tuple[Event, ...]:
        """The different events that were not taken yet, up to an earlier `size`."""
        end = self.size() if until is None else until
        if end <= self._read:
            return ()
        *lines, unfinished = os.pread(self.descriptor, end - self._read, self._read).split(b"\n")
        self._read, events = end - len(unfinished), dict[tuple[bytes, bool], None]()
        for line in lines:
            self._private += (line == _BEGIN) - (line == _END)
            if line.startswith(b"["):
                events[line, self._private > 0] = None
        return tuple(_event(*each) for each in events)

    def everything(self) -> tuple[Event, ...]:
        """Since it was last cleared, whether taken or not."""
        return Journal(self.descriptor).take()

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)
        self._read = self._private = 0
