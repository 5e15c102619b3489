"""Survivors put into groups that meet the whole suite together."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.outline import site_of

_RUNS_TO_KEEP_APART = 10


@dataclass
class _Group:
    members: list[Candidate] = field(default_factory=list)
    lines: set[tuple[str, int]] = field(default_factory=set)
    tests: set[str] = field(default_factory=set)


def groups_of(survivors: Iterable[Candidate]) -> list[list[Candidate]]:
    """No group has two from one statement or, as far as ten groups allow, two that one test reaches.

    Those that the most tests reach are placed first, which leaves the fewest groups.
    """
    groups: list[_Group] = []
    for survivor in sorted(survivors, key=lambda each: -len(each.tests or ())):
        lines = {(survivor.mutant.source.path, line) for line in site_of(survivor.mutant).lines}
        tests = set(survivor.tests or ())
        possible = [group for group in groups if group.lines.isdisjoint(lines)]
        group = next((each for each in possible if each.tests.isdisjoint(tests)), None)
        if not group and possible and len(groups) >= _RUNS_TO_KEEP_APART:
            group = min(possible, key=lambda each: len(each.members))
        if not group:
            groups.append(group := _Group())
        group.members.append(survivor)
        group.lines |= lines
        group.tests |= tests
    return [group.members for group in groups]
