"""Whether a file of tests leaves something behind that a later one could find."""

import functools
import gc
import os
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any

from .messages import Setup

_CONTAINERS = (list, tuple, set, frozenset, deque, dict, defaultdict, OrderedDict, CellType, functools.partial)
_LOOKED_INTO = {*_CONTAINERS, type(functools.cache(int))}
_MOST_OBJECTS = 200_000


def _parts(thing: Any, own: set[str]) -> list[object]:
    kind = type(thing)
    if kind is dict:
        # Python keeps notes of its own under such names.
        return [each for pair in thing.items() if not (type(pair[0]) is str and pair[0][:2] == "__") for each in pair]
    if kind is FunctionType:
        return [thing.__closure__, thing.__dict__] if thing.__module__ in own else []
    module = vars(type)["__module__"].__get__(thing if issubclass(kind, type) else kind)
    return gc.get_referents(thing) if kind in _LOOKED_INTO or (type(module) is str and module in own) else []


class Leftovers:
    """It sees the project's modules and shared fixtures, the environment and files, but not into libraries."""

    def __init__(self, setup: Setup, items: Sequence[Any], modules: dict[str, str]) -> None:
        """`modules` gives each one's file, relative if it is the project's."""
        self._setup, self._items, self._position = setup, items, 0
        test_files = {os.path.relpath(item.path, setup.copy) for item in items}
        self._own = {name for name, file in modules.items() if not os.path.isabs(file) and file not in test_files}
        self._state = self._look()

    def _objects(self) -> Iterator[object]:
        found: list[object] = [vars(sys.modules[name]) for name in sorted(self._own) if name in sys.modules]
        met = set()
        for thing in found:
            yield thing if type(thing) in (int, float, str) else id(thing)
            if id(thing) not in met:
                met.add(id(thing))
                found += _parts(thing, self._own)
            if len(found) > _MOST_OBJECTS:
                raise OverflowError

    def _files(self) -> Iterator[tuple[str, int]]:
        passed_over = (self._setup.lasting, os.path.join(os.environ["TMPDIR"], "p"))
        for folder, folders, files in os.walk(self._setup.policy.own):
            folders[:] = [name for name in folders if os.path.join(folder, name) not in passed_over]
            yield folder, 0
            yield from ((name, os.lstat(os.path.join(folder, name)).st_mtime_ns) for name in files)

    def _look(self) -> object:
        """What cannot be looked at equals nothing."""
        with suppress(Exception):
            variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
            return list(self._objects()), list(self._files()), variables, os.getcwd()
        return object()

    def _shares_a_fixture(self, item: Any) -> bool:
        used = item._fixtureinfo.name2fixturedefs.values() if hasattr(item, "_fixtureinfo") else ()
        return any(each[-1].scope in ("session", "package") and each[-1].func.__module__ in self._own for each in used)

    def after_test(self) -> bool:
        """Changes are put down to the last test of a file."""
        self._position += 1
        if self._position >= len(self._items):
            return False
        item, following = self._items[self._position - 1 : self._position + 1]
        before = self._state
        if item.path != following.path:
            self._state = self._look()
        return (self._state is not before and self._state != before) or self._shares_a_fixture(item)
