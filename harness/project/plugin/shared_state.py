"""Noticing a test that leaves something changed for the tests after it."""

import os
import random
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from operator import is_
from typing import Any

from .line_tracer import ByFile

_DEPTH = 3
_MOST_COMPARED = 1_000
_CONTAINERS = (list, set, deque)


def _surroundings() -> list[object]:
    found: list[object] = [dict(os.environ), random.getstate()]
    with suppress(OSError):
        found.append(os.getcwd())
    if numpy_random := sys.modules.get("numpy.random"):
        state = numpy_random.get_state(legacy=False)["state"]
        found.append([bytes(value) if hasattr(value, "tobytes") else value for value in state.values()])
    return found


class SharedState:
    """The globals of the project's modules, what they hold, the environment, and the state of chance."""

    def __init__(self, copy: str, sources: Collection[str]) -> None:
        self._inside = copy + os.sep
        self._is_source = ByFile({os.path.join(copy, source): True for source in sources})
        self._modules: dict[str, dict[str, Any]] = {}
        self._loaded = 0
        self._find_new_modules()
        self._remember()

    def _find_new_modules(self) -> bool:
        before = len(self._modules)
        if len(sys.modules) != self._loaded:
            self._loaded = len(sys.modules)
            for name, namespace in module_namespaces():
                if namespace["__file__"].startswith(self._inside):
                    self._modules[name] = namespace
        return len(self._modules) != before

    def _namespace_of(self, value: Any) -> Any:
        """That of one of the source's classes, or of an instance of one. No code of theirs is run."""
        kind = value if issubclass(type(value), type) else type(value)
        module = self._modules.get(str(type.__getattribute__(kind, "__module__")))
        if module and self._is_source[module["__file__"]]:
            with suppress(AttributeError):
                return (type if value is kind else object).__getattribute__(value, "__dict__")
        return None

    def _views(self, namespace: Any, depth: int, met: dict[int, object]) -> Iterator[Collection[Any]]:
        yield namespace.values()
        for name, value in list(namespace.items()) if len(namespace) <= _MOST_COMPARED * 10 and depth else ():
            if (type(name) is str and name.startswith("__")) or met.get(key := id(value)) is value:
                continue
            met[key] = value
            if issubclass(type(value), _CONTAINERS) and type(value).__module__ in ("builtins", "collections"):
                yield value
            elif issubclass(type(value), dict) and type(value).__module__ in ("builtins", "collections"):
                yield from self._views(value, depth - 1, met)
            elif (inner := self._namespace_of(value)) is not None:
                yield from self._views(inner, depth - 1, met)

    def _remember(self) -> None:
        met: dict[int, object] = {}
        self._all = [view for namespace in self._modules.values() for view in self._views(namespace, _DEPTH, met)]
        self._small = [view for view in self._all if len(view) <= _MOST_COMPARED]
        self._sizes, self._values = list(map(len, self._all)), list(chain.from_iterable(self._small))
        self._surroundings = _surroundings()

    def has_changed(self) -> bool:
        """Since the last call."""
        changed = (
            self._find_new_modules()
            or list(map(len, self._all)) != self._sizes
            or not all(map(is_, chain.from_iterable(self._small), self._values))
            or _surroundings() != self._surroundings
        )
        if changed:
            self._remember()
        return changed


def module_namespaces() -> Iterator[tuple[str, dict[str, Any]]]:
    """Of the loaded modules that have a file. A lazy module is not woken."""
    for name, module in list(sys.modules.items()):
        with suppress(AttributeError):
            namespace = object.__getattribute__(module, "__dict__")
            if isinstance(namespace.get("__file__"), str):
                yield name, namespace
