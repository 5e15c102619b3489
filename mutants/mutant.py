"""A mutant is a named edit to source text. It lives in memory; the file is never changed."""

import difflib
import re
import sys
from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from textwrap import dedent
from typing import NamedTuple

from harness.mutants.change import Change, shared_start
from harness.mutants.compiler import compiler_of


class EditError(ValueError):
    """An edit that cannot be made into a mutant."""


class Origin(StrEnum):
    REGISTRY = "registry"
    GENERATED = "generated"


class Position(NamedTuple):
    """Both counted from 1."""

    line: int
    column: int


@dataclass(frozen=True)
class Source:
    """A file's text, with newlines as Python reads them, under the path that reports show."""

    path: str
    text: str

    @cached_property
    def line_offsets(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self.line_offsets, offset)
        return Position(line, offset - self.line_offsets[line - 1] + 1)


@dataclass(frozen=True)
class Mutant:
    """`source`, with the text from offset `start` up to `end` replaced.

    A deliberate one may name the checks that are `intended` to kill it.
    """

    id: str
    origin: Origin
    description: str
    source: Source
    start: int
    end: int
    replacement: str
    intended: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.source.text[: self.start] + self.replacement + self.source.text[self.end :]

    @property
    def span(self) -> tuple[Position, Position]:
        return self.source.position(self.start), self.source.position(self.end)

    @property
    def line(self) -> int:
        """The first line that changes, which in a long statement is not where the span starts."""
        kept = shared_start(self.source.text[self.start : self.end], self.replacement)
        return self.source.position(self.start + kept).line

    @property
    def place(self) -> str:
        return f"{self.source.path}:{self.line}"

    def diff(self, context: int = 2) -> str:
        """The hunks of a unified diff, without the file header."""
        offsets, (start, end) = self.source.line_offsets, self.span
        # Only the lines around the edit are compared, or a long file would cost its length for each mutant.
        skipped = max(start.line - 1 - context, 0)
        head, tail = offsets[skipped], offsets[min(end.line + context, len(offsets) - 1)]
        text = self.source.text
        before, after = text[head:tail], text[head : self.start] + self.replacement + text[self.end : tail]
        old, new = (part.removesuffix("\n").split("\n") for part in (before, after))
        return "\n".join(
            re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line) if line[0] == "@" else line
            for line in list(difflib.unified_diff(old, new, n=context, lineterm=""))[2:]
        )

    def passages(self) -> list[str]:
        """Return the lines above the edit, those that change as they were and as they become, and those below."""
        lines = [line for line in self.diff().split("\n") if line[0] != "@"]
        changed = [index for index, line in enumerate(lines) if line[0] != " "] or [0]
        above, middle, below = lines[: changed[0]], lines[changed[0] : changed[-1] + 1], lines[changed[-1] + 1 :]
        old, new = ([line for line in middle if line[0] != other] for other in "+-")
        return ["\n".join(line[1:] for line in part) for part in (above, old, new, below)]

    def brief_change(self, room: int) -> Change:
        """Return the edit, cut around what differs."""
        _, old, new, _ = self.passages()
        return Change.between(dedent(old), dedent(new)).shortened(room)

    def on_one_line(self, room: int) -> str:
        """Return the edit as "old -> new". It is longer than `room` only where the change itself is."""
        lines = self.diff(context=0).split("\n")
        versions = (" ".join(" ".join(line[1:] for line in lines if line[0] == sign).split()) for sign in "-+")
        before, old, new, after = Change.between(*versions).shortened(room - len(" -> "))
        return " -> ".join(before + text + after or "(nothing)" for text in (old, new))


@dataclass(frozen=True)
class Edit:
    """A deliberate mutant as its author writes it."""

    id: str
    description: str
    old: str
    new: str

    def apply(self, source: Source, python: str = sys.executable) -> Mutant:
        start = source.text.find(self.old)
        if start < 0 or source.text.find(self.old, start + 1) >= 0:
            found = "is not in" if start < 0 else "occurs more than once in"
            raise EditError(f"mutant {self.id}: {self.old!r} {found} {source.path}; it must occur exactly once")
        if self.old == self.new:
            raise EditError(f"mutant {self.id}: the new text is the same as the old")
        end = start + len(self.old)
        mutant = Mutant(self.id, Origin.REGISTRY, self.description, source, start, end, self.new)
        with compiler_of(python) as compiled:
            # It would count as a crash, and so raise the kill rate.
            if error := compiled(mutant.text).error:
                raise EditError(f"mutant {self.id} is not valid Python: {error}")
        return mutant
