"""Which lines of the source run."""

import gc
import os
import resource
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

import psutil

Lines = dict[str, dict[int, int]]
"""How often each line ran, by file."""
_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


class ByFile(dict[str, Any]):
    """Values by a code object's file name, however that is spelt. Other files give None."""

    def __missing__(self, name: str) -> Any:
        self[name] = self.get(os.path.realpath(name))
        return self[name]


def _recorder(seen: dict[int, int]) -> Callable[..., Any]:
    def record(frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
        seen[frame.f_lineno] += 1
        return record

    return record


def _children_ended() -> int:
    """Changes whenever a child process has been waited for."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def _has_children() -> bool:
    # multiprocessing's tracker outlives the test that started it, and runs none of the project's code.
    with suppress(psutil.Error):
        return any("resource_tracker" not in " ".join(child.cmdline()) for child in psutil.Process().children())
    return True


class LineTracer:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` gives each source's path by the name of its file."""
        self._paths = ByFile(files)
        self._seen: Lines = {path: defaultdict(int) for path in files.values()}
        recorders = ByFile({name: _recorder(self._seen[path]) for name, path in files.items()})
        self._trace: Callable[..., Any] = lambda frame, event, argument: recorders[frame.f_code.co_filename]
        self._ended = _children_ended()
        self._start()

    def _start(self) -> None:
        threading.settrace(self._trace)
        sys.settrace(self._trace)

    def take(self) -> tuple[Lines, bool]:
        """The lines since the last call, and whether more may have run unseen: in another process, say."""
        unseen = sys.gettrace() is not self._trace or self._ended != _children_ended()
        sys.settrace(None)
        unseen |= _has_children()
        lines = {path: dict(seen) for path, seen in self._seen.items() if seen}
        for seen in self._seen.values():
            seen.clear()
        self._ended = _children_ended()
        self._start()
        return lines, unseen

    def include_suspended(self) -> None:
        """A generator that exists already keeps its code, so all of its lines count as run."""
        for thing in gc.get_objects():
            if attribute := _SUSPENDED.get(type(thing)):
                code: CodeType = getattr(thing, attribute)
                if path := self._paths[code.co_filename]:
                    self._seen[path].update({line: 1 for _, _, line in code.co_lines() if line})
