"""Survivors put into groups that can meet the whole suite together."""

from collections.abc import Container, Hashable, Iterable

from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.outline import site_of
from harness.project.swaps import changed_default


def _claims(mutant: Mutant, coverage: TestCoverage, *, is_tried: bool) -> set[Hashable]:
    """Mutants that claim the same thing could undo or hide each other."""
    path, site, (start, end) = mutant.source.path, site_of(mutant), mutant.span
    claims: set[Hashable] = {(path, line) for line in range(start.line, end.line + 1)}
    if is_tried:
        return claims
    claims.update((path, line) for line in site.lines)
    if site.functions and coverage.reaches(mutant) is not False:
        claims.add(site.functions[0])
    if changed := changed_default(mutant):
        claims.add(changed.function)
    return claims | coverage.served_by_cache(mutant)


def groups_of(
    mutants: Iterable[Mutant], coverage: TestCoverage, affordable: int, tried: Container[str] = ()
) -> list[list[Mutant]]:
    """A group can hide more than we know of, so they are as many as are `affordable`, and part neighbours.

    `tried` ones, by id, have passed the whole suite before, and need only keep off each other's lines.
    """
    groups: list[tuple[list[Mutant], set[Hashable]]] = []
    for mutant in mutants:
        claims = _claims(mutant, coverage, is_tried=mutant.id in tried)
        is_shared = len(groups) >= affordable or coverage.reaches(mutant) is False
        free = (index for index, (_, claimed) in enumerate(groups) if is_shared and claimed.isdisjoint(claims))
        index = next(free, None)
        members, claimed = ([], set()) if index is None else groups.pop(index)
        members.append(mutant)
        claimed.update(claims)
        groups.append((members, claimed))
    return [members for members, _ in groups]
