"""What each check is worth. Someone will delete tests on our word, so where in doubt, a check is needed."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from harness.results.cover import Cover, smallest_cover
from harness.results.record import Record
from harness.results.scope import Scope


class Advice(NamedTuple):
    """`idle` checks detect nothing, and no other needs them.

    The `smallest` set detects every detected mutant. Its `supporting` checks detect none, but the others need them.
    One that `has_given_up` names no idle check, since finding them took too long.
    """

    idle: tuple[str, ...] = ()
    smallest: Cover = Cover((), exact=False)
    supporting: tuple[str, ...] = ()
    has_given_up: bool = False


class Matrix:
    """It is not `full` if each mutant stopped at its first kill, and not `whole` if only some mutants were tried."""

    def __init__(
        self, scope: Scope, records: Sequence[Record], advice: Advice | None, *, full: bool, whole: bool
    ) -> None:
        self._tried_advice = advice
        self._scope, self._records, self._full, self._whole = scope, records, full, whole
        named = {check for each in records for group in (each.failures, *each.needed_groups) for check in group}
        # With any test that the original skips, but that a mutant makes run and fail.
        self.checks = (*scope.checks, *sorted(named.difference(scope.checks)))
        self._positions = {check: position for position, check in enumerate(self.checks)}

    def killed_by(self, record: Record) -> list[str]:
        return sorted(record.kills, key=self._positions.__getitem__)

    @cached_property
    def kills(self) -> dict[str, list[str]]:
        """For each check, the ids of the mutants that it kills."""
        kills: dict[str, list[str]] = {check: [] for check in self.checks}
        for record in self._records:
            for check in record.kills:
                kills[check].append(record.mutant_id)
        return kills

    def sole_killer(self, record: Record) -> str | None:
        kills = record.kills
        return next(iter(kills)) if len(kills) == 1 and self._full else None

    @cached_property
    def sole_kills(self) -> dict[str, list[str]]:
        """For each check, the mutants that no other check kills."""
        sole = {record.mutant_id for record in self._records if self.sole_killer(record)}
        return {check: [id for id in ids if id in sole] for check, ids in self.kills.items()}

    @property
    def by_worth(self) -> list[str]:
        """The checks, those with most sole kills first, and then those with most kills."""
        return sorted(self.checks, key=lambda check: (-len(self.sole_kills[check]), -len(self.kills[check])))

    @cached_property
    def examples_to_kill(self) -> dict[str, list[int]]:
        """For each Hypothesis test that kills something, how many examples each of its kills took."""
        found: dict[str, list[int]] = {check: [] for check in self.checks}
        for record in self._records:
            for check, kill in record.kills.items():
                if kill.examples:
                    found[check].append(kill.examples[0])
        return {check: counts for check, counts in found.items() if counts}

    def is_late(self, record: Record) -> bool:
        """Whether only one property kills it, and after so many examples that another seed may miss it.

        If one example in k shows it, n examples all miss it with a chance of about exp(-n/k): 5% for n = 3k.
        """
        match [kill.examples for kill in record.kills.values()]:
            case [(took, most)] if self._full:
                return took > max(1, most / 3)
        return False

    def _leading_up_to(self, checks: Collection[str]) -> tuple[str, ...]:
        """Return what these may need: all checks before a dependent one."""
        needing = [self._positions[check] for check in self._scope.dependent if check in checks]
        return self.checks[: max(needing, default=0)]

    @cached_property
    def advice(self) -> Advice:
        """Unless it was tried, it is worked out from the records alone, and errs on the side of keeping a check."""
        if self._tried_advice:
            return self._tried_advice
        if not (self._full and self._whole and self._records):
            return Advice()
        cover = smallest_cover(self.checks, [group for record in self._records for group in record.needed_groups])
        kept = {*cover.checks, *self._leading_up_to(cover.checks)}
        failing = {check for record in self._records for check in record.failures}
        untried = {check for record in self._records for check in record.untried}
        useful = {*failing, *untried, *kept, *self._leading_up_to(self._scope.dependent)}
        return Advice(
            idle=tuple(check for check in self.checks if check not in useful),
            smallest=Cover(
                tuple(check for check in self.checks if check in kept), cover.exact and kept == {*cover.checks}
            ),
            supporting=tuple(check for check in self.checks if check in kept - failing),
        )

    @property
    def minimal_set(self) -> Cover:
        return self.advice.smallest

    @property
    def idle(self) -> list[str]:
        return list(self.advice.idle)
