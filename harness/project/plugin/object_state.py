"""Whether the objects that the project can reach are as they were at the last look.

It follows the project's modules to any depth, and the libraries that they name for a few steps. It compares what each
container holds by identity, and so needs none of the user's `__eq__`.
"""

import gc
import os
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from ctypes import string_at
from functools import lru_cache, partial
from io import BytesIO, StringIO
from itertools import chain, count, repeat
from operator import length_hint
from random import Random
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

_ATOMS = {type(None), bool, int, float, complex, str, bytes, range, CodeType}
_ATOMS |= {GetSetDescriptorType, MemberDescriptorType, MethodDescriptorType, WrapperDescriptorType}
_FIXED = (tuple, frozenset, staticmethod, classmethod, property, partial, MethodType)
# Through these, a class is looked at without running the code of its metaclass.
_OF_CLASS = vars(type)
_MEMOIZED = type(lru_cache(int))
# What these hold depends on when garbage was last collected.
_WEAK = (WeakSet, WeakKeyDictionary, WeakValueDictionary)
# These keep their state where the garbage collector does not see it.
_READERS: dict[str, Callable[[Any], object]] = {
    "count": repr,
    # Nothing tells how far it has come, so every test may have moved it.
    "cycle": lambda each: object(),
    **dict.fromkeys(("list_iterator", "tuple_iterator", "range_iterator", "str_ascii_iterator"), length_hint),
    "ndarray": lambda each: each.tobytes() if each.nbytes < 1 << 16 else None,
    "Connection": lambda each: each.total_changes,
    **dict.fromkeys((bytearray.__name__, array.__name__), bytes),
    **dict.fromkeys((StringIO.__name__, BytesIO.__name__), lambda each: each.getvalue()),
    Random.__name__: Random.getstate,
}
_READABLE = {"builtins", "_io", "array", "itertools", "numpy", "random", "sqlite3"}
# Python, unittest and Hypothesis keep notes of their own under such names.
_NOTES = ("_abc_impl", "_hypothesis", "_class_cleanups", "_classSetupFailed", "tearDown_exceptions")
# The test runner's state changes all the time. `interpreter_state` has what matters of the others'.
_UNWATCHED = {"_pytest", "pytest", "pluggy", "hypothesis", "logging", "sys", "tempfile", "threading", "warnings"}
_UNWATCHED.add(__name__.partition(".")[0])
# Their classes are mere containers, whose state is that of whoever holds them.
_PLAIN = {"builtins", "collections", "functools", "types", "_io", "array", "numpy"}
_OWN, _LIBRARY_STEPS = sys.maxsize, 4
_GROUP_SIZE, _MOST_OBJECTS, _CHANGES_BETWEEN_WALKS = 200, 300_000, 50
_BETWEEN, _BETWEEN_DICTS = (object(),), {object(): None}


def _addresses(things: Sequence[object]) -> bytes:
    """Return the pointers that a tuple of them holds. Comparing these is ten times as fast as `is` on each."""
    held = tuple(things)
    return string_at(id(held) + tuple.__basicsize__, len(held) * tuple.__itemsize__)


def _is_note(key: object, steps: int) -> bool:
    if type(key) is not str:
        return False
    return key.startswith(_NOTES) or key[:2] == key[-2:] == "__" or (steps != _OWN and "cache" in key.lower())


def _module_of(kind: Any) -> str:
    with suppress(AttributeError, TypeError):
        return str(_OF_CLASS["__module__"].__get__(kind))
    return ""


def _namespace(thing: object) -> dict[str, Any]:
    """Return its attributes, unless its class has put something else in the place of `__dict__`."""
    for kind in _OF_CLASS["__mro__"].__get__(type(thing)):
        if (found := _OF_CLASS["__dict__"].__get__(kind).get("__dict__")) is not None:
            attributes = found.__get__(thing) if type(found) in (GetSetDescriptorType, MemberDescriptorType) else None
            return attributes if type(attributes) is dict else {}
    return {}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from _names_in(inner)


