"""What an audit covered: its subject and checks, and its share of the mutants."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.mutants.mutant import Mutant


@dataclass(frozen=True)
class Scope:
    """In the subject's own words. `checks_digest` changes when the checks' code does.

    `passed_over` files lie among the source but are not mutated. `dependent` checks pass only after those before them.
    `leaking` ones leave state behind, which a later one or a teardown may need. One that `is_narrowed` has only the
    lines that a branch changed.
    """

    subject: str
    checks: tuple[str, ...]
    check_noun: str
    step_noun: str
    notes: tuple[str, ...]
    checks_digest: str = ""
    passed_over: tuple[str, ...] = ()
    dependent: tuple[str, ...] = ()
    leaking: tuple[str, ...] = ()
    is_narrowed: bool = False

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
    marks: dict[str, str]

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def share(self, mutants: Sequence[Mutant]) -> Sequence[Mutant]:
        # Dealt in turn, since neighbours in a file cost about the same.
        return mutants[self.index - 1 :: self.count]
