"""The definitions that some code could come to use, whatever a mutant makes of its branches and values.

A trace would not do: a mutant may call what the original never does. So names are followed, in two ways that each
err on the safe side. One takes every method of a class that is named, and the other every method whose own name is.
Only what both find can be used. A set of definitions is an integer, with a bit for each.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import compress
from operator import or_
from typing import NamedTuple

from harness.project.cache.definitions import WHOLE_FILE, Definition

_ANY_NAME, _ANY_METHOD = ("", "any name"), ("", "any method")
_READ_BY_PYTEST = {
    WHOLE_FILE,
    "setUpModule",
    "tearDownModule",
    *(f"{verb}_{scope}" for verb in ("setup", "teardown") for scope in ("module", "function")),
}
_Node = int | tuple[str, str]
"""A definition by its index, or a name in one file or, with no path, in all."""


class Reach(NamedTuple):
    by_class: int = 0
    by_name: int = 0


def joined(reaches: Iterable[Reach]) -> Reach:
    return Reach(*(reduce(or_, parts) for parts in zip(Reach(), *reaches, strict=True)))


def _closure(edges: dict[_Node, list[_Node]]) -> dict[_Node, int]:
    reach = {node: 1 << node if isinstance(node, int) else 0 for node in edges}
    users = defaultdict(list)
    for node, targets in edges.items():
        for target in targets:
            users[target].append(node)
    changed = set(reach)
    while changed:
        waiting, changed = changed, set()
        for node in waiting:
            for user in users[node]:
                if (more := reach[user] | reach[node]) != reach[user]:
                    reach[user] = more
                    changed.add(user)
    return reach


class CallGraph:
    def __init__(self, definitions: Sequence[Definition], test_files: set[str], sources: set[str]) -> None:
        """In `sources`, traces show which methods a library calls."""
        self._definitions, self._test_files, self._sources = definitions, test_files, sources
        imported = {text for each in definitions if each.is_import for text in each.texts}
        self._private = {path for path in test_files if path.rpartition("/")[2].removesuffix(".py") not in imported}
        self._indexes = {each: index for index, each in enumerate(definitions)}
        self._by_path: defaultdict[str, list[Definition]] = defaultdict(list)
        for each in definitions:
            self._by_path[each.path].append(each)
        self._by_class, self._by_name = (_closure(self._edges(by_class=way)) for way in (True, False))
        self.by_digest = {each.digest: each for each in definitions}
        self._numbers = [int(each.digest, 16) for each in definitions]
        self._sum = cache(self._sum_of)
        self.escaping = self.reach(each for each in definitions if each.escapes)

    def _is_test(self, definition: Definition) -> bool:
        return definition.is_function and definition.path in self._test_files and definition.names[0].startswith("test")

    def _binders(self, each: Definition, *, by_class: bool) -> Iterator[_Node]:
        """The nodes that lead to it."""
        is_plain_import = each.is_import and each.words == set(each.names) and len(each.texts) == 1
        scope = each.path if each.path in self._private or is_plain_import else ""
        if not each.owner or not by_class or self._is_test(each):
            yield from ((scope, name) for name in each.names)
        if self._is_test(each):
            return
        yield _ANY_NAME
        if each.owner:
            yield _ANY_METHOD
            is_called_unnamed = (
                each.owner.bases or each.path not in self._sources or "".join(each.names).startswith("__")
            )
            if by_class or is_called_unnamed or not each.is_function:
                yield self._indexes[each.owner]

    def _edges(self, *, by_class: bool) -> dict[_Node, list[_Node]]:
        edges: dict[_Node, list[_Node]] = {index: [] for index in range(len(self._definitions))}
        for index, each in enumerate(self._definitions):
            for node in self._binders(each, by_class=by_class):
                edges.setdefault(node, []).append(index)
        for index, each in enumerate(self._definitions):
            wanted = [(scope, word) for word in each.words for scope in (each.path, "")]
            wanted += [_ANY_NAME] if each.any_name else [_ANY_METHOD] if each.any_method and not by_class else []
            edges[index] += [node for node in wanted if node in edges]
            edges[index] += [self._indexes[each.owner]] if each.owner else []
        return edges

    def at(self, path: str, line: int) -> Definition | None:
        """The last that begins at or before this line."""
        definitions = self._by_path.get(path, ())
        index = bisect_right(definitions, line, key=lambda each: each.line)
        return definitions[index - 1] if index else None

    def _reach(self, nodes: Iterable[_Node]) -> Reach:
        return joined(Reach(self._by_class.get(node, 0), self._by_name.get(node, 0)) for node in nodes)

    def reach(self, roots: Iterable[Definition | None]) -> Reach:
        return self._reach(self._indexes[root] for root in roots if root)

    def reach_of_test(self, path: str, names: Sequence[str] | None, further: Iterable[str]) -> Reach | None:
        """`names` are its classes' and its own, which a doctest lacks. None if no such function is written anywhere."""
        if names is not None and not any((scope, name) in self._by_name for scope in (path, "") for name in names[-1:]):
            return None
        words = {*(names or ()), *further, *_READ_BY_PYTEST}
        return self._reach((scope, word) for word in words for scope in (path, ""))

    def _sum_of(self, bits: int) -> int:
        return sum(compress(self._numbers, map(int, reversed(f"{bits:b}"))))

    def digest(self, reach: Reach) -> int:
        """It changes with any definition that can be used from there, or from what escapes."""
        by_class, by_name = joined([reach, self.escaping])
        return self._sum(by_class & by_name)
