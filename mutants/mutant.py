"""A mutant is a named edit to source text. It lives in memory; the file is never changed."""

import difflib
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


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

    def position(self, offset: int) -> Position:
        return Position(self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset))


@dataclass(frozen=True)
class Mutant:
    """`source`, with the text from offset `start` up to `end` replaced."""

    id: str
    origin: Origin
    description: str
    source: Source
    start: int
    end: int
    replacement: str

    @property
    def text(self) -> str:
        return self.source.text[: self.start] + self.replacement + self.source.text[self.end :]

    @property
    def span(self) -> tuple[Position, Position]:
        return self.source.position(self.start), self.source.position(self.end)

    @property
    def place(self) -> str:
        return f"{self.source.path}:{self.span[0].line}"

    def diff(self, context: int = 2) -> str:
        """The hunks of a unified diff, without the file header."""
        before, after = (text.removesuffix("\n").split("\n") for text in (self.source.text, self.text))
        return "\n".join(list(difflib.unified_diff(before, after, n=context, lineterm=""))[2:])


@dataclass(frozen=True)
class Edit:
    """A deliberate mutant as its author writes it."""

    id: str
    description: str
    old: str
    new: str

    def apply(self, source: Source) -> Mutant:
        start = source.text.find(self.old)
        if start < 0 or source.text.find(self.old, start + 1) >= 0:
            found = "is not in" if start < 0 else "occurs more than once in"
            raise EditError(
                f"mutant {self.id}: {self.old!r} {found} {source.path}; it must occur exactly once"
            )
        if self.old == self.new:
            raise EditError(f"mutant {self.id}: the new text is the same as the old")
        end = start + len(self.old)
        mutant = Mutant(self.id, Origin.REGISTRY, self.description, source, start, end, self.new)
        try:
            compile(mutant.text, source.path, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            # It would count as a crash, and so raise the kill rate.
            raise EditError(f"mutant {self.id} is not valid Python: {error}") from None
        return mutant