class _Group:
    """Containers that are compared together. `contents` is what they held, and `steps` how far to follow that."""

    def __init__(self, containers: Sequence[Any], steps: int, *, of_dicts: bool, counts_modules: bool) -> None:
        self._containers = containers
        self.steps, self._of_dicts, self._counts_modules = steps, of_dicts, counts_modules
        self._look()

    def _apart(self, containers: Iterable[Any]) -> list[Any]:
        """Return them with a mark after each, so that it shows when something moves from one to the next."""
        between = _BETWEEN_DICTS if self._of_dicts else _BETWEEN
        return list(chain.from_iterable(zip(containers, repeat(between))))

    def _look(self) -> None:
        # Most are functions' attributes, and it is much faster to see that those are still empty.
        self._empty = [each for each in self._containers if type(each) is dict and not each]
        self._filled = self._apart(each for each in self._containers if type(each) is not dict or each)
        # Holding them keeps other objects from getting their addresses.
        self._held = gc.get_referents(*self._filled)
        self._addresses = _addresses(self._held)
        self._keys = self._keys_now()
        self.contents: list[object] = self._held
        if self._of_dicts:
            pairs = chain.from_iterable(map(dict.items, self._apart(self._containers)))
            kept = (pair for pair in list(pairs) if not _is_note(pair[0], self.steps))
            # A package gains an attribute when a module of it is first imported.
            kept = (pair for pair in kept if self._counts_modules or type(pair[1]) is not ModuleType)
            self.contents = list(chain.from_iterable(kept))

    def _keys_now(self) -> list[object]:
        return list(chain.from_iterable(map(dict.keys, self._filled))) if self._of_dicts else []

    def has_changed(self) -> bool:
        is_same = not any(self._empty) and self._addresses == _addresses(gc.get_referents(*self._filled))
        # The garbage collector passes over keys that are strings. In a library they are not worth the time.
        if is_same and (self.steps != _OWN or self._keys == self._keys_now()):
            return False
        before = self.contents
        self._look()
        return _addresses(before) != _addresses(self.contents)


class _Watched:
    """All that is watched for one owner: the modules, or a shared fixture."""

    def __init__(self, roots: Sequence[object]) -> None:
        self.roots = roots
        self.met: dict[int, object] = {}
        self.groups: list[_Group] = []
        self.readings: list[tuple[Callable[[], object], object]] = []

    def has_other_readings(self) -> bool:
        before, self.readings = self.readings, [(read, _reading(read)) for read, _ in self.readings]
        return before != self.readings


def _atoms_among(attributes: Mapping[str, object]) -> object:
    return {key: value for key, value in attributes.items() if type(value) in _ATOMS and not _is_note(key, _OWN)}


def _reading(read: Callable[[], object]) -> object:
    with suppress(Exception):
        return read()
    return None


