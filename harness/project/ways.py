"""Three ways to try a mutant on a project's tests, from the quickest to the most faithful."""

import py_compile
import random
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from harness.audit.budget import Budget, CpuTimer
from harness.audit.outcome import MutantOutcome, Witness
from harness.audit.subject import Loaded, Report
from harness.audit.trial import Bench
from harness.audit.verdict import Observation, Verdict
from harness.errors import BaselineError
from harness.mutants.mutant import Mutant
from harness.project.baseline import PLAIN, Baseline
from harness.project.import_path import move_into
from harness.project.preloading import preload
from harness.project.reach import Reach
from harness.project.running import crash_from, run_steps
from harness.project.session import Plan, Session, in_session
from harness.project.swapping import LiveFunctions
from harness.project.workspace import Workspace

_SHRINKING_SECONDS = 30


@dataclass
class Imported:
    """Each mutant gets a pytest session of its own, and is imported from the disk."""

    plan: Plan
    baseline: Baseline
    reach: Reach
    new_workspace: Callable[[], Workspace]
    first_kill: bool
    explain: bool
    batch: int = 1
    takes_shortcuts: ClassVar[bool] = True

    def _settle(self) -> Workspace:
        self.workspace = self.new_workspace()
        move_into(self.workspace, self.plan.layout)
        return self.workspace

    def host(self, serve: Callable[[], None]) -> None:
        workspace, plain = self._settle(), self.baseline.surveys[PLAIN]
        own = {name: workspace.root / file for name, file in plain.modules.items() if not Path(file).is_absolute()}
        # Workers write no bytecode, so without this each would compile the whole project again.
        for file in own.values():
            if file.suffix == ".py" and file.exists():
                py_compile.compile(str(file), quiet=2, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        if self.takes_shortcuts:
            preload(plain.libraries, {name.partition(".")[0] for name in own})
        workspace.remember()
        serve()

    def suits(self, mutant: Mutant) -> bool:
        return True

    def steps(self, mutant: Mutant) -> Sequence[int]:
        steps = self.reach.steps(mutant)
        if not self.takes_shortcuts:
            return range(max(steps, default=-1) + 1)
        return self.reach.nearest_first(mutant, steps) if self.first_kill and not self.baseline.dependent else steps

    def reaches(self, mutant: Mutant) -> bool | None:
        return self.reach.reaches(mutant)

    def is_self_contained(self, mutant: Mutant) -> bool:
        return False

    def budget(self, step: int | None, hung_before: bool) -> Budget:
        budget = self.baseline.budget(step, hung_before)
        extra = _SHRINKING_SECONDS if self.plan.explain else 0
        return replace(budget, cpu=budget.cpu + extra, wall=budget.wall + extra, idle=budget.idle + extra)

    def control(self, observations: Sequence[Observation]) -> tuple[int, ...]:
        # A test may need another that was left out as not reaching the mutant, and would then fail on any code.
        first = next((n for n, seen in enumerate(observations) if seen.verdict is not Verdict.SURVIVED), -1)
        return tuple(seen.step for seen in observations[: first + 1])

    def _put_on_disk(self, mutant: Mutant | None) -> None:
        self.workspace.reset()
        if mutant:
            self.workspace.write(mutant)

    def _run(self, session: Session, steps: Sequence[int], hung_before: bool, report: Report) -> None:
        run_steps(
            session,
            self.baseline,
            steps,
            partial(self.budget, hung_before=hung_before),
            report,
            evidence=lambda failure: failure.message if self.plan.explain else failure.summary,
            stop_on_failure=self.first_kill,
        )

    def attempt(
        self, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, loaded: Loaded, report: Report
    ) -> None:
        def run(session: Session) -> None:
            if mutant:
                # Hypothesis reads constants from the files, and must draw what it drew for the original.
                self.workspace.write(mutant, mutated=False)
            session.warm_up()
            if mutant:
                self.workspace.write(mutant)
            loaded(None)
            self._run(session, steps, hung_before, report)

        self._put_on_disk(mutant)
        random.seed(self.plan.seed)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        with CpuTimer(self.budget(None, False).cpu):
            failure = in_session(self.plan, self.workspace.root, run)
        if failure:
            loaded(crash_from(failure))

    def witness(self, outcome: MutantOutcome) -> Witness | None:
        if not self.explain or not outcome.kills:
            return None
        explaining = replace(self, plan=replace(self.plan, explain=True))
        explaining.workspace = self.workspace
        alone = self.takes_shortcuts and self.baseline.dependent.isdisjoint(outcome.shown_by)
        with Bench(explaining) as bench:
            seen = bench.observe(outcome.mutant, outcome.shown_by if alone else self.steps(outcome.mutant))
            return Witness(
                "", messages=tuple(pair for each in seen for pair in each.failures if pair[0] in outcome.kills)
            )


class InOrder(Imported):
    """As the unmutated suite was run, for a mutant whose tests pass on the original in no quicker way."""

    takes_shortcuts = False


class Swapped(Imported):
    """The lane collects the tests once. Each mutant gets a fork of it, with the mutated functions swapped in."""

    def host(self, serve: Callable[[], None]) -> None:
        def collected(session: Session) -> None:
            session.warm_up()
            self._session, self._live = session, LiveFunctions(workspace.root, self.plan.layout.sources)
            self._chance = random.getstate()
            workspace.remember()
            serve()

        workspace = self._settle()
        random.seed(self.plan.seed)
        if failure := in_session(self.plan, workspace.root, collected):
            raise BaselineError(f"the tests are flaky: a later collection failed with {failure.summary}")

    def suits(self, mutant: Mutant) -> bool:
        return self.baseline.surveys[PLAIN].is_forkable and not self.explain and not self.reach.needs_import(mutant)

    def attempt(
        self, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, loaded: Loaded, report: Report
    ) -> None:
        self._put_on_disk(mutant)
        if mutant:
            self._live.swap_in(mutant, is_imported=mutant.source.path in self.reach.imported_files)
        # Python seeds it anew in every fork.
        random.setstate(self._chance)
        loaded(None)
        self._run(self._session, steps, hung_before, report)
