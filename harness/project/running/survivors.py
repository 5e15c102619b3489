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
