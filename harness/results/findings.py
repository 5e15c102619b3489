"""Survivors put together where one missing test would kill them all."""

import ast
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache

from harness.mutants.mutant import Origin, Source
from harness.mutants.syntax import Syntax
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
    yield from filter(None, [statement])
    if (
        parent
        and not isinstance(parent, ast.Module | ast.ClassDef)
        and (outcome.record.reached is False or is_whole_branch)
    ):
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
