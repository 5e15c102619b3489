"""A mutant put into functions that are imported already, so that `from x import y` has it too."""

import gc
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType

from harness.audit.subject import Unsuited
from harness.mutants.mutant import Mutant, Source
from harness.project.line_tracer import ByFile
from harness.project.outline import first_line, site_of

_Key = tuple[str, int]


def _codes(code: CodeType) -> Iterator[tuple[_Key, CodeType]]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield (inner.co_name, inner.co_firstlineno), inner
            yield from _codes(inner)


def _compiled(text: str, file: Path) -> dict[_Key, CodeType]:
    return dict(_codes(compile(text, file, "exec", dont_inherit=True)))


class LiveFunctions:
    """Every function object made from the sources so far, closures and decorated ones included."""

    def __init__(self, root: Path, sources: Sequence[Source]) -> None:
        self._root = root
        paths = ByFile({str(root / source.path): source.path for source in sources})
        self._functions: defaultdict[str, defaultdict[_Key, list[FunctionType]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for thing in gc.get_objects():
            if type(thing) is FunctionType and (path := paths[(code := thing.__code__).co_filename]):
                self._functions[path][code.co_name, code.co_firstlineno].append(thing)
        self._originals = {
            source.path: _compiled(source.text, root / source.path)
            for source in sources
            if source.path in self._functions
        }

    def swap_in(self, mutant: Mutant, *, is_imported: bool) -> None:
        """Raises Unsuited where a swap might not give what importing the mutant would."""
        path, keys = mutant.source.path, [(node.name, first_line(node)) for node in site_of(mutant).functions]
        live = [(key, function) for key in keys for function in self._functions[path][key]]
        if not live:
            # A module that is imported later comes from the disk. In an imported one, the function is out of sight.
            if keys and is_imported:
                raise Unsuited
            return
        try:
            mutated = _compiled(mutant.text, self._root / path)
            for key, function in live:
                # An import hook may have rewritten it, and the mutant would then be rewritten too.
                if function.__code__ != self._originals[path][key]:
                    raise Unsuited
                if function.__code__.co_freevars != mutated[key].co_freevars:
                    raise Unsuited
                function.__code__ = mutated[key]
        except (SyntaxError, KeyError, Warning):
            raise Unsuited from None
