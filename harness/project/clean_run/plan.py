"""What the unmutated runs have shown, as far as a runner needs it: the tests, and what each may use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from harness.project.clean_run.footprint import Footprint
from harness.project.clean_run.runs import CleanRuns, Variant, may_compile
from harness.project.plugin.messages import Collect, Imports, Known, Migrated, Replayed
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun
from harness.runtime.budget import MIB, Budget

# What the first test in a forked process pays for the memory that it touches.
_FORK_SECONDS = 0.01
_SHRINKING_SECONDS = 30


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
        properties = (test for test in tests if test in self.examples) if self.examples else ()
        return {test: self._after(self.examples[test], 0, is_hasty=is_hasty).cpu for test in properties}

    def of_step(self, step: str, *, is_hasty: bool) -> Budget:
        # Nothing is known of a test that only the mutant has.
        own = self.costs.get(step) or self.costs[COLLECTION]
        return self._after(own.cpu + self.shared.cpu, own.wall + self.shared.wall, is_hasty=is_hasty)


@dataclass(frozen=True)
class Plan:
    """`known` holds every test id, and `files` the file of each. A test is `passing`, `skipped`, or `left_out`.

    `unseen` tests may run source that tracing misses. In `shrinking` ones Hypothesis finds a failure that the test
    expects, as with `find`. Only the `traced` files are mutated, and `modules` has them by their modules' names.
    `seconds` is the least that each test took.
    Hypothesis's examples are kept in the folder `recordings`, and it has found so many `constants`.
    So many `workers` have ids.
    """

    known: tuple[str, ...]
    files: Mapping[str, str]
    passing: tuple[str, ...]
    left_out: frozenset[str]
    skipped: frozenset[str]
    unseen: frozenset[str]
    shrinking: frozenset[str]
    budgets: Budgets
    footprint: Footprint
    traced: tuple[str, ...]
    imported_files: frozenset[str]
    modules: Mapping[str, str]
    may_compile: bool
    seconds: Mapping[str, float]
    recordings: str
    constants: int
    workers: int
    migrated: Migrated | None
    is_command: bool
    explain: bool = False

    @classmethod
    def of(cls, clean: CleanRuns, footprint: Footprint, workers: int) -> "Plan":
        first, traced = clean.first, clean.runs[Variant.TRACED]
        return cls(
            known=first.planned,
            files=dict(zip(clean.collected.tests, clean.collected.files, strict=True)),
            passing=clean.tests,
            left_out=clean.textual,
            skipped=frozenset(step.name for step in first.tests if step.skipped),
            unseen=clean.traces.unseen,
            shrinking=frozenset(step.name for step in first.tests if step.measured.trace.hypothesis_failed),
            budgets=Budgets.of(clean),
            footprint=footprint,
            traced=tuple(source.path for source in clean.sources),
            imported_files=clean.coverage.imported_files,
            modules={name: file for name, file in first.modules.items() if file in clean.coverage.files},
            may_compile=may_compile(first),
            seconds=clean.least_seconds,
            recordings=traced.recordings,
            constants=first.constants,
            workers=workers,
            migrated=traced.migrated,
            is_command=first.is_command,
        )

    @cached_property
    def suite(self) -> tuple[str, ...]:
        """What a run of the whole suite runs."""
        return tuple(test for test in dict.fromkeys(self.known) if test not in self.left_out)

    @property
    def spoilable(self) -> tuple[str, ...]:
        """The servers and paths on which what a mutant does outlasts its session."""
        return *self.footprint.servers, *self.footprint.allowed_paths

    @property
    def is_serial(self) -> bool:
        """Whether a worker that runs the suite keeps the others waiting."""
        return bool(self.footprint.sharing or (self.footprint.servers and not self.workers))

    def is_property(self, test: str) -> bool:
        return test in self.budgets.examples

    def imports_of(self, files: Iterable[str]) -> Imports:
        wanted = frozenset(files)
        return Imports(wanted, frozenset(name for name, file in self.modules.items() if file in wanted))

    def order(self, sandbox: Sandbox, *, is_checkpoint: bool) -> Collect:
        shrinking = None if self.explain else self.shrinking
        return collect_order(sandbox, self.workers)._replace(
            known=Known(self.known, self.left_out, shrinking, self.migrated if is_checkpoint else None),
            explain=self.explain,
            shortens_reports=is_checkpoint and Shortcut.SHORT_REPORTS.is_on,
            is_checkpoint=is_checkpoint,
        )

    def replay(self) -> Replayed | None:
        is_used = self.budgets.examples and Shortcut.REPLAY.is_on
        return Replayed(self.recordings, self.unseen) if is_used else None

    def is_as_usual(self, run: SuiteRun) -> bool:
        """Return whether a run of the whole suite had the original's tests, and skipped the same ones."""
        if not run.collected or run.collected.tests != self.known or len(run.tests) != len(run.planned):
            return False
        return all(step.skipped == (step.name in self.skipped) for step in run.tests)

    def budget(self, step: str, *, is_hasty: bool = False) -> Budget:
        budget = self.budgets.of_step(step, is_hasty=is_hasty)
        if is_hasty or not self.explain:
            return budget
        extra = _SHRINKING_SECONDS
        return replace(budget, cpu=budget.cpu + extra, wall=budget.wall + extra, idle=budget.idle + extra)
