"""Finding and stopping every process that a process started, even one that left its session."""

import ctypes
import os
import re
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER, _IPC_RMID = 36, 0
_KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends. Only Linux can."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError, psutil.Error):
        if not _KERNEL_LISTS_CHILDREN:
            # This reads every process on the machine.
            return [child.pid for child in psutil.Process(pid).children()]
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as listing:
                found += map(int, listing.read().split())
    return found


def descendants(pid: int) -> list[int]:
    """Parents come before their children."""
    found = children(pid)
    for each in found:
        found += children(each)
    return found


def handles_signal(pid: int, number: int) -> bool:
    """Only Linux tells."""
    handled = re.search(rb"^SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    return bool(handled and int(handled[1], 16) >> (number - 1) & 1)


def stop_descendants(pid: int, spared: Collection[int] = ()) -> set[int]:
    """Return those that were stopped. One may fork while the others are being stopped, hence the loop."""
    met = set(spared)
    while new := [each for each in descendants(pid) if each not in met]:
        met.update(new)
        for each in new:
            with suppress(OSError):
                os.kill(each, signal.SIGKILL)
    return met.difference(spared)


def remove_segments_of(pids: Collection[int]) -> None:
    """Remove the System V shared memory that these processes made and nobody uses, as a killed PostgreSQL leaves."""
    with suppress(OSError):
        for row in Path("/proc/sysvipc/shm").read_text().splitlines()[1:] if pids else ():
            _, segment, _, _, maker, _, users, *_ = row.split()
            if int(maker) in pids and users == "0":
                ctypes.CDLL(None).shmctl(int(segment), _IPC_RMID, None)


def reap_orphans(spared: Collection[int]) -> None:
    """Let adopted processes that have ended vanish, as init would."""
    for child in children(os.getpid()):
        if child not in spared:
            with suppress(ChildProcessError):
                os.waitpid(child, os.WNOHANG)


def end_orphans(spared: Collection[int] = ()) -> None:
    """Returns once they are gone, with their ports and locks. Each may leave orphans of its own."""
    met = set(spared)
    while new := [child for child in children(os.getpid()) if child not in met]:
        met.update(new)
        for child in new:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def stop_marked(variable: str, value: str) -> None:
    """For processes that nobody adopted: on macOS, or after their supervisor was killed outright."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(variable) == value:
                process.kill()
