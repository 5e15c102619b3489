"""A session of the unmutated code that waits between two tests, so that mutants can be forked from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from harness.audit.runner import Unsuited
from harness.project.baseline import FIRST_BUDGET
from harness.project.launching import collect, remove_shared_memory, taking_turns
from harness.project.plan import Plan
from harness.project.plugin.messages import Pause, RunTests
from harness.project.sandbox import PytestProcess, Sandbox
from harness.project.suite_run import COLLECTION, Recorder
from harness.runtime.supervision import WorkerLost


class Host:
    """`position` is how many of the suite's tests it has run. Raises Unsuited if the unmutated code fails in it."""

    def __init__(self, sandbox: Sandbox, plan: Plan, process: PytestProcess) -> None:
        self._sandbox, self._plan, self.process = sandbox, plan, process
        self._recorder = Recorder(
            process,
            sandbox.journal,
            lambda step, run: FIRST_BUDGET if step == COLLECTION else plan.budget(step, run, None),
        )
        self._files = sandbox.workspace.pristine
        self.position = 0
        with self._running(()):
            collect(sandbox, self._recorder, plan.order(sandbox, is_shortcut=True), ())

    def put_files_back(self) -> None:
        self._sandbox.workspace.restore(self._files)

    @contextmanager
    def _running(self, tests: Sequence[str]) -> Iterator[None]:
        sandbox = self._sandbox
        self.put_files_back()
        sandbox.guard.policy = sandbox.policy
        sandbox.journal.clear()
        try:
            with taking_turns(sandbox, is_needed=self._plan.footprint.is_shared_by(tests)):
                yield
            if self._recorder.run.has_failure:
                raise Unsuited
            self._recorder.ask(Pause())
        except WorkerLost:
            raise Unsuited from None
        finally:
            remove_shared_memory(sandbox.journal)
        self._files = sandbox.workspace.snapshot()

    def advance_to(self, position: int) -> None:
        if tests := self._plan.suite[self.position : position]:
            with self._running(tests):
                self._recorder.advance(self.position, tests)
            self.position = position

    def finish(self) -> None:
        """What the session has set up, it may have to take down."""
        self.put_files_back()
        self._sandbox.journal.clear()
        with taking_turns(self._sandbox, is_needed=self._plan.footprint.is_shared_by(None)), suppress(WorkerLost):
            self._recorder.run_tests(RunTests(()), lambda _: True)


@contextmanager
def hosting(sandbox: Sandbox, plan: Plan) -> Iterator[Host]:
    with sandbox.fork(sandbox.zygote, is_server=True) as process:
        yield (host := Host(sandbox, plan, process))
        host.finish()
