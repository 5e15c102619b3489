"""What the unmutated runs have shown, as far as a runner needs it."""

from dataclasses import dataclass, replace
from functools import cached_property

from harness.project.budgets import Budgets
from harness.project.footprint import Footprint
from harness.project.launching import collect_order
from harness.project.plugin.messages import Collect, Preload
from harness.project.sandbox import Sandbox
from harness.project.suite_run import SuiteRun
from harness.results.verdict import Verdict
from harness.runtime.budget import Budget

_SHRINKING_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    """`known` holds every test id. Each is `passing`, `skipped`, or `left_out` and never run."""

    known: tuple[str, ...]
    passing: tuple[str, ...]
    left_out: frozenset[str]
    skipped: frozenset[str]
    budgets: Budgets
    footprint: Footprint
    preload: Preload
    imported_files: frozenset[str]
    explain: bool = False

    @cached_property
    def suite(self) -> tuple[str, ...]:
        """What a run of the whole suite runs."""
        return tuple(test for test in self.known if test not in self.left_out)

    def order(self, sandbox: Sandbox, *, is_shortcut: bool) -> Collect:
        return collect_order(sandbox)._replace(
            known=self.known, left_out=self.left_out, explain=self.explain, is_shortcut=is_shortcut
        )

    def budget(self, step: str, run: SuiteRun, detected_as: Verdict | None) -> Budget:
        budget = self.budgets.of_step(step, hung_before=detected_as is Verdict.HUNG)
        if self.explain and detected_as is not Verdict.HUNG:
            extra = _SHRINKING_SECONDS
            return replace(budget, cpu=budget.cpu + extra, wall=budget.wall + extra, idle=budget.idle + extra)
        is_killed = detected_as is Verdict.KILLED or (run.has_failure and detected_as is not Verdict.HUNG)
        return budget.once_killed() if is_killed else budget
