"""A process: a fork of a checkpoint, into which mutants are imported or swapped, and which runs their tests."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.clean_run.swaps import swap_of
from harness.project.plugin.messages import END_SESSION, RunTests, Settle, SwapBack
from harness.project.running.checkpoint import Checkpoint
from harness.project.running.judge import Unsuited
from harness.project.running.trial import Purpose, Request, Tests
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect, recorded, serially
from harness.project.workspace.suite_run import SuiteRun
from harness.runtime.budget import Budget
from harness.runtime.supervision import WorkerLost

_numbers = count(1)


class Process(ExitStack):
    """A fork of a checkpoint. Closing it ends it.

    One that `is_spent` may go on with its mutant, but takes no other. `request` sets its budgets.
    """

    def __init__(self, sandbox: Sandbox, plan: Plan, checkpoint: Checkpoint) -> None:
        super().__init__()
        self._sandbox, self._plan, self._resume = sandbox, plan, checkpoint.resume
        self.number, self.is_new, self.is_alive, self.is_spent = next(_numbers), True, True, bool(checkpoint.resume)
        self.request = Request(Purpose.SEARCH, None)
        self._mutants: Sequence[Mutant] = ()
        # The lock must be held until the fork is gone, with its ports and connections.
        self._lock, self._is_locked = self.enter_context(ExitStack()), False
        checkpoint.put_files_back()
        self._recorder = self.enter_context(recorded(sandbox, checkpoint.process, self._budget))
        self.callback(self._finish)

    @property
    def run(self) -> SuiteRun:
        """What it has done since the last `load`."""
        return self._recorder.run

    def _budget(self, step: str, run: SuiteRun) -> Budget:
        return self._plan.budget(
            step,
            run,
            hung_before=self.request.hung and self.request.killer in (None, step) and Shortcut.SHORT_WAITS.is_on,
        )

    def _lock_for(self, tests: Tests) -> None:
        if not self._is_locked and self._plan.footprint.is_shared_by(tests):
            self._lock.enter_context(serially(self._sandbox, is_needed=True))
            self._is_locked = True

    @contextmanager
    def _noting_loss(self) -> Iterator[None]:
        """If the process is lost, that ends this block and is noted in its run."""
        try:
            yield
        except WorkerLost as lost:
            self._recorder.lose(lost)
            self.is_alive = False

    def _take_out(self) -> None:
        self._recorder.run = SuiteRun()
        self._lock_for(())
        self._sandbox.workspace.write(self._mutants, mutated=False)

    def _put_in(self, mutants: Sequence[Mutant]) -> None:
        self._sandbox.workspace.write(mutants)
        self._mutants = mutants

    def load(self, mutants: Sequence[Mutant], *, traced: bool = False) -> None:
        """Put these mutants in place of any others: by importing them, or by swapping their functions in."""
        if not self._resume:
            self.swap(mutants)
            return
        self._take_out()
        self._put_in(mutants)
        with self._noting_loss():
            resume = self._resume._replace(traced=True) if traced else self._resume
            self.is_alive = collect(self._sandbox, self._recorder, resume, mutants)

    def swap(self, mutants: Sequence[Mutant]) -> None:
        """Put these mutants in place of any others, in a session that has collected its tests."""
        self._take_out()
        with self._noting_loss():
            if self.is_alive and (self._resume or not self.is_new):
                self._recorder.process.send(SwapBack())
            self._put_in(mutants)
            if self.is_alive and not all(
                self._recorder.ask(swap_of(each, self._plan.imported_files)) for each in mutants
            ):
                self.is_spent = True
                raise Unsuited

    def settle(self) -> None:
        """Take the state that the original has left for the one that mutants start from."""
        with self._noting_loss():
            self._recorder.ask(Settle())

    def run_tests(self, order: RunTests) -> None:
        if not self.is_alive:
            return
        self._lock_for(order.tests)
        with self._noting_loss():
            self.is_alive = self._recorder.run_tests(order, self._plan.footprint.is_new_refusal)
        self.is_spent |= any(step.measured.is_spent for step in self.run.steps[-1:])
        self.is_spent |= self._sandbox.workspace.may_have_changed

    def _finish(self) -> None:
        """Have its fixtures torn down, unless all that they hold is put back anyway."""
        if self.is_alive and not (self._plan.footprint.keeps_to_itself and self._sandbox.protection.monitor):
            self.request = Request(Purpose.CONTROL, ())
            with suppress(WorkerLost):
                self._recorder.run_tests(END_SESSION)
