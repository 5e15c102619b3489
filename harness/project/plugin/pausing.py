"""A session that waits to be forked: just before it imports a source file, or between two tests."""

import gc
import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pytest

from ...runtime.imports import module_path
from .forkability import Forkability
from .line_tracer import STARTS_A_PROCESS
from .messages import Imports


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

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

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
        self.go_first()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._pause_before(None)
