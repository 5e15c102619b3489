"""A mutant put into functions that are imported already, so that `from x import y` has it too."""

import __future__

import ast
import gc
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakSet

from .line_tracer import SUSPENDED, ByFile
from .messages import Setup, Swap

_Key = tuple[str, int]


def _codes(code: CodeType) -> Iterator[tuple[_Key, CodeType]]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield (inner.co_name, inner.co_firstlineno), inner
            yield from _codes(inner)


def _compiled(text: str | bytes | ast.Module, file: str, flags: int = 0) -> dict[_Key, CodeType]:
    return dict(_codes(compile(text, file, "exec", flags, dont_inherit=True)))


def _with_same_cells(text: str, codes: Iterable[CodeType]) -> ast.Module:
    """A closure cannot lose a cell, so code that never runs names each again."""
    tree, cells = ast.parse(text), {(code.co_name, code.co_firstlineno): code.co_freevars for code in codes}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(each.lineno for each in (node, *node.decorator_list))
            names = ", ".join(cells.get((node.name, first), ()))
            node.body += ast.increment_lineno(ast.parse(f"if False: [{names}]"), node.lineno).body
    return tree


class LiveFunctions:
    """Every function object made from the sources so far, closures and decorated ones included."""

    def __init__(self, setup: Setup) -> None:
        self._copy = Path(setup.copy)
        self._paths = ByFile({str(self._copy / source): source for source in setup.sources})
        self._functions: defaultdict[tuple[str, _Key], WeakSet[FunctionType]] = defaultdict(WeakSet)
        self._originals: dict[str, dict[_Key, CodeType]] = {}
        self._suspended: defaultdict[CodeType, WeakSet[Any]] = defaultdict(WeakSet)
        self._replaced: list[tuple[FunctionType, CodeType]] = []

    def find(self) -> None:
        """While the files on disk are the originals."""
        for thing in gc.get_objects():
            if type(type(thing)) is type and (attribute := SUSPENDED.get(type(thing))):
                # One that has ended has no frame.
                if getattr(thing, attribute.replace("code", "frame")):
                    self._suspended[getattr(thing, attribute)].add(thing)
            elif type(thing) is FunctionType and (path := self._paths[(code := thing.__code__).co_filename]):
                self._functions[path, (code.co_name, code.co_firstlineno)].add(thing)
                if path not in self._originals:
                    with warnings.catch_warnings():
                        warnings.simplefilter("ignore")
                        self._originals[path] = _compiled((self._copy / path).read_bytes(), code.co_filename)

    def swap(self, order: Swap) -> bool:
        """False where a swap might not give what importing the mutant would."""
        live = [(key, function) for key in order.functions for function in self._functions[order.source, key]]
        if not live:
            # A module that is imported later comes from the disk. In an imported one, the function is out of sight.
            return not (order.functions and order.is_imported)
        # A generator that has begun keeps its code.
        codes = [code for _, each in live for code in (each.__code__, *dict(_codes(each.__code__)).values())]
        if any(self._suspended.get(code) for code in codes):
            return False
        self._replaced += [(each, each.__code__) for _, each in live]
        try:
            # An import hook may have rewritten it, and the mutant would then be rewritten too.
            if any(function.__code__ != self._originals[order.source][key] for key, function in live):
                return False
            return self._swap_code(order, live)
        except (SyntaxError, LookupError, Warning):
            return False

    def swap_back(self) -> None:
        while self._replaced:
            function, code = self._replaced.pop()
            function.__code__ = code

    def _swap_code(self, order: Swap, live: list[tuple[_Key, FunctionType]]) -> bool:
        text = order.text
        old = {key: function.__code__ for key, function in live}
        file, flags = old[live[0][0]].co_filename, old[live[0][0]].co_flags & __future__.annotations.compiler_flag
        mutated = _compiled(text, file, flags)
        if any(code.co_freevars != mutated[key].co_freevars for key, code in old.items()):
            mutated = _compiled(_with_same_cells(text, old.values()), file, flags)
        for key, function in live:
            if function.__code__.co_freevars != mutated[key].co_freevars:
                return False
            function.__code__ = mutated[key]
        return True
