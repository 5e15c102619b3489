"""The one assert that an existing test lacks."""

from collections.abc import Iterator, Sequence

from harness.project.explain.checks import check_of
from harness.project.explain.comparison import Unlike, unlike
from harness.project.plugin.calls.messages import Snapshot

_LONGEST, _MOST_OFFERED = 140, 2


def _checks(fact: Unlike, snapshot: Snapshot, *, has_parameters: bool) -> Iterator[str]:
    """Another case of a parametrized test would not have the same literal, but may have it under the same name."""
    if check := check_of(fact):
        names = [name for name, text in snapshot.facts.items() if name.isidentifier() and text == fact.original]
        yield from (f"assert {fact.key} == {name}" for name in names[:1] if has_parameters and name != fact.key)
        yield check


def missing_asserts(test: str, *runs: Sequence[Snapshot]) -> list[tuple[Snapshot, str]]:
    """Return the likeliest, each with the place after which it would go. None of them has been tried.

    The `runs` are the original's, the control's and the mutant's.
    """
    found: dict[str, Snapshot] = {}
    for own, again, other in zip(*runs, strict=False):
        facts = unlike([own.facts, again.facts], [other.facts]) if own.line == again.line == other.line else []
        if fact := next((each for each in facts if 0 < len(check_of(each) or "") <= _LONGEST), None):
            for check in _checks(fact, own, has_parameters=test.endswith("]")):
                found.setdefault(check, own)
    return [(snapshot, text) for text, snapshot in found.items()][:_MOST_OFFERED]
