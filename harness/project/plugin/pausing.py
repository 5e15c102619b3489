"""A session that waits to be forked: just before it imports a source file, or between two tests."""

import gc
import os
import random
import stat
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from os import fstat, listdir
from typing import Any

import pytest

from ...runtime.imports import module_path
from .import_path import go_first
from .line_tracer import STARTS_A_PROCESS, has_children
from .messages import Imports
from .resources import far_copy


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


class Paused:
    """What a process must put back when it goes on after a pause, be it a fork or the one that paused."""

    def __init__(self, forkability: Forkability) -> None:
        self._forkability, self._chance, self._folder = forkability, random.getstate(), ""
        with suppress(OSError):
            self._folder = os.getcwd()
        # Collecting what a fork inherits would copy every page of it.
        gc.freeze()

    def resume(self) -> None:
        # Python seeds it anew in every fork, and the folder may have been removed and put back.
        random.setstate(self._chance)
        with suppress(OSError):
            os.chdir(self._folder)
        self._forkability.empty_captures()


class BeforeImport:
    """An import hook and a pytest plugin, which calls `pause` before one of these `imports`, or else once the tests are
    collected. It tells `pause` whether their files are sure not to have been read yet, and is told where to pause next.
    """

    def __init__(self, imports: Imports, copy: str, pause: Callable[[bool], Imports | None]) -> None:
        self._imports: Imports | None = imports
        self._copy, self._pause = copy, pause
        self._opened: set[str] = set()
        self._has_started_program = False
        sys.addaudithook(self._watch)
        go_first(self)

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._imports:
            return
        self._has_started_program |= event in STARTS_A_PROCESS
        if event == "open" and str(arguments[0]).endswith((".py", ".pyc")):
            self._opened.add(module_path(str(arguments[0])))

    def _pause_before(self, name: str | None) -> None:
        while (imports := self._imports) and (name is None or name in imports.names):
            paths = (module_path(os.path.join(self._copy, file)) for file in imports.files)
            # Our own forks, which are made during the pause, do not count.
            self._imports = None
            self._imports = self._pause(self._opened.isdisjoint(paths) and not self._has_started_program)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        self._pause_before(name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        go_first(self)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._pause_before(None)
