"""Line numbers in a kept result's texts, stored so that they are still right after lines have moved."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from harness.project.clean_run.outline import first_line
from harness.results.digests import digest

_LINE, _ANCHOR = re.compile(r"\((\S+\.py):(\d+)\)"), re.compile(r"\(\0(\w+)\+(\d+)\)")


def _parts(owner: str, lines: Sequence[str], block: ast.Module | ast.ClassDef) -> Iterator[tuple[int, str]]:
    """Yield the first line and a digest of each function, class heading and other statement."""
    for node in block.body:
        first, last = first_line(node), node.lineno if isinstance(node, ast.ClassDef) else node.end_lineno
        yield first, digest([owner, lines[first - 1 : last]])[:16]
        if isinstance(node, ast.ClassDef):
            yield from _parts(f"{owner}.{node.name}", lines, node)


class Anchors:
    """A line is stored as its place in a function or a statement. That holds while the text of that is the same."""

    def __init__(self, texts: Mapping[str, str], trees: Mapping[str, ast.Module]) -> None:
        self._parts = {path: list(_parts(path, texts[path].split("\n"), tree)) for path, tree in trees.items()}
        self._places = {name: (path, line) for path, parts in self._parts.items() for line, name in parts}

    def _anchor(self, found: re.Match[str]) -> str:
        parts, line = self._parts.get(found[1], []), int(found[2])
        if not (index := bisect_right(parts, line, key=lambda part: part[0])):
            return found[0]
        first, name = parts[index - 1]
        return f"(\0{name}+{line - first})"

    def anchored(self, text: str) -> str:
        return _LINE.sub(self._anchor, text)

    def holds(self, text: str) -> bool:
        return all(name in self._places for name, _ in _ANCHOR.findall(text))

    def _line(self, found: re.Match[str]) -> str:
        path, first = self._places.get(found[1], ("", 0))
        return f"({path}:{first + int(found[2])})"

    def numbered(self, text: str) -> str:
        """Return it with today's line numbers, if it `holds`."""
        return _ANCHOR.sub(self._line, text)
