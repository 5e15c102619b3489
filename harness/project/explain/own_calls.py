"""The tests' own calls, compared between the original and a mutant, and the assert that a test lacks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from harness.project.explain.comparison import NOISY, Tally, Unlike, check_of, outcomes, unlike
from harness.project.explain.offering import pristine_source
from harness.project.explain.versions import Version
from harness.project.plugin.calls.messages import SNAPSHOTS, Call, Snapshot
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Assertion, Difference

_Run = Mapping[str, Sequence[Call]]
_MOST_CONFIRMED, _MOST_TESTS = 2, 60
_LONGEST, _MOST_OFFERED = 140, 2


class _Compared(NamedTuple):
    test: str
    original: Call
    mutated: Call
    unlike: list[Unlike]


def _is_same_call(originals: Sequence[Call], mutated: Sequence[Call]) -> bool:
    """An argument that only one side has was left to its default on the other."""
    if len({call.function for call in (*originals, *mutated)}) > 1:
        return False
    differing = unlike([call.before for call in originals], [call.before for call in mutated])
    return all(each.mutated is None for each in differing)


def _compared(originals: Sequence[_Run], mutated: Sequence[_Run]) -> Iterator[_Compared]:
    for test in originals[0]:
        for calls in zip(*(run.get(test, ()) for run in (*originals, *mutated)), strict=False):
            own, others = calls[: len(originals)], calls[len(originals) :]
            if own[0].after and _is_same_call(own, others):
                # What went in otherwise may well come out otherwise.
                dropped = {key for key in own[0].before if key not in others[0].before}
                found = unlike([call.after for call in own], [call.after for call in others])
                found = [each for each in found if each.key not in dropped]
                yield _Compared(test, own[0], others[0], found)


def _snapshots(version: Version, test: str) -> Sequence[Snapshot]:
    return version.watch((test,), SNAPSHOTS).get(test, ())


def _checks(fact: Unlike, snapshot: Snapshot, *, has_parameters: bool) -> Iterator[str]:
    """Another case of a parametrized test would not have the same literal, but may have it under the same name."""
    if check := check_of(fact):
        names = [name for name, text in snapshot.facts.items() if name.isidentifier() and text == fact.original]
        yield from (f"assert {fact.key} == {name}" for name in names[:1] if has_parameters and name != fact.key)
        yield check


class OwnCalls:
    """The `control` is the original in a process with other addresses and string hashes."""

    def __init__(self, sandbox: Sandbox, original: Version, control: Version) -> None:
        self._sandbox, self._original, self._control = sandbox, original, control
        self._shared_snapshots = cache(_snapshots)
        self._known: dict[tuple[Version, str], Sequence[Call]] = {}

    def _shared(self, version: Version, tests: Sequence[str]) -> _Run:
        """Return the original's calls, which all survivors of a function share."""
        if missing := [test for test in tests if (version, test) not in self._known]:
            found = version.watch(missing)
            self._known.update({(version, test): found.get(test, ()) for test in missing})
        return {test: self._known[version, test] for test in tests}

    def _confirmed(self, test: str, mutant: Version) -> Difference | None:
        """It runs alone this time. A library in C may draw random numbers of its own, so the original runs often."""
        originals: list[_Run] = [each.watch((test,)) for each in (self._original, self._control)]
        originals += (self._shared(each, [test]) for each in (self._original, self._control))
        mutated = mutant.watch((test,))
        differing = [each for each in _compared(originals, [mutated]) if each.unlike]
        if not (first := min(differing, key=lambda each: each.unlike[0].is_private, default=None)):
            return None
        told = outcomes(first.original.after, first.mutated.after, first.unlike[0])
        return Difference(first.original.text, *told, first.unlike[0].is_private, test)

    def differences(self, mutant: Version, tests: Sequence[str], tally: Tally) -> list[Difference]:
        """Return those of up to a few tests, the public ones first."""
        if not (tests := tests[:_MOST_TESTS]):
            return []
        originals, mutated = [self._shared(self._original, tests)], [mutant.watch(tests)]
        if originals != mutated:
            originals.append(self._shared(self._control, tests))
        compared = list(_compared(originals, mutated))
        for each in compared:
            tally.note_own(each.original.after, each.mutated.after)
        differing = sorted((each for each in compared if each.unlike), key=lambda each: each.unlike[0].is_private)
        found = []
        for test in list(dict.fromkeys(each.test for each in differing))[:_MOST_CONFIRMED]:
            if difference := self._confirmed(test, mutant):
                found.append(difference)
            else:
                tally.obstacles[NOISY] += 1
        return sorted(found, key=lambda each: each.is_private)

    def _checks_for(self, test: str, mutant: Version) -> dict[str, Snapshot]:
        """Return each with the first place after which it would go."""
        originals = (self._shared_snapshots(each, test) for each in (self._original, self._control))
        found: dict[str, Snapshot] = {}
        for own, again, other in zip(*originals, _snapshots(mutant, test), strict=False):
            facts = unlike([own.facts, again.facts], [other.facts]) if own.line == again.line == other.line else []
            if fact := next((each for each in facts if 0 < len(check_of(each) or "") <= _LONGEST), None):
                for check in _checks(fact, own, has_parameters=test.endswith("]")):
                    found.setdefault(check, own)
        return found

    def missing_asserts(self, seen: Sequence[Difference], mutant: Version) -> Iterator[Assertion]:
        """Yield the likeliest for each test that has seen a difference. None of them has been tried."""
        for test in filter(None, (each.test for each in seen)):
            for text, place in islice(self._checks_for(test, mutant).items(), _MOST_OFFERED):
                statement = pristine_source(self._sandbox, place.file).text.split("\n")[place.first - 1]
                yield Assertion(test, place.file, place.line, re.split(r"\S", statement)[0] + text)
