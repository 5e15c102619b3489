"""What each step of a mutant's run may use, scaled by what the unmutated code used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from harness.project.clean_run.runs import CleanRuns, Variant
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun
from harness.runtime.budget import MIB, Budget

# What the first test in a forked process pays for the memory that it touches.
_FORK_SECONDS = 0.01


class Cost(NamedTuple):
    cpu: float
    wall: float


def _costs(run: SuiteRun) -> dict[str, Cost]:
    return {step.name: Cost(step.measured.cpu, step.wall) for step in run.steps}


def _beyond_noise(one: float, other: float) -> float:
    return max(one - 2 * other, other - 2 * one, 0)


@dataclass(frozen=True)
class Budgets:
    """`shared` is what fixtures and cold caches cost whichever test comes first. `examples` has the CPU time of
    each property's slowest example.
    """

    costs: Mapping[str, Cost]
    shared: Cost
    memory: int
    written: int
    examples: Mapping[str, float]

    @classmethod
    def of(cls, clean: CleanRuns) -> "Budgets":
        first, costs = clean.first, _costs(clean.first)
        forwards, backwards = (_costs(clean.runs[variant]) for variant in (Variant.TRACED, Variant.BACKWARDS))
        pairs = [(forwards[test], backwards[test]) for test in clean.tests if test in forwards and test in backwards]
        shared = Cost(
            max((_beyond_noise(one.cpu, other.cpu) for one, other in pairs), default=0) + _FORK_SECONDS,
            max((_beyond_noise(one.wall, other.wall) for one, other in pairs), default=0),
        )
        # A session that ends early does what it would have done in its last test.
        costs[SESSION_END] = max(costs[SESSION_END], costs[COLLECTION])
        traced = clean.runs[Variant.TRACED].tests
        examples = {
            step.name: step.measured.trace.slowest_example for step in traced if step.measured.trace.slowest_example
        }
        return cls(costs, shared, 1024 * MIB + 2 * first.peak_memory, 256 * MIB + 4 * first.written, examples)

    def _after(self, cpu: float, wall: float, *, is_hasty: bool) -> Budget:
        """Past a hasty limit a test is not hung, but it waits while others look for a kill."""
        if is_hasty:
            return Budget(0.1 + 5 * cpu, 3 + 10 * wall, self.memory, idle=0.2 + 3 * wall, written=self.written)
        return Budget(5 + 10 * cpu, 20 + 50 * wall, self.memory, idle=5 + 10 * wall, written=self.written)

    def of_examples(self, tests: Iterable[str], *, is_hasty: bool = False) -> dict[str, float]:
        """CPU seconds for one example, for the properties among these tests."""
        return {
            test: self._after(self.examples[test], 0, is_hasty=is_hasty).cpu
            for test in (tests if self.examples else ())
            if test in self.examples
        }

    def of_step(self, step: str, *, is_hasty: bool) -> Budget:
        # Nothing is known of a test that only the mutant has.
        own = self.costs.get(step) or self.costs[COLLECTION]
        return self._after(own.cpu + self.shared.cpu, own.wall + self.shared.wall, is_hasty=is_hasty)
