"""A session that waits to be forked: just before it imports a source file, or between two tests."""

import gc
import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pytest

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


def _module_path(file: str) -> str:
    """Return the same for a source file and for its bytecode."""
    folder, name = os.path.split(file)
    return os.path.join(os.path.realpath(folder.removesuffix("/__pycache__")), name.partition(".")[0])


class BeforeImport:
    """An import hook and a pytest plugin, which calls `pause` once: before one of these `imports`, or else once the
    tests are collected. It tells `pause` whether their files are sure not to have been read yet.
    """

    def __init__(self, imports: Imports, copy: str, pause: Callable[[bool], None]) -> None:
        self._names, self._pauses, self._is_unread = imports.names, [pause], True
        self._paths = {_module_path(os.path.join(copy, file)) for file in imports.files}
        sys.addaudithook(self._watch)

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._pauses and event == "open" and str(arguments[0]).endswith((".py", ".pyc")):
            self._is_unread &= _module_path(str(arguments[0])) not in self._paths
        self._is_unread &= event not in STARTS_A_PROCESS

    def _pause(self) -> None:
        if self._pauses:
            self._pauses.pop()(self._is_unread)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._names:
            self._pause()

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.go_first()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        self._pause()
