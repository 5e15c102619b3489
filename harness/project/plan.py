"""What the unmutated runs have shown, as far as a runner needs it."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from harness.project.budgets import Budgets
from harness.project.footprint import Footprint
from harness.project.launching import collect_order
from harness.project.plugin.messages import Collect, Preload
from harness.project.sandbox import Sandbox
from harness.project.suite_run import SuiteRun
from harness.results.verdict import Verdict
from harness.runtime.budget import Budget

DEAR_SECONDS = 0.1
"""From this much time on, tests are worth a detour."""
_SHRINKING_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    """`known` holds every test id. Each is `passing`, `skipped`, or `left_out` and never run.

    `leaving_files` leave something behind for later tests. `top_names` are those under which the source is imported.
    `seconds` is the least that each test took. Hypothesis's examples are kept in the folder `recordings`.
    """

    known: tuple[str, ...]
    passing: tuple[str, ...]
    left_out: frozenset[str]
    skipped: frozenset[str]
    budgets: Budgets
    footprint: Footprint
    preload: Preload
    imported_files: frozenset[str]
    top_names: frozenset[str]
    fork_points: tuple[int, ...]
    dependent: frozenset[str]
    leaving_files: frozenset[str]
    seconds: Mapping[str, float]
    recordings: str
    explain: bool = False

    @cached_property
    def suite(self) -> tuple[str, ...]:
        """What a run of the whole suite runs."""
        return tuple(test for test in dict.fromkeys(self.known) if test not in self.left_out)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {test: position for position, test in enumerate(self.suite)}

    @cached_property
    def _seconds_before(self) -> list[float]:
        return [0, *accumulate(self.seconds.get(test, 0) for test in self.suite)]

    def seconds_between(self, start: int, stop: int) -> float:
        return self._seconds_before[stop] - self._seconds_before[start]

    def fork_point(self, test: str) -> int:
        """The most tests that the original can run before this one, and then be forked."""
        return self.fork_points[bisect_right(self.fork_points, self.positions[test]) - 1]

    def following(self, position: int) -> str | None:
        """The test that comes after this many."""
        return self.suite[position] if position < len(self.suite) else None

    def order(self, sandbox: Sandbox, *, is_shortcut: bool) -> Collect:
        return collect_order(sandbox)._replace(
            known=self.known, left_out=self.left_out, explain=self.explain, is_shortcut=is_shortcut, replays=True
        )

    def budget(self, step: str, run: SuiteRun, detected_as: Verdict | None) -> Budget:
        budget = self.budgets.of_step(step, hung_before=detected_as is Verdict.HUNG)
        if self.explain and detected_as is not Verdict.HUNG:
            extra = _SHRINKING_SECONDS
            return replace(budget, cpu=budget.cpu + extra, wall=budget.wall + extra, idle=budget.idle + extra)
        is_killed = detected_as is Verdict.KILLED or (run.has_failure and detected_as is not Verdict.HUNG)
        return budget.once_killed() if is_killed else budget
