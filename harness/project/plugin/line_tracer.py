"""Which lines of the source run, and whether more may have run unseen."""

import gc
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from resource import RUSAGE_CHILDREN, getrusage
from traceback import walk_stack
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from .messages import Lines, packed
from .probes import ByFile, Line, Probes
from .python_internals import CALLING_FOR_OTHERS, frame_above

SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
# These read a source file to import it or to show it. Any other reader may run its text.
_USUAL_READERS = {"importlib", "linecache", "tokenize", "_pytest", "hypothesis"}
_HELPERS = {*CALLING_FOR_OTHERS, "collections", "argparse", "gettext", "glob", "os", "pathlib", "shutil"}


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


def package_of_caller(frame: FrameType | None) -> str:
    """The first on the stack that is not a mere helper of the standard library."""
    package = ""
    while frame and (package := frame.f_globals.get("__name__", "").partition(".")[0]) in _HELPERS:
        frame = frame.f_back
    return package


def _reader(frame: FrameType) -> str:
    """Return the package that wants a file's text. `inspect.getsource` has `linecache` read it."""
    for each, _ in walk_stack(frame):
        if each.f_code.co_name == "getsource" and each.f_globals.get("__name__") == "inspect":
            return package_of_caller(each.f_back)
    return package_of_caller(frame)


def _source_of(bytecode: str) -> str:
    """Return "" for any other file."""
    found = re.fullmatch(r"(.*/)__pycache__/([^/.]+)\.[^/]*pyc", bytecode)
    return f"{found[1]}{found[2]}.py" if found else ""


class LineTracer:
    def __init__(self, files: Mapping[str, str], *, may_compile: bool) -> None:
        """`files` gives each source's path by the name of its file."""
        self._paths = ByFile(files)
        self.probes = Probes(self._paths, may_compile=may_compile)
        self._seen: Counter[Line] = Counter()
        self._shared: set[Line] = set()
        self._ended, self._unseen = _children_ended(), False
        self.probes.install()
        sys.addaudithook(self._watch)

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in STARTS_A_PROCESS:
            self._unseen = True
        elif event == "os.rename" and self._paths[_source_of(str(arguments[1]))]:
            # Python and pytest both save bytecode by renaming it, and go on if they cannot.
            raise PermissionError("bytecode with probes would fail in a program that the tests start")
        elif event == "open" and str(arguments[0]).endswith(".py") and self._paths.get(os.path.realpath(arguments[0])):
            self._unseen |= _reader(frame_above(1)) not in _USUAL_READERS

    def take_part(self) -> Mapping[Line, int]:
        """The lines since the last call. They still count toward the whole step."""
        self._seen.update(part := self.probes.take())
        return part

    @contextmanager
    def in_shared_fixture(self) -> Iterator[None]:
        self.take_part()
        before = self._seen.copy()
        try:
            yield
        finally:
            self.take_part()
            self._shared.update(self._seen - before)

    def take(self) -> tuple[Lines, tuple[Line, ...], bool]:
        """Return the lines of the step that ends now, those in shared fixtures, and whether more may have run."""
        self.take_part()
        lines: dict[str, dict[int, int]] = {}
        for (path, line), count in self._seen.items():
            lines.setdefault(path, {})[line] = count
        unseen = self._unseen or self._ended != _children_ended() or has_children()
        self._seen, self._ended, self._unseen = Counter(), _children_ended(), False
        shared, self._shared = tuple(sorted(self._shared)), set()
        return {path: packed(counts) for path, counts in lines.items()}, shared, unseen

    def include_suspended(self) -> None:
        """A generator that exists already keeps its code, so all of its lines count as run."""
        for thing in gc.get_objects():
            if attribute := SUSPENDED.get(type(thing)):
                code: CodeType = getattr(thing, attribute)
                if path := self._paths[code.co_filename]:
                    self._seen.update({(path, line) for _, _, line in code.co_lines() if line})
