"""Survivors by function, the most urgent first, and put together where one missing test would kill them all."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum, auto
from functools import cache, partial
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin, Source
from harness.mutants.syntax import Span, Syntax, named_functions, statements_of
from harness.results.acceptance import Outcome

Finding = list[Outcome]


@cache
def _statements_by_line(source: Source) -> dict[int, tuple[ast.AST, ast.AST]]:
    """Return the innermost statement or `except` on each line, and what that is in."""
    syntax = Syntax.of(source)
    return {
        line: (node, parent)
        for node, parent in syntax.parents.items()
        if isinstance(node, ast.stmt | ast.ExceptHandler)
        for line in range(source.position(syntax.span(node).start).line, (node.end_lineno or 0) + 1)
    }


def _places(outcome: Outcome) -> Iterator[ast.AST]:
    """Yield the statements that the test which it lacks would be about."""
    mutant = outcome.mutant
    # Each deliberate mutant stands for a fault of its own.
    if mutant.origin is Origin.REGISTRY:
        return
    statement, parent = _statements_by_line(mutant.source).get(mutant.line, (None, None))
    is_whole_branch = isinstance(parent, ast.If) and parent.body == [statement] and mutant.replacement == "pass"
    is_in_block = not isinstance(parent, ast.Module | ast.ClassDef)
    if statement:
        yield statement
    if parent and is_in_block and (outcome.record.reached is False or is_whole_branch):
        yield parent


def findings_of(survivors: Sequence[Outcome], *, is_emptied: bool) -> list[Finding]:
    """Return them in the survivors' order. Those lie in one function, which `is_emptied` if its body can go unnoticed.

    An offered test is known to kill its survivors. For the others it is a guess from where they are.
    """
    offers = Counter(offer for each in survivors for offer in each.record.offers)
    leaders: dict[Hashable, Hashable] = {}

    def leader(key: Hashable) -> Hashable:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    for outcome in survivors:
        keys: list[Hashable] = [max(outcome.record.offers, key=offers.__getitem__)] if outcome.record.offers else []
        # One that seems to change nothing must not hide behind one that does, or be accepted along with it.
        kind = outcome.verdict, outcome.record.differs is False
        for key in keys or [(kind, place) for place in ([None] if is_emptied else _places(outcome))]:
            leaders[leader(outcome.mutant.id)] = leader(key)
    found: defaultdict[Hashable, Finding] = defaultdict(list)
    for outcome in survivors:
        found[leader(outcome.mutant.id)].append(outcome)
    return list(found.values())


_EMPTY_BODY = re.compile(r"pass|return( None| 0| 0\.0| b?\"\"| \[\]| \{\}| set\(\)|; yield)")


class Concern(IntEnum):
    DELIBERATE = auto()
    """Someone wrote it as a fault that must not go unnoticed."""
    UNREACHED = auto()
    EMPTIED = auto()
    """Its function's whole body can be taken away unnoticed."""
    DIFFERS = auto()
    OTHER = auto()


class Group(NamedTuple):
    """`function` is empty for code outside any."""

    concern: Concern
    path: str
    function: str
    findings: list[Finding]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for finding in self.findings for outcome in finding]


class _Function(NamedTuple):
    name: str = ""
    body: Span = Span(0, 0)


@cache
def _functions_by_line(source: Source) -> dict[int, _Function]:
    syntax, found = Syntax.of(source), {}
    for name, node in named_functions(syntax):
        function = _Function(name, syntax.span((statements_of(node) or node.body)[0], node.body[-1]))
        lines = (source.position(offset).line for offset in syntax.span(node))
        found.update(dict.fromkeys(range(next(lines), next(lines) + 1), function))
    return found


def _function(mutant: Mutant) -> _Function:
    return _functions_by_line(mutant.source).get(mutant.span[0].line, _Function())


def function_of(mutant: Mutant) -> str:
    return _function(mutant).name


def empties_function(mutant: Mutant) -> bool:
    (start, end), text = _function(mutant).body, mutant.source.text
    if not start <= mutant.start <= mutant.end <= end:
        return False
    return bool(_EMPTY_BODY.fullmatch(text[start : mutant.start] + mutant.replacement + text[mutant.end : end]))


def _concern(outcome: Outcome, *, is_emptied: bool) -> Concern:
    if outcome.mutant.origin is Origin.REGISTRY:
        return Concern.DELIBERATE
    if outcome.record.reached is False:
        return Concern.UNREACHED
    if is_emptied:
        return Concern.EMPTIED
    return Concern.DIFFERS if outcome.record.differs else Concern.OTHER


def _groups_in(path: str, function: str, survivors: Sequence[Outcome]) -> list[Group]:
    is_emptied = any(empties_function(each.mutant) for each in survivors)
    concern = partial(_concern, is_emptied=is_emptied)
    by_concern: defaultdict[Concern, list[Finding]] = defaultdict(list)
    for finding in findings_of(survivors, is_emptied=is_emptied):
        # The first is shown in full, so it must be one that the heading is true of.
        finding.sort(key=concern)
        by_concern[concern(finding[0])].append(finding)
    return [Group(each, path, function, findings) for each, findings in by_concern.items()]


def _rank(outcome: Outcome) -> tuple[bool, bool]:
    """A witness's first panels hold the heights, which matter more than the counts."""
    rows = outcome.record.witness.panels if outcome.record.witness else ()
    marks = [any(panel.marked for panel in row) for row in rows]
    return not any(marks[:1]), not any(marks)


def triaged(survivors: Iterable[Outcome]) -> list[Group]:
    """Within one concern, those whose lattices are wrong come first, and then the largest."""
    by_function: defaultdict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for each in sorted(survivors, key=lambda each: (not empties_function(each.mutant), *_rank(each), each.mutant.line)):
        by_function[each.mutant.source.path, function_of(each.mutant)].append(each)
    found = [group for place, own in by_function.items() for group in _groups_in(*place, own)]
    return sorted(
        found, key=lambda group: (group.concern, min(map(_rank, group.outcomes)), -len(group.outcomes), group.path)
    )
