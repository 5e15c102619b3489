"""Which lines of the source run, and whether more may have run unseen.

Counters are compiled into the project's code. Unlike a tracer of Python's, these probes slow no other code.
"""

import __future__

import ast
import builtins
import gc
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import compress, count
from resource import RUSAGE_CHILDREN, getrusage
from traceback import walk_stack
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, GeneratorType
from typing import Any

from .messages import Lines, packed
from .python_internals import CALLING_FOR_OTHERS, frame_above

Line = tuple[str, int]
_COUNTS = "__topple_counts__"
_COMPILING_DECORATOR = re.compile(r"jit|vectorize|stencil|cfunc|overload|kernel|\.func\b|script|compile")
SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
STARTS_A_PROCESS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
# These read a source file to import it or to show it. Any other reader may run its text.
_USUAL_READERS = {"importlib", "linecache", "tokenize", "_pytest", "hypothesis"}
_HELPERS = {*CALLING_FOR_OTHERS, "collections", "argparse", "gettext", "glob", "os", "pathlib", "shutil"}


class ByFile(dict[str, Any]):
    """Values by a code object's file name, however that is spelt. Other files give None."""

    def __missing__(self, name: str) -> Any:
        # Looking a name up may run a test's own fake of `os`, and so come back here.
        self[name] = None
        self[name] = self.get(os.path.realpath(name))
        return self[name]


def _must_come_first(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _probe(index: int, line: int) -> ast.stmt:
    at: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    counter = ast.Subscript(ast.Name(_COUNTS, ast.Load(), **at), ast.Constant(index, **at), ast.Store(), **at)
    return ast.AugAssign(counter, ast.Add(), ast.Constant(1, **at), **at)


def is_compiled(node: ast.AST) -> bool:
    """Return whether a library such as numba may compile it, and would then stumble over a probe."""
    return any(_COMPILING_DECORATOR.search(ast.unparse(each)) for each in getattr(node, "decorator_list", ()))


def _rewrite_with(path_of: Callable[[str], str | None], add_to: Callable[[ast.AST, str], None]) -> None:
    """Every loader ends in `compile`, the import hooks of pytest and of type checkers included."""
    real: Callable[..., Any] = builtins.compile

    def compile(
        source: Any, filename: Any, mode: str, flags: int = 0, dont_inherit: bool = False, *more: Any, **named: Any
    ) -> Any:
        if not dont_inherit:
            flags |= frame_above(1).f_code.co_flags & __future__.annotations.compiler_flag
        if mode == "exec" and not flags & ast.PyCF_ONLY_AST and (path := path_of(os.fsdecode(filename))):
            source = real(source, filename, mode, flags | ast.PyCF_ONLY_AST, True)
            add_to(source, path)
        return real(source, filename, mode, flags, True, *more, **named)

    vars(builtins)["compile"] = compile


class Probes:
    """A counter before each statement. `paths` gives each source's path by its file.

    If a library `may_compile` functions, those get none.
    """

    def __init__(self, paths: ByFile, *, may_compile: bool) -> None:
        self._paths, self._may_compile = paths, may_compile
        self._counts: list[int] = []
        self._lines: list[Line] = []
        self._indexes: dict[Line, int] = {}

    def install(self) -> None:
        vars(builtins)[_COUNTS] = self._counts
        _rewrite_with(self._paths.__getitem__, self._add_to)

    def _index(self, line: Line) -> int:
        if line not in self._indexes:
            self._indexes[line] = len(self._lines)
            self._lines.append(line)
            self._counts.append(0)
        return self._indexes[line]

    def _add_to(self, node: ast.AST, path: str) -> None:
        if self._may_compile and is_compiled(node):
            return
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                self._add_to(child, path)
        for name in ("body", "orelse", "finalbody"):
            if block := getattr(node, name, None):
                block[:] = self._probed(block, path)

    def _probed(self, block: list[ast.stmt], path: str) -> list[ast.stmt]:
        start = next((index for index, each in enumerate(block) if not _must_come_first(each)), len(block))
        probes = [_probe(self._index((path, each.lineno)), each.lineno) for each in block]
        rest = zip(probes[start:], block[start:], strict=True)
        return [*block[:start], *probes[:start], *(each for pair in rest for each in pair)]

    def take(self) -> dict[Line, int]:
        """How often each statement has begun since the last call, by its first line."""
        counts, taken = self._counts, {}
        for index in list(compress(count(), counts)):
            taken[self._lines[index]], counts[index] = counts[index], 0
        return taken


def children_ended() -> int:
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
        self._ended, self._unseen = children_ended(), False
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
        for (path, line), times in self._seen.items():
            lines.setdefault(path, {})[line] = times
        unseen = self._unseen or self._ended != children_ended() or has_children()
        self._seen, self._ended, self._unseen = Counter(), children_ended(), False
        shared, self._shared = tuple(sorted(self._shared)), set()
        return {path: packed(counts) for path, counts in lines.items()}, shared, unseen

    def include_suspended(self) -> None:
        """A generator that exists already keeps its code, so all of its lines count as run."""
        for thing in gc.get_objects():
            if attribute := SUSPENDED.get(type(thing)):
                code: CodeType = getattr(thing, attribute)
                if path := self._paths[code.co_filename]:
                    self._seen.update({(path, line) for _, _, line in code.co_lines() if line})
