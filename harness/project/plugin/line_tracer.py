"""Which lines of the source run, and whether more may have run unseen."""

import gc
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from resource import RUSAGE_CHILDREN, getrusage
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from .messages import Lines

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
# Python does not trace inside these.
_SETS_A_CALLBACK = {"sys.setprofile", "sys.addaudithook"}
# These read a source file to import it or to show it. Any other reader may run its text.
_USUAL_READERS = {"importlib", "linecache", "tokenize", "_pytest", "hypothesis"}


class ByFile(dict[str, Any]):
    """Values by a code object's file name, however that is spelt. Other files give None."""

    def __missing__(self, name: str) -> Any:
        # Looking a name up may run a test's own fake of `os`, and so come back here.
        self[name] = None
        self[name] = self.get(os.path.realpath(name))
        return self[name]


def _recorder(seen: dict[int, int]) -> Callable[..., Any]:
    def record(frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
        seen[frame.f_lineno] += 1
        return record

    return record


def _children_ended() -> int:
    """Changes whenever a child process has been waited for."""
    return getrusage(RUSAGE_CHILDREN).ru_minflt


def has_children() -> bool:
    # macOS has it only from Python 3.13.
    if not hasattr(os, "waitid"):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _is_usual_reader(frame: FrameType | None) -> bool:
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]) == "pathlib":
        frame = frame.f_back
    return package in _USUAL_READERS


class LineTracer:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` gives each source's path by the name of its file."""
        self._paths = ByFile(files)
        self._seen: Lines = {path: defaultdict(int) for path in files.values()}
        recorders = ByFile({name: _recorder(self._seen[path]) for name, path in files.items()})
        self._trace: Callable[..., Any] = lambda frame, event, argument: recorders[frame.f_code.co_filename]
        self._thread = threading.get_ident()
        self._start()
        sys.addaudithook(self._watch)

    def _start(self) -> None:
        threading.settrace(self._trace)
        sys.settrace(self._trace)
        self._ended, self._unseen = _children_ended(), False

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_A_PROCESS or event in _SETS_A_CALLBACK:
            self._unseen = True
        elif event == "_thread.start_new_thread":
            self._unseen |= sys._getframe(1).f_globals.get("__name__") != "threading"
        elif event == "sys.settrace" and threading.get_ident() == self._thread:
            # This comes before the change, so it shows a tracer of the test's own being taken off again.
            self._unseen |= sys.gettrace() is not self._trace
        elif event == "open" and str(arguments[0]).endswith(".py") and self._paths.get(os.path.realpath(arguments[0])):
            self._unseen |= not _is_usual_reader(sys._getframe(1))

    def take(self) -> tuple[Lines, bool]:
        """The lines since the last call, and whether more may have run unseen."""
        sys.settrace(None)
        is_replaced = threading.gettrace() is not self._trace
        unseen = self._unseen or is_replaced or self._ended != _children_ended() or has_children()
        lines = {path: dict(seen) for path, seen in self._seen.items() if seen}
        for seen in self._seen.values():
            seen.clear()
        self._start()
        return lines, unseen

    def include_suspended(self) -> None:
        """A generator that exists already keeps its code, so all of its lines count as run."""
        for thing in gc.get_objects():
            if attribute := _SUSPENDED.get(type(thing)):
                code: CodeType = getattr(thing, attribute)
                if path := self._paths[code.co_filename]:
                    self._seen[path].update({line: 1 for _, _, line in code.co_lines() if line})
