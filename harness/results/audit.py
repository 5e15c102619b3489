"""A finished audit, as every report reads it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from harness.mutants.mutant import Origin
from harness.results.acceptance import Outcome
from harness.results.baseline import Comparison
from harness.results.gate import Gate
from harness.results.matrix import Advice, Matrix
from harness.results.record import UNDETECTED, Verdict
from harness.results.scope import Scope, Shard
from harness.results.triage import Finding, Group, triaged


class Age(StrEnum):
    """Of a survivor, where there is a baseline."""

    NEW = "new"
    SAVED = "saved"
    """This audit has found it, and added it to the baseline."""
    OLD = "old"


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`stale` says why an accepted entry no longer applies, and `unmutated` names functions that got no mutants.

    `left_out` counts, by reason, the mutants that were not made. `is_selection` says that only some were chosen.
    `comparison` is with a baseline. `stopped` says why the audit ended early, with so many mutants `untested`.
    `subject_options` are what `explain` needs beside the settings file. `advice` has been tried by running the checks.
    """

    scope: Scope
    outcomes: tuple[Outcome, ...]
    min_kill_rate: float
    command: str
    stale: Mapping[str, str]
    unmutated: tuple[str, ...]
    left_out: Mapping[str, int]
    first_kill: bool
    is_selection: bool
    shard: Shard | None
    comparison: Comparison | None = None
    subject_options: tuple[str, ...] = ()
    stopped: str | None = None
    untested: int = 0
    advice: Advice | None = None

    @property
    def is_partial(self) -> bool:
        return self.is_selection or self.shard is not None or self.untested > 0

    @cached_property
    def not_tried_in_full(self) -> int:
        return sum(not outcome.record.tried_in_full for outcome in self.outcomes)

    @property
    def is_whole(self) -> bool:
        """Whether it can say that a check is not needed."""
        return not (self.is_partial or self.not_tried_in_full)

    @cached_property
    def matrix(self) -> Matrix:
        records = [outcome.record for outcome in self.outcomes]
        return Matrix(self.scope, records, self.advice, full=not self.first_kill, whole=self.is_whole)

    @cached_property
    def gate(self) -> Gate:
        counts = Counter(outcome.verdict for outcome in self.outcomes)
        return Gate(
            counts,
            self.min_kill_rate,
            others_hold_mutants=bool(self.shard and self.shard.total),
            old=len(self.comparison.old) if self.comparison else None,
            is_narrowed=self.scope.is_narrowed,
            untested=self.untested if self.stopped else None,
            sampled_from=self.scope.sampled_from,
        )

    def is_new(self, outcome: Outcome) -> bool | None:
        """None without a baseline, and for a mutant that is detected or accepted."""
        if not self.comparison or outcome.verdict not in UNDETECTED:
            return None
        return outcome.mutant.id not in self.comparison.old

    def age_of(self, outcome: Outcome) -> Age | None:
        if self.comparison and outcome.mutant.id in self.comparison.just_saved:
            return Age.SAVED
        return {None: None, True: Age.NEW, False: Age.OLD}[self.is_new(outcome)]

    @cached_property
    def survivors(self) -> list[Outcome]:
        """New ones first, and then those that a test ran and missed: a coverage report shows the others."""
        found = self.with_verdict(*UNDETECTED)
        return sorted(found, key=lambda each: (self.is_new(each) is False, each.record.reached is False))

    @cached_property
    def groups(self) -> list[Group]:
        """The survivors' findings by function, the worst first. Old ones follow the new, and share none with them."""
        ages = ([each for each in self.survivors if self.age_of(each) is age] for age in (None, *Age))
        return [group for survivors in ages for group in triaged(survivors)]

    @cached_property
    def findings(self) -> list[Finding]:
        return [finding for group in self.groups for finding in group.findings]

    @cached_property
    def finding_of(self) -> dict[str, Finding]:
        return {outcome.mutant.id: finding for finding in self.findings for outcome in finding}

    @cached_property
    def deliberate(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.mutant.origin is Origin.REGISTRY]

    def with_verdict(self, *verdicts: Verdict) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.verdict in verdicts]
