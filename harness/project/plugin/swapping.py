"""A mutant put into functions that are imported already, so that `from x import y` has it too."""

import gc
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

from .line_tracer import ByFile
from .messages import Setup, Swap

_Key = tuple[str, int]


def _codes(code: CodeType) -> Iterator[tuple[_Key, CodeType]]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield (inner.co_name, inner.co_firstlineno), inner
            yield from _codes(inner)


def _compiled(file: Path) -> dict[_Key, CodeType]:
    return dict(_codes(compile(file.read_bytes(), file, "exec", dont_inherit=True)))


class LiveFunctions:
    """Every function object made from the sources so far, closures and decorated ones included."""

    def __init__(self, setup: Setup) -> None:
        self._copy = Path(setup.copy)
        self._paths = ByFile({str(self._copy / source): source for source in setup.sources})
        self._functions: defaultdict[tuple[str, _Key], set[FunctionType]] = defaultdict(set)
        self._originals: dict[str, dict[_Key, CodeType]] = {}

    def find_new(self) -> None:
        """While the files on disk are the originals."""
        for thing in gc.get_objects():
            if type(thing) is FunctionType and (path := self._paths[(code := thing.__code__).co_filename]):
                self._functions[path, (code.co_name, code.co_firstlineno)].add(thing)
                if path not in self._originals:
                    with warnings.catch_warnings(action="ignore"):
                        self._originals[path] = _compiled(self._copy / path)

    def swap(self, order: Swap) -> bool:
        """From the file on disk. False where a swap might not give what importing that would."""
        live = [(key, function) for key in order.functions for function in self._functions[order.source, key]]
        if not live:
            # A module that is imported later comes from the disk. In an imported one, the function is out of sight.
            return not (order.functions and order.is_imported)
        try:
            mutated = _compiled(self._copy / order.source)
            for key, function in live:
                # An import hook may have rewritten it, and the mutant would then be rewritten too.
                if function.__code__ != self._originals[order.source][key]:
                    return False
                if function.__code__.co_freevars != mutated[key].co_freevars:
                    return False
                function.__code__ = mutated[key]
        except (SyntaxError, KeyError, Warning):
            return False
        return True
