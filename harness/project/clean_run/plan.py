"""What the unmutated runs have shown, as far as a runner needs it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from harness.project.clean_run.budgets import Budgets
from harness.project.clean_run.footprint import Footprint
from harness.project.plugin.messages import Collect, Imports, Migrated, Replayed
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order
from harness.project.workspace.suite_run import SuiteRun
from harness.runtime.budget import Budget

_SHRINKING_SECONDS = 30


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

    def imports_of(self, files: Iterable[str]) -> Imports:
        wanted = frozenset(files)
        return Imports(wanted, frozenset(name for name, file in self.modules.items() if file in wanted))

    def order(self, sandbox: Sandbox, *, is_checkpoint: bool) -> Collect:
        return collect_order(sandbox, self.workers)._replace(
            known=self.known,
            left_out=self.left_out,
            shrinking=None if self.explain else self.shrinking,
            may_compile=self.may_compile,
            explain=self.explain,
            shortens_reports=is_checkpoint and Shortcut.SHORT_REPORTS.is_on,
            is_checkpoint=is_checkpoint,
            migrated=self.migrated if is_checkpoint else None,
        )

    def replay(self) -> Replayed | None:
        is_used = self.budgets.examples and Shortcut.REPLAY.is_on
        return Replayed(self.recordings, self.unseen) if is_used else None

    def is_as_usual(self, run: SuiteRun) -> bool:
        """Return whether a run of the whole suite had the original's tests, and skipped the same ones."""
        has_same_tests = bool(
            run.collected and run.collected.tests == self.known and len(run.tests) == len(run.planned)
        )
        return has_same_tests and all(step.skipped == (step.name in self.skipped) for step in run.tests)

    def budget(self, step: str, *, is_hasty: bool = False) -> Budget:
        budget = self.budgets.of_step(step, is_hasty=is_hasty)
        extra = _SHRINKING_SECONDS if self.explain and not is_hasty else 0
        return (
            replace(budget, cpu=budget.cpu + extra, wall=budget.wall + extra, idle=budget.idle + extra)
            if extra
            else budget
        )
