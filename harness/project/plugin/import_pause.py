"""A session that waits just before it imports the source, so that its forks need not start pytest again."""

import gc
import os
import random
import sys

import pytest

from .forkability import Forkability
from .server import Server


class ImportPause:
    """Both an import hook and a pytest plugin. It answers whether the process is fit to be forked."""

    def __init__(self, top_names: frozenset[str], server: Server, forkability: Forkability) -> None:
        self._top_names, self._server, self._forkability = top_names, server, forkability
        self._has_paused = False

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] in self._top_names:
            self._pause()

    def _pause(self) -> None:
        if self._has_paused:
            return
        self._has_paused, chance, folder = True, random.getstate(), os.getcwd()
        # Collecting what a fork inherits would copy every page of it.
        gc.freeze()
        self._server.answer(self._forkability.holds())
        self._server.next_order()
        random.setstate(chance)
        os.chdir(folder)
        self._forkability.empty_captures()

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.go_first()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._pause()
