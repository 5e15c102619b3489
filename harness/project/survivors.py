"""Survivors put into groups that can meet the whole suite together."""

from collections.abc import Hashable, Iterable

from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.outline import site_of


def _claims(mutant: Mutant, coverage: TestCoverage) -> set[Hashable]:
    """Mutants that claim the same thing could undo or hide each other."""
    path, site, (start, end) = mutant.source.path, site_of(mutant), mutant.span
    claims: set[Hashable] = {(path, line) for line in (*site.lines, *range(start.line, end.line + 1))}
    if site.functions and coverage.reaches(mutant) is not False:
        claims.add(site.functions[0])
    return claims | coverage.lasting_effects(mutant)


def groups_of(mutants: Iterable[Mutant], coverage: TestCoverage) -> list[list[Mutant]]:
    groups: list[tuple[list[Mutant], set[Hashable]]] = []
    for mutant in mutants:
        claims = _claims(mutant, coverage)
        if not (group := next((group for group in groups if group[1].isdisjoint(claims)), None)):
            groups.append(group := ([], set()))
        group[0].append(mutant)
        group[1].update(claims)
    return [members for members, _ in groups]
