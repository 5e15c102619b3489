"""Survivors put into groups that can meet the whole suite together, and what such a run must show."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.outline import site_of
from harness.project.plugin.messages import Lines, unpacked
from harness.results.record import Record


class Survivor(NamedTuple):
    """A mutant that has passed the tests that can notice it. `reached_by` were seen to run its `candidate.lines`."""

    candidate: Candidate
    reached_by: frozenset[str]
    may_share: bool
    record: Record


def _territory(survivor: Survivor) -> set[Hashable]:
    """Return the lines and the tests that no other mutant in its run may have."""
    mutant, lines = survivor.candidate.mutant, survivor.candidate.lines or ()
    return {*((mutant.source.path, line) for line in site_of(mutant).lines), *lines, *survivor.reached_by}


def groups_of(survivors: Iterable[Survivor]) -> list[list[Survivor]]:
    """Those that reach the most tests are placed first, which leaves the fewest groups."""
    alone: list[list[Survivor]] = []
    groups: list[tuple[list[Survivor], set[Hashable]]] = []
    for survivor in sorted(survivors, key=lambda each: -len(each.reached_by)):
        if not survivor.may_share or survivor.candidate.lines is None:
            alone.append([survivor])
            continue
        territory = _territory(survivor)
        group = next((each for each in groups if each[1].isdisjoint(territory)), None)
        if not group:
            groups.append(group := ([], set()))
        group[0].append(survivor)
        group[1].update(territory)
    return alone + [members for members, _ in groups]


def _lines_added(mutant: Mutant) -> int:
    return mutant.replacement.count("\n") - mutant.source.text.count("\n", mutant.start, mutant.end)


def _moved(path: str, line: int, mutants: Sequence[Mutant]) -> int:
    """Return where a line is once these mutants have added or removed lines above it."""
    above = (each for each in mutants if each.source.path == path and each.span[1].line < line)
    return line + sum(map(_lines_added, above))


def are_reached_as_before(group: Sequence[Survivor], traces: Iterable[tuple[str, Lines]]) -> bool:
    """Return whether, in their shared run, just those tests reached each of them that reach the original there."""
    mutants = [each.candidate.mutant for each in group]
    resizing = list(filter(_lines_added, mutants))
    owners = {}
    for index, survivor in enumerate(group):
        # A negative line stands for reading the defaults of the function that begins there.
        for path, line in survivor.candidate.lines or ():
            start, stop = (_moved(path, abs(line) + more, resizing) for more in (0, 1))
            owners.update({(path, each if line > 0 else -each): index for each in range(start, stop)})
    reached: list[set[str]] = [set() for _ in group]
    for step, lines in traces:
        for path, counts in lines.items():
            for line, _ in unpacked(counts):
                if (path, line) in owners:
                    reached[owners[path, line]].add(step)
    return reached == [each.reached_by for each in group]
