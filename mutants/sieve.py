"""Why a change is left out, if it is."""

import ast
from collections.abc import Iterable

from harness.mutants.change import shared_start
from harness.mutants.choice import Choice
from harness.mutants.noise import Noise, noise_in
from harness.mutants.pragmas import Pragmas
from harness.mutants.syntax import Change, Span, Syntax

PRAGMA, SKIPPED = "pragma", "skipped"
_PUNCTUATION = frozenset(" \t\n,()@")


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
    def __init__(self, syntax: Syntax, choice: Choice, python_version: str) -> None:
        self._text = text = syntax.source.text
        pragmas = Pragmas(syntax)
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

    def forbidden(self, change: Change) -> str | None:
        """By the project itself, whatever the operators."""
        altered = _altered(self._text, change)
        if all(map(self._pragmas.touches, altered)):
            return PRAGMA
        return SKIPPED if any(map(self._skipped.covers, altered)) else None

    def noise(self, span: Span) -> Noise | None:
        return next((noise for noise, marked in self._noise.items() if marked.covers(span)), None)

    def noise_of(self, change: Change) -> Noise | None:
        return next(filter(None, map(self.noise, _altered(self._text, change))), None)

    def string_of(self, change: Change) -> ast.AST | None:
        """The literal that it starts in, with all the pieces that are joined to it."""
        return self._strings.get(change.start)
