"""What an audit found, as data. Reports render it and decide nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.audit.cover import Cover, smallest_cover
from harness.audit.gate import Gate
from harness.audit.verdict import Observation, Verdict, verdict_of
from harness.mutants.mutant import Mutant, Origin


@dataclass(frozen=True)
class Scope:
    """What was audited and how, in the subject's own words. `checks_digest` changes when the checks' code does."""

    subject: str
    checks: tuple[str, ...]
    check_noun: str
    step_noun: str
    notes: tuple[str, ...]
    checks_digest: str = ""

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
    """`shown_by` holds the steps behind the verdict or, for a survivor, those on which it differs."""

    mutant: Mutant
    verdict: Verdict
    kills: Mapping[str, Kill]
    tried: int
    shown_by: tuple[int, ...]
    detail: str | None
    differs: bool | None
    reached: bool | None = None
    reason: str | None = None
    witness: Witness | None = None

    @classmethod
    def of(cls, mutant: Mutant, observations: Sequence[Observation], reached: bool | None) -> "MutantOutcome":
        verdict = verdict_of(observations)
        survived = verdict is Verdict.SURVIVED
        showing = [seen for seen in observations if (seen.differs if survived else seen.verdict is verdict)]
        failures = [failure for seen in showing for failure in seen.failures]
        first_evidence = dict(reversed(failures))
        counts = Counter(check for check, _ in failures)
        compared = survived and any(seen.differs is not None for seen in observations)
        return cls(
            mutant,
            verdict,
            kills={check: Kill(count, first_evidence[check]) for check, count in counts.items()},
            tried=len(observations),
            shown_by=tuple(seen.step for seen in showing),
            detail=next((seen.trouble.detail for seen in showing if seen.trouble), None),
            differs=bool(showing) if compared else None,
            reached=reached,
        )


@dataclass(frozen=True)
class Audit:
    """`stale` says why an accepted entry is needless; `unmutated` names functions that got no mutants.

    With `first_kill` the matrix is not full, so nothing is known of what a check kills alone, or fails to kill.
    """

    scope: Scope
    outcomes: tuple[MutantOutcome, ...]
    min_kill_rate: float
    command: str
    stale: Mapping[str, str]
    unmutated: tuple[str, ...]
    first_kill: bool = False
    shard: Shard | None = None

    @cached_property
    def deliberate(self) -> list[MutantOutcome]:
        return [outcome for outcome in self.outcomes if outcome.mutant.origin is Origin.REGISTRY]

    @cached_property
    def gate(self) -> Gate:
        counts = Counter(outcome.verdict for outcome in self.outcomes)
        return Gate(counts, self.min_kill_rate, others_hold_mutants=bool(self.shard and self.shard.total))

    @cached_property
    def kills_by_check(self) -> dict[str, list[str]]:
        kills: dict[str, list[str]] = {check: [] for check in self.scope.checks}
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
        cover = smallest_cover(self.scope.checks, [outcome.kills for outcome in self.outcomes if outcome.kills])
        return cover._replace(exact=cover.exact and not self.first_kill)

    @cached_property
    def idle_checks(self) -> list[str]:
        """The checks that kill nothing."""
        return [check for check, ids in self.kills_by_check.items() if not ids and not self.first_kill]

    def killed_by(self, outcome: MutantOutcome) -> list[str]:
        return [check for check in self.scope.checks if check in outcome.kills]

    def with_verdict(self, *verdicts: Verdict) -> list[MutantOutcome]:
        return [outcome for outcome in self.outcomes if outcome.verdict in verdicts]
