"""A session that waits just before it imports the source, so that its forks need not start pytest again."""

import gc
import os
import random
import sys
from functools import partial
from typing import Any

import pytest

from .forkability import Forkability
from .messages import Resume
from .node_ids import function_of
from .server import Server


def _only_import(file: pytest.File) -> list[pytest.Item]:
    if isinstance(file, pytest.Module):
        _ = file.obj
    return []


class ImportPause:
    """Both an import hook and a pytest plugin. It answers whether the process is fit to be forked."""

    def __init__(self, top_names: frozenset[str], server: Server, forkability: Forkability) -> None:
        self._top_names, self._server, self._forkability = top_names, server, forkability
        self._has_paused = self._imports_all = False
        self._wanted: set[str] | None = None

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
        order: Resume = self._server.next_order()
        random.setstate(chance)
        os.chdir(folder)
        self._forkability.empty_captures()
        self._imports_all = order.imports_all
        if order.tests is not None:
            parts = [function_of(test).split("::") for test in order.tests]
            self._wanted = {"::".join(each[:length]) for each in parts for length in range(1, len(each) + 1)}

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.go_first()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if isinstance(collector, pytest.File):
            self._pause()
            if self._wanted is not None and collector.nodeid not in self._wanted:
                vars(collector)["collect"] = partial(_only_import, collector) if self._imports_all else list
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if self._wanted is not None and f"{collector.nodeid}::{name}" not in self._wanted else None
