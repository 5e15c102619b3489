"""Sessions that wait, so that mutants can be forked from them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from harness.audit.runner import Unsuited
from harness.mutants.mutant import Mutant
from harness.project.baseline import FIRST_BUDGET
from harness.project.launching import collect, remove_shared_memory, taking_turns
from harness.project.plan import Plan
from harness.project.plugin.messages import Pause, RunTests, Shortcuts
from harness.project.sandbox import PytestProcess, Sandbox
from harness.project.suite_run import COLLECTION, Recorder
from harness.runtime.supervision import WorkerLost


class HostFailed(Unsuited):
    """The unmutated code failed in this step."""

    def __init__(self, step: str) -> None:
        self.step = step


class Host:
    """`position` is how many of the suite's tests it has run. It is of the original, unless it imports `mutants`."""

    def __init__(self, sandbox: Sandbox, plan: Plan, process: PytestProcess, mutants: Sequence[Mutant] = ()) -> None:
        self._sandbox, self._plan, self.process, self._mutants = sandbox, plan, process, mutants
        self._recorder = Recorder(
            process,
            sandbox.journal,
            lambda step, run: FIRST_BUDGET if step == COLLECTION else plan.budget(step, run, None),
        )
        self._files = sandbox.workspace.pristine
        self.position = 0
        sandbox.workspace.restore(self._files)

    def put_files_back(self) -> None:
        self._sandbox.workspace.restore(self._files, trusts_guard=True)
        self._sandbox.workspace.write(self._mutants)

    @contextmanager
    def _running(self, tests: Sequence[str]) -> Iterator[None]:
        sandbox = self._sandbox
        self.put_files_back()
        sandbox.journal.clear()
        try:
            with taking_turns(sandbox, is_needed=self._plan.footprint.is_shared_by(tests)):
                yield
        except WorkerLost as lost:
            self._recorder.lose(lost)
            raise HostFailed(self._recorder.run.steps[-1].name) from None
        finally:
            remove_shared_memory(sandbox.journal)
        sandbox.workspace.write(self._mutants, mutated=False)
        self._files = sandbox.workspace.snapshot()

    def _pause(self) -> None:
        if self._recorder.run.has_failure:
            raise HostFailed(next(iter(self._recorder.run.problems)))
        self._recorder.ask(Pause())

    def start_until_import(self) -> None:
        order = self._plan.order(self._sandbox, is_shortcut=True)._replace(top_names=self._plan.top_names)
        with self._running(()):
            if self._recorder.ask(order) is not True:
                raise HostFailed(COLLECTION)

    def collect(self, *, seeds_chance: bool) -> None:
        order = self._plan.order(self._sandbox, is_shortcut=True)._replace(seeds_chance=seeds_chance)
        with self._running(()):
            collect(self._sandbox, self._recorder, order, self._mutants)
            self._pause()

    def advance_to(self, position: int, shortcuts: Shortcuts | None) -> None:
        if tests := self._plan.suite[self.position : position]:
            seconds = self._plan.budgets.of_examples(tests, hung_before=False)
            with self._running(tests):
                self._recorder.advance(RunTests(tests, False, shortcuts, self._plan.following(position), seconds))
                self._pause()
            self.position = position

    def finish(self) -> None:
        """What the session has set up, it may have to take down."""
        self.put_files_back()
        self._sandbox.journal.clear()
        with taking_turns(self._sandbox, is_needed=self._plan.footprint.is_shared_by(None)), suppress(WorkerLost):
            self._recorder.run_tests(RunTests(()), lambda _: True)


@contextmanager
def with_tests_collected(
    sandbox: Sandbox, plan: Plan, mutants: Sequence[Mutant] = (), *, is_control: bool = False
) -> Iterator[Host]:
    """A control shares neither addresses, string hashes nor random numbers with other sessions."""
    with sandbox.fork(sandbox.other_zygote(1) if is_control else sandbox.zygote, is_server=True) as process:
        (host := Host(sandbox, plan, process, mutants)).collect(seeds_chance=not is_control)
        yield host
        host.finish()


@contextmanager
def before_import(sandbox: Sandbox, plan: Plan, parent: PytestProcess) -> Iterator[Host]:
    """Its forks each finish the session."""
    with sandbox.fork(parent, is_server=True) as process:
        (host := Host(sandbox, plan, process)).start_until_import()
        yield host
