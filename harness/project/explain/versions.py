"""The original or a mutant, ready to have its tests watched and to run scenarios."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import takewhile
from tempfile import mkdtemp
from typing import Any

from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.explain.comparison import HANGS
from harness.project.explain.request import Focus
from harness.project.plugin.calls.messages import CALLS, LEAVES_THREAD, Observed, Probe, Scenario, SealOff, Watch
from harness.project.plugin.messages import END_SESSION, RunTests
from harness.project.running.checkpoint import Checkpoint
from harness.project.running.process import swap_of
from harness.project.workspace.files import LASTING
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import recorded, serially
from harness.project.workspace.suite_run import SuiteRun
from harness.runtime.budget import Budget
from harness.runtime.restartable import Restartable
from harness.runtime.scratch import remove_tree
from harness.runtime.supervision import Cause, WorkerLost

_TRACING_SECONDS, _IMPORT_SECONDS = 10, 30


class Obstacle(Exception):
    """Nothing more can be compared. The message completes "it ..."."""


class Version(Restartable[tuple[PytestProcess, tuple[Scenario, ...]]]):
    """A `swapped` mutant is put into each fork of the checkpoint. Any other has a checkpoint of its own.

    `losses` counts the processes that scenarios have cost, and `spent` their seconds.
    Closing it ends the process that runs scenarios, so the next one is the first in a new process.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        checkpoint: Callable[[], Checkpoint],
        focus: Focus,
        swapped: Mutant | None = None,
    ) -> None:
        super().__init__(self._sealed_off)
        self._sandbox, self._plan, self._checkpoint, self._focus = sandbox, plan, checkpoint, focus
        self._swapped = [swapped] if swapped else []
        self._swaps = [swap_of(each, plan.imported_files) for each in self._swapped]
        self.seed = sandbox.config.seed
        self.losses, self.spent = 0, 0.0

    def _ready_checkpoint(self) -> Checkpoint:
        (checkpoint := self._checkpoint()).put_files_back()
        self._sandbox.workspace.write(self._swapped)
        return checkpoint

    def _traced_budget(self, step: str, run: SuiteRun) -> Budget:
        budget = self._plan.budget(step)
        return replace(budget, cpu=3 * budget.cpu + _TRACING_SECONDS, wall=3 * budget.wall)

    def takes_swap(self) -> bool:
        with recorded(self._sandbox, self._ready_checkpoint().process, self._traced_budget) as recorder:
            return all(recorder.ask(swap) for swap in self._swaps)
        return False

    def watch(self, tests: Sequence[str], wanted: str = CALLS, seconds: float = math.inf) -> dict[str, tuple[Any, ...]]:
        """By test, what is `wanted` of it, for as many tests as ran to their end in time."""
        sandbox, plan, focus = self._sandbox, self._plan, self._focus
        found: dict[str, tuple[Any, ...]] = {}
        self.close()
        examples = plan.budgets.of_examples(tests)
        limits = {test: 3 * each + _TRACING_SECONDS for test, each in examples.items()}
        parent = self._ready_checkpoint().process
        with (
            serially(sandbox, is_needed=plan.footprint.is_shared_by(tests)),
            recorded(sandbox, parent, self._traced_budget) as recorder,
        ):
            for swap in self._swaps:
                recorder.ask(swap)
            deadline = time.monotonic() + seconds
            for test in takewhile(lambda _: time.monotonic() < deadline, tests):
                order = RunTests((test,), is_last=False, replay=plan.replay(), example_seconds=limits)
                found[test] = recorder.watch(Watch(order, focus.targets, self.seed, wanted, focus.sampled))
            recorder.run_tests(END_SESSION)
        return found

    def _budget(self, cpu: float, wall: float) -> Budget:
        return replace(self._plan.budget(""), cpu=cpu, wall=wall, idle=wall)

    @contextmanager
    def _sealed_off(self) -> Iterator[tuple[PytestProcess, tuple[Scenario, ...]]]:
        sandbox, budget = self._sandbox, self._budget(_IMPORT_SECONDS, 2 * _IMPORT_SECONDS)
        parent = self._ready_checkpoint().process
        # It is out of the way of other versions, whose turn begins with the files being put back.
        lasting = sandbox.workspace.folder / LASTING
        with ExitStack() as stack:
            stack.callback(remove_tree, folder := mkdtemp(dir=lasting))
            policy = replace(sandbox.policy, allowed=(), is_offline=True, writes_only_in=folder)
            process = stack.enter_context(sandbox.fork(parent, is_server=True, policy=policy))
            try:
                for order in (*self._swaps, SealOff(folder, self._focus.modules, self._focus.sampled)):
                    process.send(order)
                    answer = process.receive(budget)
            except WorkerLost as lost:
                raise Obstacle(f"{lost.detail} as it was imported") from None
            sandbox.journal.clear()
            yield process, answer

    def made_up_calls(self) -> tuple[Scenario, ...]:
        return self.get()[1]

    def observe(self, scenario: Scenario, original: Observed | None = None, **options: Any) -> Observed:
        """Its budget is set by what the `original` took. The `options` are those of `Probe`."""
        process, sandbox = self.get()[0], self._sandbox
        cpu = Budget.after(original.cpu, 0, 0).cpu if original else 0.5
        began = time.monotonic()
        try:
            process.send(Probe(scenario, self._focus.targets, self.seed)._replace(**options))
            while not isinstance(observed := process.receive(self._budget(cpu, 2 + 4 * cpu)), Observed):
                pass
        except WorkerLost as lost:
            self.close()
            self.losses += 1
            observed = Observed({}, obstacle=HANGS if lost.cause is Cause.CPU else lost.detail)
        # The wall clock counts for less, so that a busy machine comes about as far.
        self.spent += max(observed.cpu, (time.monotonic() - began) / 2)
        if observed.obstacle == LEAVES_THREAD:
            self.close()
            self.losses += 1
        if refusal := next((event for event in sandbox.journal.take() if event.is_refusal), None):
            return observed._replace(obstacle=f"{refusal}, which generated calls are not allowed to do")
        return observed
