"""What keeps calls that no test has made from reaching outside their process, and from affecting the next call."""

import errno
import os
import stat
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fcntl import F_GETFL, fcntl
from operator import is_
from types import ModuleType
from typing import Any

from ..python_internals import variables
from .facts import state_of
from .project import Project

_STARTING = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
_SIGNALLING = {"os.kill", "os.killpg"}
_CONTAINERS = (list, dict, set, defaultdict, deque)


def _leads_outside(descriptor: int) -> bool:
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        return bool(status.st_nlink and fcntl(descriptor, F_GETFL) & os.O_ACCMODE != os.O_RDONLY)
    return not stat.S_ISDIR(status.st_mode)


class Seal:
    """`channel` is the one descriptor that is kept. `refused` says what was last tried, and completes "it ..."."""

    def __init__(self, channel: int) -> None:
        self.refused = ""
        # An import may have opened a connection, or a file, that the guard would not see used.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in {*map(int, os.listdir("/dev/fd"))} - {channel, nowhere}:
            with suppress(OSError):
                if _leads_outside(descriptor):
                    os.dup2(nowhere, descriptor)
        sys.addaudithook(self._refuse_programs)

    def _refuse_programs(self, event: str, arguments: object) -> None:
        if event in _STARTING or event in _SIGNALLING:
            self.refused = "tried to start a program" if event in _STARTING else "tried to signal a process"
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


class _Kept:
    """A container, or a class's attributes. All is compared by identity, so that none of the user's code runs."""

    def __init__(self, holder: Any) -> None:
        self._holder = holder
        self._now: Any = vars(holder) if isinstance(holder, type) else holder
        self._then = self._now.copy()

    @property
    def has_changed(self) -> bool:
        now, then = (each.values() if isinstance(each, Mapping) else each for each in (self._now, self._then))
        return len(now) != len(then) or not (type(now) is set or all(map(is_, now, then)))

    @property
    def has_only_grown(self) -> bool:
        """As a cache does, or something that is made when it is first needed."""
        if not isinstance(self._then, Mapping):
            return False
        return all(value is None or self._now.get(name) is value for name, value in self._then.items())

    def put_back(self) -> None:
        if isinstance(self._holder, type):
            for name in self._now.keys() - self._then.keys():
                type.__delattr__(self._holder, name)
            for name, value in self._then.items():
                if self._now.get(name) is not value:
                    type.__setattr__(self._holder, name, value)
        else:
            self._now.clear()
            (self._now.extend if type(self._now) in (list, deque) else self._now.update)(self._then)


def _surroundings() -> tuple[str, dict[str, str]]:
    return os.getcwd(), variables()


class ModuleState:
    """With the environment, the current folder, and the state of the objects that the modules hold."""

    def __init__(self, modules: Iterable[ModuleType], project: Project) -> None:
        holders: list[Any] = []
        for module in modules:
            values = [value for name, value in vars(module).items() if not name.startswith("__")]
            classes = [each for each in values if issubclass(type(each), type) and project.owns(each)]
            objects = [each for each in values if project.owns(type(each)) and not issubclass(type(each), type)]
            values += [value for each in classes for value in vars(each).values()]
            values += [value for each in objects for value in state_of(each).values()]
            holders += [vars(module), *classes, *(vars(each) for each in objects if type(each).__dictoffset__)]
            holders += [each for each in values if type(each) in _CONTAINERS]
        self._kept = list(map(_Kept, holders))
        self._surroundings = _surroundings()

    def has_changed(self, *, may_grow: bool) -> bool:
        changed = [each for each in self._kept if each.has_changed and not (may_grow and each.has_only_grown)]
        return bool(changed) or _surroundings() != self._surroundings

    def put_back(self) -> None:
        for each in self._kept:
            if each.has_changed:
                each.put_back()
