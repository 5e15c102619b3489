"""Which of a source's mutants are kept, and why each other is left out."""

import ast
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from harness.mutants.change import shared_start
from harness.mutants.choice import Choice
from harness.mutants.compiler import Compiler
from harness.mutants.equivalents import equivalent_changes
from harness.mutants.mutant import Mutant
from harness.mutants.noise import Noise, noise_in
from harness.mutants.pragmas import Pragmas
from harness.mutants.syntax import Change, Span, Syntax

UNCHANGED = "unchanged"
PRAGMA, SKIPPED = "pragma", "skipped"
_RESPELLING_A_STRING = {"string.wrap", "string.lower", "string.upper", "string.formatted"}
_PUNCTUATION = frozenset(" \t\n,()@")


class LeftOut(NamedTuple):
    mutant: Mutant
    reason: str


class _Part(NamedTuple):
    """Whole lines that compile on their own, after `heading`."""

    start: int
    end: int
    heading: str


def _parts(body: Sequence[ast.stmt], syntax: Syntax, heading: str) -> Iterator[_Part]:
    source = syntax.source
    for statement in body:
        if isinstance(statement, ast.ClassDef) and not heading:
            yield from _parts(statement.body, syntax, "class _:\n")
        else:
            first, last = (source.position(offset).line for offset in syntax.span(statement))
            yield _Part(source.line_offsets[first - 1], source.line_offsets[last], heading)


class _Bytecode:
    """What changes compile to. One that does not compile is no mutant, and two that compile alike are one.

    Only the function or statement around a change is compiled, or a long file would cost its length each time.
    """

    def __init__(self, syntax: Syntax, compiler: Compiler) -> None:
        self._text, self._compiler = syntax.source.text, compiler
        self._parts = list(_parts(syntax.tree.body, syntax, ""))
        self._original = cache(lambda part: self._of(part, Change(part.start, part.start, "")))

    def _of(self, part: _Part, change: Change) -> str:
        before, after = self._text[part.start : change.start], self._text[change.end : part.end]
        return self._compiler(part.heading + before + change.replacement + after).digest

    def _part_around(self, change: Change) -> _Part:
        index = bisect_right(self._parts, change.start, key=lambda part: part.start)
        for part in self._parts[index - 1 : index]:
            if change.end <= part.end and self._original(part):
                return part
        return _Part(0, len(self._text), "")

    def key(self, change: Change) -> object:
        """Equal for changes that compile alike. `UNCHANGED` is as the original, and None does not compile."""
        part = self._part_around(change)
        digest = self._of(part, change)
        if not digest:
            return None
        return UNCHANGED if digest == self._original(part) else (part, digest)


class _Marked:
    """The characters that some spans cover."""

    def __init__(self, text: str, spans: Iterable[Span]) -> None:
        self._text, self._marks = text, bytearray(len(text) + 1)
        for start, end in spans:
            self._marks[start:end] = b"\1" * (end - start)

    def touches(self, span: Span) -> bool:
        return 1 in self._marks[span.start : span.end]

    def covers(self, span: Span) -> bool:
        """But for the commas and brackets that go with an argument."""
        outside = (self._text[offset] for offset in range(*span) if not self._marks[offset])
        return self.touches(span) and _PUNCTUATION.issuperset(outside)


def _altered(text: str, change: Change) -> list[Span]:
    """What it takes away or, if it only adds, the character after that. Repeated text may leave two readings."""
    old, new, spans = text[change.start : change.end], change.replacement, []
    head, tail = shared_start(old, new), shared_start(old[::-1], new[::-1])
    room = min(len(old), len(new))
    for kept_head, kept_tail in ((head, min(tail, room - head)), (min(head, room - tail), tail)):
        start, end = change.start + kept_head, change.end - kept_tail
        is_appended = start == end == change.end and old
        spans.append(Span(start - 1, end) if is_appended else Span(start, max(end, start + 1)))
    return spans


class Sieve:
    """The order in which mutants are added matters: of several that are alike, the first is kept."""

    def __init__(self, syntax: Syntax, choice: Choice, compiler: Compiler, python_version: str) -> None:
        self.kept: dict[str, Mutant] = {}
        self.left_out: list[LeftOut] = []
        self._text = text = syntax.source.text
        self._choice, pragmas = choice, Pragmas(syntax)
        self._pragmas = _Marked(text, pragmas.no_mutate())
        self._skipped = _Marked(text, pragmas.skipped(choice.skip_calls, choice.skip_lines))
        found = [*noise_in(syntax, python_version), *((Noise.NO_COVER, span) for span in pragmas.no_cover())]
        self._noise = {
            noise: _Marked(text, (span for reason, span in found if reason is noise))
            for noise in Noise
            if not choice.brings_back(noise)
        }
        self._strings: dict[int, ast.AST] = {
            offset: node
            for node in syntax.parents
            if isinstance(node, ast.JoinedStr)
            or (isinstance(node, ast.Constant) and isinstance(node.value, str | bytes))
            for offset in range(*syntax.span(node))
        }
        self._respelled: set[ast.AST | None] = set()
        self._bytecode = _Bytecode(syntax, compiler)
        equivalents = () if choice.brings_back(Noise.EQUIVALENT) else equivalent_changes(syntax)
        self._equivalents = set(map(self._bytecode.key, equivalents)) - {UNCHANGED}
        self._first_of_code: dict[object, Mutant] = {}

    def noise(self, span: Span) -> Noise | None:
        return next((noise for noise, marked in self._noise.items() if marked.covers(span)), None)

    def _reason_in_text(self, change: Change, operator: str, *, is_unfiltered: bool) -> str | None:
        """What the project forbids is left out even if the mutant `is_unfiltered`."""
        altered = _altered(self._text, change)
        if all(map(self._pragmas.touches, altered)):
            return PRAGMA
        if any(map(self._skipped.covers, altered)):
            return SKIPPED
        if is_unfiltered:
            return None
        noise = next(filter(None, map(self.noise, altered)), None)
        if noise or operator not in _RESPELLING_A_STRING or self._choice.brings_back(Noise.SAME_STRING):
            return noise
        string = self._strings.get(change.start)
        is_second = string in self._respelled and operator not in self._choice.words
        self._respelled.add(string)
        return Noise.SAME_STRING if is_second else None

    def add(self, mutant: Mutant, *, is_mutmuts: bool) -> None:
        choice, change = self._choice, Change(mutant.start, mutant.end, mutant.replacement)
        is_unfiltered = is_mutmuts and "mutmut" in choice.words
        is_chosen = is_unfiltered or choice.has_operator(mutant.description)
        reason = self._reason_in_text(change, mutant.description, is_unfiltered=is_unfiltered)
        if not reason and (is_chosen or not choice.is_only_mutmut):
            code = self._bytecode.key(change)
            if not code:
                return
            # It goes by the id of the first that compiles alike, whether or not that one's operator is chosen.
            first = self._first_of_code.setdefault(code, mutant)
            if not is_unfiltered and code in self._equivalents:
                reason = Noise.EQUIVALENT
            elif not is_unfiltered and not choice.brings_back(Noise.SAME_CODE):
                if code == UNCHANGED or first.id in self.kept:
                    reason = Noise.SAME_CODE
                else:
                    mutant = first
        if is_chosen and reason:
            self.left_out.append(LeftOut(mutant, reason))
        elif is_chosen:
            self.kept[mutant.id] = mutant
