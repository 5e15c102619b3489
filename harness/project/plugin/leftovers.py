"""Whether a test leaves something behind that a later one could find."""

import functools
import gc
import os
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from operator import is_
from pathlib import PurePath
from random import getstate
from re import Pattern
from types import CellType, FunctionType
from typing import Any

from .messages import Setup

_CHANGEABLE = {list, set, deque, dict, defaultdict, OrderedDict, CellType, functools.partial}
_UNCHANGEABLE = (type(None), bool, int, float, str, bytes, tuple, frozenset, type, FunctionType, Pattern)
# Python, unittest and Hypothesis keep notes of their own under such names.
_NOTES = ("__", "_hypothesis", "_class_cleanups", "_classSetupFailed", "tearDown_exceptions")
_MAY_WRITE = ("os.", "shutil.", "subprocess.", "sqlite3.", "tempfile.")
_MOST_OBJECTS = 500_000


def variables() -> dict[bytes, bytes]:
    """Asked in this way, it does not count as the tests' reading."""
    return {name: value for name, value in vars(os.environ)["_data"].items() if not name.startswith(b"PYTEST_")}


class Leftovers:
    """It sees the project's modules and shared fixtures, the environment and files, but not into libraries."""

    def __init__(self, setup: Setup, own: set[str]) -> None:
        """`own` names the project's modules."""
        self._setup, self._own = setup, own
        self._basetemp = os.path.join(os.environ["TMPDIR"], "p")
        self._shared: dict[int, object] = {}
        self._may_have_written = False
        self._changeable: list[object] = []
        self._objects, self._files, self._process = self._find_objects(), self._find_files(), self._look_at_process()
        self._parts = gc.get_referents(*self._changeable)
        sys.addaudithook(self._watch)

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and isinstance(arguments[2], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write or (event.startswith(_MAY_WRITE) and not event.endswith(("env", "listdir", "scandir", "walk"))):
            self._may_have_written |= not (
                arguments and str(arguments[0]).startswith((self._basetemp, self._setup.lasting))
            )

    def _is_own(self, thing: object) -> bool:
        kind = thing if issubclass(type(thing), type) else type(thing)
        with suppress(AttributeError, TypeError):
            return vars(type)["__module__"].__get__(kind) in self._own
        return False

    def _inside(self, thing: Any) -> list[object]:
        kind = type(thing)
        if kind is FunctionType:
            # Its defaults and its closure. Asking by name would count as a test's reading them.
            return [each for each in gc.get_referents(thing) if type(each) is tuple and thing.__module__ in self._own]
        if kind not in _CHANGEABLE and kind is not tuple and not self._is_own(thing):
            return []
        self._changeable.append(thing)
        if kind is dict:
            kept = (pair for pair in thing.items() if not (type(pair[0]) is str and pair[0].startswith(_NOTES)))
            return [each for pair in kept for each in pair]
        return gc.get_referents(thing)

    def _find_objects(self) -> list[object] | None:
        """None if there are too many."""
        self._changeable, met = [], set()
        found = [
            *(vars(sys.modules[name]) for name in sorted(self._own) if name in sys.modules),
            *self._shared.values(),
        ]
        for thing in found:
            if id(thing) not in met:
                met.add(id(thing))
                found += self._inside(thing)
            if len(found) > _MOST_OBJECTS:
                self._changeable = []
                return None
        return found

    def _walk(self) -> Iterator[tuple[str, int]]:
        for folder, folders, files in (each for root in self._setup.roots for each in os.walk(root)):
            folders[:] = [name for name in folders if f"{folder}/{name}" not in (self._setup.lasting, self._basetemp)]
            yield folder, 0
            yield from ((name, os.lstat(f"{folder}/{name}").st_mtime_ns) for name in files)

    def _find_files(self) -> object:
        """What cannot be looked at equals nothing."""
        with suppress(Exception):
            return set(self._walk())
        return object()

    @staticmethod
    def _look_at_process() -> object:
        with suppress(Exception):
            return variables(), os.getcwd(), getstate(), list(sys.path)
        return object()

    def _objects_changed(self) -> bool:
        if self._objects is None:
            return True
        # This is the quick look, since most tests change nothing.
        if _are_same(self._parts, gc.get_referents(*self._changeable)):
            return False
        before, self._objects = self._objects, self._find_objects()
        self._parts = gc.get_referents(*self._changeable)
        return not _are_same(before, self._objects or [])

    def _uses_unseen_fixture(self, item: Any) -> bool:
        """Whether it shares one whose value cannot be looked into. Any other is watched from now on."""
        used = item._fixtureinfo.name2fixturedefs.values() if hasattr(item, "_fixtureinfo") else ()
        shared = [each[-1] for each in used if each[-1].scope != "function" and each[-1].func.__module__ in self._own]
        values = [each.cached_result[0] for each in shared if each.cached_result]
        seen = [each for each in values if type(each) in _CHANGEABLE or self._is_own(each)]
        if is_new := any(id(each) not in self._shared for each in seen):
            self._shared = {id(each): each for each in (*self._shared.values(), *seen)}
            self._parts = [object()]
        fixed = [each for each in values if isinstance(each, _UNCHANGEABLE) and not isinstance(each, PurePath)]
        return is_new or any(all(each is not known for known in (*seen, *fixed)) for each in values)

    def after(self, item: object) -> bool:
        before = self._files, self._process
        self._files = self._find_files() if self._may_have_written else self._files
        self._may_have_written, self._process = False, self._look_at_process()
        return any([self._uses_unseen_fixture(item), self._objects_changed(), before != (self._files, self._process)])


def _are_same(one: list[object], other: list[object]) -> bool:
    return len(one) == len(other) and all(map(is_, one, other))
