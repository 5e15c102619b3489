"""The one assert that an existing test lacks."""

from collections.abc import Iterator, Sequence

from harness.project.explain.comparison import Unlike, unlike
from harness.project.explain.pasting import assertion_of
from harness.project.explain.versions import Version
from harness.project.plugin.calls.messages import SNAPSHOTS, Snapshot

_LONGEST, _MOST_OFFERED = 140, 2


def _by_parameter(fact: Unlike, snapshot: Snapshot) -> Iterator[Unlike]:
    """Another case of a parametrized test would not have the same literal, but may have it under the same name."""
    names = [name for name, text in snapshot.facts.items() if name.isidentifier() and text == fact.original]
    yield from (fact._replace(original=name) for name in names[:1] if name != fact.key)


def _differences(
    original: Sequence[Snapshot], control: Sequence[Snapshot], mutated: Sequence[Snapshot]
) -> Iterator[tuple[Snapshot, Unlike]]:
    for own, again, other in zip(original, control, mutated, strict=False):
        found = unlike([own.facts, again.facts], [other.facts]) if own.line == again.line == other.line else []
        public = [each for each in found if not each.is_private]
        if public:
            yield own, min(public, key=lambda each: len(assertion_of(each)))


def missing_asserts(
    test: str, original: Version, control: Version, mutant: Version, seed: int
) -> list[tuple[Snapshot, str]]:
    """Return the likeliest, each with the place after which it would go. None of them has been tried."""
    runs = (each.watch((test,), seed, SNAPSHOTS).get(test, ()) for each in (original, control, mutant))
    found: dict[str, Snapshot] = {}
    for snapshot, fact in _differences(*runs):
        for each in (*(_by_parameter(fact, snapshot) if test.endswith("]") else ()), fact):
            found.setdefault(assertion_of(each), snapshot)
    return [(snapshot, text) for text, snapshot in found.items() if len(text) <= _LONGEST][:_MOST_OFFERED]
