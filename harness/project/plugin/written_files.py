"""Whether files are as they were at the last look. Only those that may have been written to are looked at."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from os import lstat
from typing import Any

from ...runtime.confinement.policy import is_within
from .line_tracer import STARTS_A_PROCESS

# For each audit event, the arguments that name what it changes.
_CHANGED_BY = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "os.chmod", "os.utime"), (0,)),
    **dict.fromkeys(("open", "shutil.rmtree", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_Stamp = tuple[int, ...] | None


def _stamp(path: str) -> _Stamp:
    try:
        status = lstat(path)
    except (OSError, ValueError):
        return None
    return (status.st_mode,) if stat.S_ISDIR(status.st_mode) else (status.st_mode, status.st_size, status.st_mtime_ns)


class WrittenFiles:
    """`roots` hold the workspace. What a test does in `ignored`, or in a new folder of `basetemp`, does not count.

    While it `is_paused`, a new process is a fork of ours, and not a program that may write anywhere.
    """

    def __init__(self, roots: Sequence[str], ignored: str, basetemp: str) -> None:
        self._roots, self._basetemp = roots, basetemp
        self._ignored, self._new_folders = [ignored, "/dev", "/proc"], list[str]()
        self._before: dict[str, _Stamp] = {}
        self._may_be_any = False
        self.is_paused = False

    def start(self) -> None:
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CHANGED_BY and (event != "open" or arguments[2] & _WRITING):
            for given in (arguments[index] for index in _CHANGED_BY[event]):
                if isinstance(given, str | bytes | os.PathLike):
                    self._note_path(event, os.fsdecode(given))
        elif event in STARTS_A_PROCESS and not (self._may_be_any or self.is_paused):
            self._may_be_any = True
            self._before = {path: _stamp(path) for path in self._every_path()} | self._before

    def _note_path(self, event: str, given: str) -> None:
        try:
            path = os.path.abspath(given)
        except OSError:
            return
        if event == "os.mkdir" and os.path.dirname(path) == self._basetemp:
            self._new_folders.append(path)
        if path not in self._before:
            self._before[path] = _stamp(path)

    def _every_path(self) -> Iterator[str]:
        for folder, folders, files in (each for root in self._roots for each in os.walk(root)):
            yield from (f"{folder}/{name}" for name in (*folders, *files))
            folders[:] = [name for name in folders if f"{folder}/{name}" not in (*self._ignored, self._basetemp)]

    def _counts(self, path: str) -> bool:
        is_pytests = self._basetemp in (path, os.path.dirname(path))
        return not is_pytests and not is_within(path, [*self._ignored, *self._new_folders])

    def accept_new_folders(self) -> None:
        """A shared fixture has made them, so from now on a change in them counts."""
        self._before = {path: each for path, each in self._before.items() if not is_within(path, self._new_folders)}
        self._new_folders = []

    def have_changed(self) -> bool:
        paths = {*self._before, *(self._every_path() if self._may_be_any else ())}
        has_changed = any(self._before.get(path) != _stamp(path) for path in paths if self._counts(path))
        self._before, self._new_folders, self._may_be_any = {}, [], False
        return has_changed
