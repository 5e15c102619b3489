"""The schedule: which tests a mutant meets first, and which survivors meet the whole suite together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.outline import site_of
from harness.project.plugin.node_ids import function_of
from harness.project.shortcuts import Shortcut
from harness.results.record import Record

_MOST_KILLERS, _MOST_FUNCTIONS = 12, 3
_MOST_GUESSES = 200
_RUNS_TO_KEEP_APART = 10


@cache
def _cases(suite: tuple[str, ...]) -> dict[str, list[str]]:
    """Return each test function's cases."""
    cases = defaultdict(list)
    for test in suite:
        cases[function_of(test)].append(test)
    return cases


class Guesses:
    """A test that has killed one mutant is likely to kill its neighbours, and so are its function's other cases."""

    def __init__(self, suite: Sequence[str]) -> None:
        self._killers: list[str] = []
        self._suite = tuple(suite)

    def learn_from(self, record: Record) -> None:
        if record.kills and len(record.shown_by or ()) == 1 and Shortcut.NEIGHBOURS_KILLERS.is_on:
            self._killers = list(dict.fromkeys([*record.kills, *self._killers]))

    def of(self, candidate: Candidate, last_killer: str | None) -> list[str]:
        """`last_killer` is its own, from an earlier audit."""
        known = filter(None, dict.fromkeys([last_killer, *self._killers]))
        killers = [test for test in known if candidate.tests is None or test in candidate.tests][:_MOST_KILLERS]
        if candidate.tests is not None:
            return killers
        # Collecting one case of a function costs as much as collecting them all.
        functions = list(dict.fromkeys(map(function_of, killers)))[:_MOST_FUNCTIONS]
        cases = [test for function in functions for test in _cases(self._suite)[function]]
        return list(dict.fromkeys([*killers, *cases]))[:_MOST_GUESSES]


@dataclass
class _Group:
    members: list[Candidate] = field(default_factory=list)
    lines: set[tuple[str, int]] = field(default_factory=set)
    tests: set[str] = field(default_factory=set)


def groups_of(survivors: Iterable[Candidate]) -> list[list[Candidate]]:
    """No group has two from one statement. The first ten that some test reaches do not meet at all.

    Even survivors that no one test reaches can hide each other, through what their tests leave behind. So they share
    a run only once there are ten, and then one that their tests have no part in, if there is one.
    """
    groups: list[_Group] = []
    for survivor in sorted(survivors, key=lambda each: -len(each.tests or ())):
        lines = {(survivor.mutant.source.path, line) for line in site_of(survivor.mutant).lines}
        tests = set(survivor.tests or ())
        may_share = len(groups) >= _RUNS_TO_KEEP_APART or not tests
        possible = [group for group in groups if may_share and group.lines.isdisjoint(lines)]
        group = min(possible, key=lambda each: (not each.tests.isdisjoint(tests), len(each.members)), default=None)
        if not group:
            groups.append(group := _Group())
        group.members.append(survivor)
        group.lines |= lines
        group.tests |= tests
    return [group.members for group in groups]
