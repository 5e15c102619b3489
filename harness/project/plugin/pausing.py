"""A session that waits to be forked: just before it imports the source, or between two tests."""

import gc
import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress

import pytest

from .forkability import Forkability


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
    """An import hook and a pytest plugin, which calls `pause` once, before any of `top_names` is imported."""

    def __init__(self, top_names: frozenset[str], pause: Callable[[], None]) -> None:
        self._top_names, self._pauses = top_names, [pause]

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def _pause(self) -> None:
        if self._pauses:
            self._pauses.pop()()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] in self._top_names:
            self._pause()

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.go_first()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._pause()
