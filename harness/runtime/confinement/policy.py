"""Where a confined process may write and connect. The tests' processes import this, so it needs no library."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, auto

SHARED_MEMORY = "/dev/shm"
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts")
YES = b"y"
"""How the guard tells an audit hook that it may go on."""
WAKE_UP = 61
"""A real-time signal. If a process handles it, `monitor.wake_up` interrupts the waits that its timer does not."""


class Change(IntEnum):
    CREATE = auto()
    WRITE = auto()
    CREATE_OR_WRITE = auto()
    REMOVE = auto()
    REPLACE = auto()
    METADATA = auto()


def change_by_open(flags: int) -> Change | None:
    if flags & os.O_CREAT:
        return Change.CREATE if flags & os.O_EXCL else Change.CREATE_OR_WRITE
    if hasattr(os, "O_TMPFILE") and flags & os.O_TMPFILE == os.O_TMPFILE:
        return Change.METADATA
    return Change.WRITE if flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC) else None


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def resolved(path: str, *, follow: bool) -> str:
    """`follow` says whether a link in the last place is followed too."""
    folder, name = os.path.split(path.rstrip("/"))
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


@dataclass(frozen=True)
class Policy:
    """What is open to a process. All paths are real ones.

    It may write in its `own` folders and the `allowed` paths, but not in a `protected` folder inside an allowed one.
    It may connect to what the tests started, and to the `servers`, as `--allow-connect` takes them.
    One that `is_offline` has no network at all. One that `writes_only_in` a folder has no others of its own.
    Unless it `may_take_addresses`, it can listen only where the system chooses.
    """

    own: tuple[str, ...]
    allowed: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    servers: tuple[str, ...] = ()
    is_offline: bool = False
    writes_only_in: str = ""
    may_take_addresses: bool = True

    def allows(self, path: str) -> bool:
        nearest = max(
            (each for each in (*self.allowed, *self.protected) if is_within(path, [each])), key=len, default=""
        )
        return nearest in self.allowed
