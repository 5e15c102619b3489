"""Chance made repeatable: Python's `random`, numpy's global generator, and Hypothesis."""

import random
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from .messages import Collect


class Seeding:
    """A library is seeded once it is imported, since importing it for a project that does not would cost time."""

    def __init__(self) -> None:
        self._waiting: dict[str, Callable[[ModuleType], None]] = {}

    def apply(self, order: Collect, on_hypothesis: Callable[[], None]) -> None:
        self._waiting["hypothesis"] = lambda _: on_hypothesis()
        if order.seeds_chance:
            random.seed(order.seed)
            self._waiting["numpy.random"] = lambda module: module.seed(order.seed % 2**32)
        else:
            random.seed()
        for name in [name for name in self._waiting if name in sys.modules]:
            self._waiting.pop(name)(sys.modules[name])
        self.go_first()

    def go_first(self) -> None:
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._waiting else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                self._waiting[name](module)

            loader.exec_module = execute_and_seed
        return spec