class ObjectState:
    """`copy` is the project's folder. Its modules are watched, and so are the tests' `parameters`.

    Where it `trusts_libraries`, it does not look into their objects, and a module that is imported late is no change.
    """

    def __init__(self, copy: str, parameters: Sequence[object], *, trusts_libraries: bool = False) -> None:
        self._copy, self._trusts_libraries = copy + os.sep, trusts_libraries
        self._own: set[str] = set()
        # The names that the project's code uses, of which some are those of libraries.
        self._named: set[str] = set()
        self._modules: dict[str, Any] = {}
        self._module_addresses = b""
        self._watched: dict[object, _Watched] = {}
        self._changes, self._is_too_large = count(1), False
        self._new_modules()
        self.watch(None, parameters)

    def is_own(self, function: object) -> bool:
        return getattr(function, "__module__", None) in self._own

    def watch(self, owner: object, roots: Sequence[object]) -> None:
        self._watched[owner] = watched = _Watched(roots)
        modules = [] if owner else [_namespace(self._modules.get(name)) for name in sorted(self._own)]
        self._follow(watched, [*modules, *roots], _OWN)
        if not owner:
            self._follow(watched, self._libraries(["builtins"])[1], 1)

    def forget(self, owner: object) -> None:
        self._watched.pop(owner, None)

    def _new_modules(self) -> bool:
        """Return whether one that the project has or names has come, gone or been replaced."""
        if self._module_addresses == (addresses := _addresses(gc.get_referents(sys.modules))):
            return False
        before, now = self._modules, sys.modules.copy()
        self._modules, self._module_addresses = now, addresses
        changed = [name for name in before.keys() | now.keys() if before.get(name) is not now.get(name)]
        files = ((name, _namespace(now.get(name)).get("__file__")) for name in changed)
        self._own.update(name for name, file in files if type(file) is str and file.startswith(self._copy))
        return any(name in self._own or name in self._named for name in changed)

    def _follow(self, watched: _Watched, things: Iterable[object], steps: int) -> None:
        """Watch these and what they hold. The project's own objects go first, since they are followed furthest."""
        waiting: dict[int, list[object]] = {steps: list(things)}
        while waiting and not self._is_too_large:
            steps = max(waiting)
            dicts, others = list[object](), list[object]()
            for thing in waiting.pop(steps):
                if not (type(type(thing)) is type and type(thing) in _ATOMS) and (key := id(thing)) not in watched.met:
                    watched.met[key] = thing
                    # Users' objects are too various to foresee, and a verdict does not rest on seeing them all.
                    with suppress(Exception):
                        for further, inner in self._look_into(thing, steps, watched, dicts, others):
                            waiting.setdefault(further, []).extend(inner)
            counts_modules = steps == _OWN and not self._trusts_libraries
            for found in (dicts, others):
                for start in range(0, len(found), _GROUP_SIZE):
                    some = found[start : start + _GROUP_SIZE]
                    group = _Group(some, steps, of_dicts=found is dicts, counts_modules=counts_modules)
                    watched.groups.append(group)
                    waiting.setdefault(_one_less(steps), []).extend(group.contents)
            waiting.pop(0, None)
            self._is_too_large = len(watched.met) > _MOST_OBJECTS

    def _libraries(self, names: Iterable[str]) -> tuple[int, list[object]]:
        if self._trusts_libraries:
            return _LIBRARY_STEPS, []
        self._named.update(names := set(names) - self._own)
        wanted = sorted(name for name in names & self._modules.keys() if name.partition(".")[0] not in _UNWATCHED)
        return _LIBRARY_STEPS, [_namespace(self._modules[name]) for name in wanted]

    def _is_managed(self, kind: type) -> bool:
        """Return whether one of its bases is a library's."""
        modules = set(map(_module_of, _OF_CLASS["__mro__"].__get__(kind))) - self._own
        return any(module.partition(".")[0] not in sys.stdlib_module_names for module in modules)

    def _look_into(
        self, thing: Any, steps: int, watched: _Watched, dicts: list[object], others: list[object]
    ) -> Iterator[tuple[int, Iterable[object]]]:
        """Add it to `dicts` or `others` if it can change. Yield what else it leads to, with the steps left there."""
        kind = type(thing)
        is_class = issubclass(kind, type)
        is_function = kind in (FunctionType, BuiltinFunctionType)
        module = str(thing.__module__) if is_function else _module_of(thing if is_class else kind)
        is_own = module in self._own
        if module.partition(".")[0] in _UNWATCHED:
            return
        if self._trusts_libraries and not is_own and (is_class or module not in _PLAIN):
            return
        if self._trusts_libraries and is_own and not is_function and self._is_managed(thing if is_class else kind):
            # Its library keeps objects of its own among these, as Django does its client on a test class.
            attributes = _OF_CLASS["__dict__"].__get__(thing) if is_class else _namespace(thing)
            watched.readings.append((read := partial(_atoms_among, attributes), _reading(read)))
            yield _OWN, [value for key, value in attributes.items() if not _is_note(key, _OWN)]
        elif issubclass(kind, ModuleType):
            if steps == _OWN:
                yield self._libraries([str(_namespace(thing).get("__name__"))])
        elif is_function or is_class:
            if steps == _OWN and not is_own:
                yield self._libraries([module])
            if is_class and (is_own or steps == _OWN):
                # The proxy holds the class's real dictionary.
                yield _OWN if is_own else 2, gc.get_referents(_OF_CLASS["__dict__"].__get__(thing))
            elif kind is FunctionType and (is_own or steps == _OWN):
                # Asking for its defaults by name would count as a test's reading them.
                parts = gc.get_referents(thing)
                yield _OWN, [vars(thing), *(each for each in parts if type(each) is tuple)]
                yield _OWN, [each for each in parts if type(each) is dict and "__name__" not in each]
                if is_own:
                    yield self._libraries(_names_in(next(each for each in parts if type(each) is CodeType)))
        elif kind is _MEMOIZED:
            # Its own order of use changes with every hit, so only its entries are watched.
            parts = [each for each in gc.get_referents(thing) if type(each) in (dict, FunctionType)]
            if any(type(each) is FunctionType and self.is_own(each) for each in parts):
                yield _OWN, parts
        elif kind in _FIXED:
            yield steps, gc.get_referents(thing)
        elif kind.__name__ in _READERS and module.partition(".")[0] in _READABLE:
            watched.readings.append((read := partial(_READERS[kind.__name__], thing), _reading(read)))
        elif is_own or steps == _OWN or not issubclass(kind, _WEAK):
            attributes = _namespace(thing)
            # A library's object is followed only a few steps, wherever it lies.
            is_foreign = steps == _OWN and not is_own and bool(attributes) and not issubclass(kind, dict | list | set)
            if issubclass(kind, dict):
                dicts.append(thing)
            if kind is not dict and not is_foreign and gc.is_tracked(thing):
                others.append(thing)
            if attributes or kind.__dictoffset__:
                yield _OWN if is_own else min(steps, _LIBRARY_STEPS), [attributes]

    def _has_changed(self, watched: _Watched) -> bool:
        changed = [group for group in watched.groups if group.has_changed()]
        for group in changed:
            self._follow(watched, group.contents, _one_less(group.steps))
        return watched.has_other_readings() or bool(changed)

    def have_fixtures_changed(self) -> bool:
        return sum(self._has_changed(watched) for owner, watched in self._watched.items() if owner) > 0

    def has_changed(self) -> bool:
        has_new_modules, has_changed = self._new_modules(), sum(map(self._has_changed, self._watched.values())) > 0
        # A new walk lets go of what the project no longer holds.
        if has_new_modules or (has_changed and not next(self._changes) % _CHANGES_BETWEEN_WALKS):
            for owner, watched in list(self._watched.items()):
                self.watch(owner, watched.roots)
        return has_changed or (has_new_modules and not self._trusts_libraries) or self._is_too_large


def _one_less(steps: int) -> int:
    return steps if steps == _OWN else steps - 1
