"""Whether a session that has collected its tests is fit to be forked."""

import os
import stat
import threading
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from os import fstat, listdir

from .descriptors import far_copy
from .line_tracer import has_children


def _open_files() -> set[tuple[int, int]]:
    found = set()
    for descriptor in listdir("/dev/fd"):
        with suppress(OSError):
            status = fstat(int(descriptor))
            is_log = fcntl(int(descriptor), F_GETFL) & (os.O_ACCMODE | os.O_APPEND) == os.O_WRONLY | os.O_APPEND
            if not stat.S_ISCHR(status.st_mode) and not is_log:
                found.add((status.st_dev, status.st_ino))
    return found


class Forkability:
    """A fork loses threads and children, and shares every open file with the other forks. A log may be shared."""

    def __init__(self) -> None:
        self._harmless = _open_files()
        self._captures: list[int] = []

    def note_captures(self) -> None:
        """Call this while pytest captures the output."""
        for descriptor in (1, 2):
            status = os.fstat(descriptor)
            if stat.S_ISREG(status.st_mode):
                self._harmless.add((status.st_dev, status.st_ino))
                self._captures.append(far_copy(descriptor))

    def empty_captures(self) -> None:
        """A fork that was killed leaves its output there."""
        for descriptor in self._captures:
            os.ftruncate(descriptor, 0)
            os.lseek(descriptor, 0, os.SEEK_SET)

    def holds(self) -> bool:
        return threading.active_count() == 1 and not has_children() and _open_files() <= self._harmless
