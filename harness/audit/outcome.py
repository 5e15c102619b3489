"""What an audit found, as data. Reports render it and decide nothing."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.audit.cover import Cover, smallest_cover
from harness.audit.gate import Gate
from harness.audit.verdict import Verdict
from harness.mutants.mutant import Mutant, Origin


@dataclass(frozen=True)
class Scope:
    """What was audited and how, in the subject's own words. `checks_digest` changes when the checks' code does.

    `passed_over` files lie among the source but are not mutated. `dependent` checks pass only after those before them.
    """

    subject: str
    checks: tuple[str, ...]
    check_noun: str
    step_noun: str
    notes: tuple[str, ...]
    checks_digest: str = ""
    passed_over: tuple[str, ...] = ()
    dependent: tuple[str, ...] = ()

    @property
    def steps_are_checks(self) -> bool:
        """True of tests. A case, by contrast, meets every invariant."""
        return self.step_noun == self.check_noun


@dataclass(frozen=True)
class Shard:
    """Part `index`, from 1, of an audit of `total` mutants. Shards of one audit have equal `marks`."""

    index: int
    count: int
    total: int
    marks: Mapping[str, str]

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def share(self, mutants: Sequence[Mutant]) -> Sequence[Mutant]:
        # Dealt in turn, since neighbours in a file cost about the same.
        return mutants[self.index - 1 :: self.count]


@dataclass(frozen=True)
class Panel:
    """A titled table of values, some of them marked as differing."""

    title: str
    rows: tuple[tuple[str, ...], ...]
    marked: frozenset[tuple[int, int]] = frozenset()


@dataclass(frozen=True)
class Witness:
    """The smallest example found. Each group of panels belongs side by side; `messages` keep their lines."""

    example: str
    panels: tuple[tuple[Panel, ...], ...] = ()
    notes: tuple[str, ...] = ()
    evidence: tuple[tuple[str, str], ...] = ()
    messages: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Kill:
    """How many steps one check failed on, and its evidence from the first of them."""

    count: int
    evidence: str


@dataclass(frozen=True)
class MutantOutcome:
    """`shown_on` counts the steps behind the verdict or, for a survivor, those on which it differs.

    `may_catch` holds checks that do not kill it, but crashed, hung or were not tried. It is still detected by any
    set of checks that has one from each group in `needs`. If that is None, any check that kills it will do.
    """

    mutant: Mutant
    verdict: Verdict
    kills: Mapping[str, Kill]
    tried: int
    shown_on: int
    detail: str | None
    differs: bool | None = None
    reached: bool | None = None
    reason: str | None = None
    witness: Witness | None = None
    may_catch: tuple[str, ...] = ()
    needs: tuple[tuple[str, ...], ...] | None = None

    @property
    def needed_groups(self) -> Sequence[Collection[str]]:
        if self.needs is not None:
            return self.needs
        return [self.kills] if self.kills else []


@dataclass(frozen=True)
class Audit:
    """`stale` says why an accepted entry is needless; `unmutated` names functions that got no mutants.

    With `first_kill` the matrix is not full, so nothing is known of what a check kills alone, or fails to kill.
    `is_selection` says that only some of the source's mutants were chosen.
    """

    scope: Scope
    outcomes: tuple[MutantOutcome, ...]
    min_kill_rate: float
    command: str
    stale: Mapping[str, str]
    unmutated: tuple[str, ...]
    first_kill: bool = False
    shard: Shard | None = None
    is_selection: bool = False

    @property
    def is_partial(self) -> bool:
        """A check that kills none of some mutants may kill another, so then no check is called needless."""
        return self.is_selection or self.shard is not None

    @cached_property
    def checks(self) -> tuple[str, ...]:
        """With any test that the original skips, but that a mutant makes run and fail."""
        named = {check for each in self.outcomes for group in (each.kills, *each.needed_groups) for check in group}
        return (*self.scope.checks, *sorted(named.difference(self.scope.checks)))

    @cached_property
    def deliberate(self) -> list[MutantOutcome]:
        return [outcome for outcome in self.outcomes if outcome.mutant.origin is Origin.REGISTRY]

    @cached_property
    def gate(self) -> Gate:
        counts = Counter(outcome.verdict for outcome in self.outcomes)
        return Gate(counts, self.min_kill_rate, others_hold_mutants=bool(self.shard and self.shard.total))

    @cached_property
    def kills_by_check(self) -> dict[str, list[str]]:
        kills: dict[str, list[str]] = {check: [] for check in self.checks}
        for outcome in self.outcomes:
            for check in outcome.kills:
                kills[check].append(outcome.mutant.id)
        return kills

    @cached_property
    def sole_kills(self) -> dict[str, list[str]]:
        """For each check, the mutants that no other check kills."""
        sole = {outcome.mutant.id for outcome in self.outcomes if len(outcome.kills) == 1 and not self.first_kill}
        return {check: [id for id in ids if id in sole] for check, ids in self.kills_by_check.items()}

    @cached_property
    def minimal_set(self) -> Cover:
        if self.is_partial:
            return Cover((), exact=False)
        cover = smallest_cover(self.checks, [group for each in self.outcomes for group in each.needed_groups])
        kept = {*cover.checks, *self._leading_up_to(cover.checks)}
        is_exact = cover.exact and not self.first_kill and len(kept) == len(cover.checks)
        return Cover(tuple(check for check in self.checks if check in kept), is_exact)

    def _leading_up_to(self, checks: Collection[str]) -> tuple[str, ...]:
        """What the dependent ones among these need before them."""
        last = next((check for check in reversed(self.scope.dependent) if check in checks), None)
        return self.checks[: self.checks.index(last)] if last else ()

    @cached_property
    def idle_checks(self) -> list[str]:
        """The checks that kill nothing, catch nothing in another way, and help no other to."""
        if self.first_kill or self.is_partial or not self.outcomes:
            return []
        useful = {check for each in self.outcomes for check in (*each.kills, *each.may_catch)}
        useful.update(self.minimal_set.checks, self._leading_up_to(self.scope.dependent))
        return [check for check in self.checks if check not in useful]

    def killed_by(self, outcome: MutantOutcome) -> list[str]:
        return sorted(outcome.kills, key=self._positions.__getitem__)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {check: position for position, check in enumerate(self.checks)}

    def with_verdict(self, *verdicts: Verdict) -> list[MutantOutcome]:
        return [outcome for outcome in self.outcomes if outcome.verdict in verdicts]
