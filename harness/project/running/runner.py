"""The runner: a mutant and some tests in, a trial out. One process serves many while nothing is left behind in it."""

import fcntl
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from harness.project.clean_run.coverage import Candidate, Stage, Start
from harness.project.clean_run.plan import Plan
from harness.project.plugin.messages import END_SESSION, Looks, RunTests
from harness.project.running.checkpoint import Checkpoints
from harness.project.running.process import Process
from harness.project.running.records import Rules
from harness.project.running.results import result_of, results_of
from harness.project.running.trial import Purpose, Request, Trial
from harness.project.shortcuts import Shortcut
from harness.project.workspace.reset import run_reset
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.suite_run import SESSION_END, StepRun, SuiteRun
from harness.results.verdict import Verdict
from harness.runtime.pool import in_parent


class Runner(ExitStack):
    """It keeps a sandbox's checkpoints, and at most one process."""

    def __init__(self, plan: Plan, rules: Rules, sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox, self.plan, self.rules = sandbox, plan, rules
        self._checkpoints = self.enter_context(Checkpoints(sandbox, plan))
        self._held = self.enter_context(ExitStack())
        self._process: Process | None = None
        self._start = Start(Stage.START)
        self._turn = self.enter_context((sandbox.workspace.folder.parent / "servers").open("wb"))

    def end_process(self) -> None:
        self._process = None
        self._held.close()

    def distrust(self, test: str | None) -> None:
        self.end_process()
        self._checkpoints.drop()
        self._checkpoints.not_replayed |= {test or ""}

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Workers with ids need only keep out of a reset's way."""
        fcntl.flock(self._turn, fcntl.LOCK_EX if self.plan.is_serial else fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.flock(self._turn, fcntl.LOCK_UN)

    def reset(self) -> bool:
        """The rest of this turn is taken alone, since the command may wipe what other workers use."""
        if command := self._sandbox.config.reset:
            self.end_process()
            fcntl.flock(self._turn, fcntl.LOCK_EX)
            in_parent(partial(run_reset, command))
        return bool(command)

    def new_process(self, start: Start) -> Process:
        self.end_process()
        self._process = self._held.enter_context(Process(self._sandbox, self.plan, self._checkpoints.get(start)))
        self._start = start
        return self._process

    def _process_for(self, start: Start, *, needs_new: bool) -> Process:
        held = self._process
        is_usable = held and held.is_alive and not (held.is_spent or needs_new) and self._start == start
        return held if held and is_usable else self.new_process(start)

    def run_original(self, stage: Stage) -> Trial:
        process = self.new_process(self._start if stage is self._start.stage else Start(stage))
        process.load([])
        process.run_tests(RunTests(None, first_kill=True))
        return Trial(Purpose.CONTROL, tuple(results_of(process.run.steps, self.plan)))

    def _looks(self, candidate: Candidate, purpose: Purpose) -> Looks | None:
        if candidate.stage is Stage.START or purpose is Purpose.CONTINUE:
            return None
        if purpose is Purpose.CONTROL or (purpose is Purpose.SEARCH and candidate.tests is None):
            return self.plan.sparse_looks
        if candidate.tests is None or candidate.is_remembered or purpose is Purpose.RECHECK:
            return Looks()
        # A first kill is shown again with no test skipped, and a survivor meets them all. A matrix has no such check.
        stops = purpose is Purpose.SEARCH and not self.rules.first_kill
        leaking = self.plan.leaking.intersection(candidate.tests)
        return Looks(frozenset(candidate.tests), leaking & candidate.preparing, leaking - candidate.preparing, stops)

    def _order(self, candidate: Candidate, request: Request) -> RunTests:
        plan, purpose, is_plain = self.plan, request.purpose, candidate.stage is Stage.START
        # Hypothesis itself repeats a kill.
        replay = plan.replay(self._checkpoints.not_replayed | {request.killer or ""})
        if replay and purpose is not Purpose.CONTROL:
            lines = candidate.lines
            replay = replay._replace(lines=lines or (), every_example=lines is None, rebuilds=lines is None)
        looks = self._looks(candidate, purpose)
        return RunTests(
            request.tests,
            first_kill=self.rules.first_kill or purpose not in (Purpose.SEARCH, Purpose.CONTINUE, Purpose.RECHECK),
            is_last=is_plain,
            looks=looks._replace(after=None) if looks and not Shortcut.SPARSE_LOOKS.is_on else looks,
            replay=None if is_plain else replay,
            example_seconds=plan.budgets.of_examples(request.tests or plan.suite, hung_before=request.hung),
        )

    def run(self, candidate: Candidate, request: Request) -> Trial:
        began, order, purpose = time.monotonic(), self._order(candidate, request), request.purpose
        if purpose is Purpose.REPEAT:
            assert self._process
            process = self._process
            process.run.steps.clear()
        else:
            needs_new = request.needs_new_process or not Shortcut.PROCESS_REUSE.is_on
            process = self._process_for(candidate.start, needs_new=needs_new)
            process.request = request
            process.load([] if purpose is Purpose.CONTROL else [candidate.mutant])
        process.run_tests(order)
        if order.looks and order.looks.stops:
            self._go_on_after_leak(process, order)
        if order.tests is None and not process.run.has_failure:
            process.run_tests(END_SESSION)
        process.is_spent |= purpose is Purpose.CONTINUE or (candidate.is_remembered and purpose is not Purpose.CONTROL)
        trial = self._trial(process, candidate, request, time.monotonic() - began)
        process.is_new = False
        return trial

    def _go_on_after_leak(self, process: Process, order: RunTests) -> None:
        """Once the mutant may have left something behind, any later test can notice it."""
        last = process.run.steps[-1] if process.run.steps else None
        if last and order.stops_after(last.name, last.measured, None):
            rest = self.plan.suite[self.plan.positions.get(last.name, len(self.plan.suite)) + 1 :]
            seconds = self.plan.budgets.of_examples(rest, hung_before=False)
            replay = order.replay and order.replay._replace(every_example=True, rebuilds=True)
            process.run_tests(order._replace(tests=rest, looks=Looks(), replay=replay, example_seconds=seconds))

    def _trial(self, process: Process, candidate: Candidate, request: Request, seconds: float) -> Trial:
        plan, run = self.plan, process.run
        # How a session ends says something only if it ran every test.
        steps = [step for step in run.steps if request.tests is None or step.name != SESSION_END or step.refusals]
        broken = tuple(run.collected.errors) if run.collected else ()
        return Trial(
            request.purpose,
            tuple(results_of(steps, plan)),
            untried=run.untried,
            uncollected=tuple(test for test in plan.passing if test.startswith(broken)) if broken else (),
            is_in_order=request.purpose is not Purpose.SEARCH or self._is_in_order(run.tests, candidate),
            process=process.number,
            was_new=process.is_new,
            is_alive=process.is_alive,
            is_reusable=process.is_alive and not process.is_spent and Shortcut.PROCESS_REUSE.is_on,
            seconds=seconds,
            may_spoil=bool(self.rules.spoilable)
            and any(each.is_lasting for each in self._sandbox.journal.everything()),
        )

    def _is_in_order(self, steps: Sequence[StepRun], candidate: Candidate) -> bool:
        is_sparse = candidate.stage is Stage.IMPORT
        for position, step in enumerate(steps, candidate.position):
            is_after_gap = candidate.tests is not None and self.plan.positions.get(step.name) != position
            # With few looks, it is not known which test has left this.
            is_unclear = is_sparse and step.measured.leaks and not step.lost and step.name not in self.plan.leaking
            if is_after_gap or is_unclear:
                return False
            if result_of(step, self.plan).verdict is not Verdict.SURVIVED:
                break
        return True

    def run_whole_suite(self, candidates: Sequence[Candidate]) -> SuiteRun:
        """Run it once, after importing all of these mutants together. If there are several, the run is traced."""
        plan, each = self.plan, [candidate.lines for candidate in candidates]
        process = self.new_process(Start(Stage.IMPORT))
        process.load([candidate.mutant for candidate in candidates], traced=len(candidates) > 1)
        if replay := plan.replay(self._checkpoints.not_replayed):
            replay = replay._replace(lines=tuple(line for own in each for line in own or ()), rebuilds=None in each)
        seconds = plan.budgets.of_examples(plan.suite, hung_before=False)
        process.run_tests(RunTests(None, first_kill=True, replay=replay, example_seconds=seconds))
        return process.run
