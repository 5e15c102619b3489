"""A smallest set of checks that still kills every killed mutant: a set cover."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

# Set cover is NP-hard. Twelve invariants are always solved within this; a large test suite may not be.
_SEARCH_EFFORT = 2_000_000


class Cover(NamedTuple):
    """`exact` is false when the search gave up before it could rule out a smaller set."""

    checks: tuple[str, ...]
    exact: bool


def smallest_cover(checks: Sequence[str], killers: Iterable[Collection[str]]) -> Cover:
    """`killers` holds, for each mutant, the checks that kill it. Ties go to the earlier check."""
    index = {check: position for position, check in enumerate(checks)}
    forced, open_needs = _reduced({frozenset(index[check] for check in group) for group in killers})
    best, exact = _search(open_needs, _greedy(open_needs))
    return Cover(tuple(checks[position] for position in sorted(forced | best)), exact)


def _undominated(needs: Collection[frozenset[int]]) -> set[int]:
    """The checks for which no other meets the same needs and more, or the same and comes earlier."""
    met: defaultdict[int, set[frozenset[int]]] = defaultdict(set)
    for need in needs:
        for check in need:
            met[check].add(need)
    kept: set[int] = set()
    for check in sorted(met, key=lambda check: (-len(met[check]), check)):
        # Whatever meets all of its needs meets the smallest of them.
        rivals = kept & min(met[check], key=len)
        if not any(met[check] <= met[rival] for rival in rivals):
            kept.add(check)
    return kept


def _reduced(needs: set[frozenset[int]]) -> tuple[set[int], list[frozenset[int]]]:
    """The checks that some smallest cover holds for certain, and the needs that are left, smallest first."""
    forced: set[int] = set()
    while True:
        useful = _undominated(needs)
        narrowed = {need & useful for need in needs}
        forced.update(check for need in narrowed if len(need) == 1 for check in need)
        if (left := {need for need in narrowed if forced.isdisjoint(need)}) == needs:
            return forced, sorted(left, key=lambda need: (len(need), sorted(need)))
        needs = left


def _greedy(needs: list[frozenset[int]]) -> frozenset[int]:
    chosen, left = set(), needs
    while left:
        uses = Counter(check for need in left for check in need)
        check = max(sorted(uses), key=uses.__getitem__)
        chosen.add(check)
        left = [need for need in left if check not in need]
    for check in sorted(chosen, reverse=True):
        if all(len(need & chosen) > 1 for need in needs if check in need):
            chosen.remove(check)
    return frozenset(chosen)


def _at_least(needs: list[frozenset[int]]) -> int:
    """Needs that share no check take one check each."""
    used: set[int] = set()
    count = 0
    for need in needs:
        if used.isdisjoint(need):
            used |= need
            count += 1
    return count


def _search(needs: list[frozenset[int]], best: frozenset[int]) -> tuple[frozenset[int], bool]:
    effort = 0
    branches: list[tuple[frozenset[int], list[frozenset[int]]]] = [(frozenset(), needs)]
    while branches:
        chosen, before = branches.pop()
        effort += len(before) + 1
        if effort > _SEARCH_EFFORT:
            return best, False
        left = [need for need in before if chosen.isdisjoint(need)]
        if len(chosen) + _at_least(left) >= len(best):
            continue
        if left:
            branches += [(chosen | {check}, left) for check in sorted(left[0], reverse=True)]
        else:
            best = chosen
    return best, True
