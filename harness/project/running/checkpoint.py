"""A checkpoint: the original, paused at some point of its session, from which a mutant's process is forked."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from harness.mutants.mutant import Mutant
from harness.project.clean_run.coverage import Stage, Start
from harness.project.clean_run.plan import Plan
from harness.project.clean_run.runs import FIRST_BUDGET
from harness.project.plugin.messages import END_SESSION, Collect, Imports, Pause, Replayed, Resume, RunTests
from harness.project.running.judge import Unsuited
from harness.project.shortcuts import Shortcut
from harness.project.workspace.files import Snapshot
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect, recorded, remove_shared_memory, serially
from harness.project.workspace.suite_run import COLLECTION, Recorder
from harness.runtime.restartable import Restartable
from harness.runtime.supervision import WorkerLost


class CheckpointFailed(Unsuited):
    """The session failed in this step, on its way to a checkpoint."""

    def __init__(self, step: str) -> None:
        self.step = step


class Checkpoint:
    """A fork of `process` goes on with `resume`, unless its tests are collected already. It has run `position` of them.

    For an explanation, the session may import `mutants` in place of the original.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        process: PytestProcess,
        resume: Collect | Resume | None,
        mutants: Sequence[Mutant] = (),
        files: Snapshot | None = None,
    ) -> None:
        self._sandbox, self._plan, self._mutants = sandbox, plan, mutants
        self.process, self.resume, self.position = process, resume, 0
        self._files = files or sandbox.workspace.pristine
        self._recorder = Recorder(
            process, sandbox.journal, lambda step, run: FIRST_BUDGET if step == COLLECTION else plan.budget(step, run)
        )

    def put_files_back(self) -> None:
        self._sandbox.workspace.restore(self._files, trusts_guard=Shortcut.PARTIAL_RESTORE.is_on)
        self._sandbox.workspace.write(self._mutants)

    @contextmanager
    def going_on(self, tests: Sequence[str] = ()) -> Iterator[Recorder]:
        """The paused process itself runs in this block. Where it is afterwards is the new checkpoint."""
        sandbox, recorder = self._sandbox, self._recorder
        self.put_files_back()
        sandbox.journal.clear()
        try:
            with serially(sandbox, is_needed=self._plan.footprint.is_shared_by(tests)):
                yield recorder
        except WorkerLost as lost:
            recorder.lose(lost)
        finally:
            remove_shared_memory(sandbox.journal)
        if recorder.run.problems:
            raise CheckpointFailed(next(iter(recorder.run.problems)))
        recorder.run.steps.clear()
        sandbox.workspace.write(self._mutants, mutated=False)
        self._files = sandbox.workspace.snapshot()

    @contextmanager
    def before(self, imports: Imports) -> Iterator["Checkpoint"]:
        """Yield a fork of this that has gone on to these imports or, if that cannot be forked, this one."""
        assert self.resume
        sandbox = self._sandbox
        with sandbox.fork(self.process, is_server=True) as process:
            later, is_fit = Checkpoint(sandbox, self._plan, process, Resume(), files=self._files), False
            with suppress(CheckpointFailed), later.going_on() as recorder:
                is_fit = recorder.ask(self.resume._replace(pause_before=imports)) is True
                # A fork might take down what has been set up outside for all of them.
                is_fit &= not any(event.is_outside for event in sandbox.journal.everything())
            if is_fit:
                yield later
                return
        yield self

    def advance_to(self, position: int, replay: Replayed | None) -> None:
        if tests := self._plan.suite[self.position : position]:
            seconds = self._plan.budgets.of_examples(tests, hung_before=False)
            order = RunTests(
                tests, is_last=False, looks=self._plan.sparse_looks, replay=replay, example_seconds=seconds
            )
            with self.going_on(tests) as recorder:
                if not recorder.run_tests(order):
                    raise CheckpointFailed(tests[0])
                recorder.ask(Pause())
            self.position = position


def at_start(sandbox: Sandbox, plan: Plan, *, is_checkpoint: bool = False) -> Checkpoint:
    return Checkpoint(sandbox, plan, sandbox.zygote, plan.order(sandbox, is_checkpoint=is_checkpoint))


@contextmanager
def before_tests(
    sandbox: Sandbox, plan: Plan, mutants: Sequence[Mutant] = (), *, is_control: bool = False
) -> Iterator[Checkpoint]:
    """It has collected the tests. A control shares neither addresses, string hashes nor random numbers with others."""
    order = plan.order(sandbox, is_checkpoint=True)._replace(seeds_chance=not is_control)
    with sandbox.fork(sandbox.other_zygote(1) if is_control else sandbox.zygote, is_server=True) as process:
        checkpoint = Checkpoint(sandbox, plan, process, None, mutants)
        with checkpoint.going_on() as recorder:
            if collect(sandbox, recorder, order, mutants):
                recorder.ask(Pause())
        yield checkpoint
        # What the session has set up, it may have to take down.
        with suppress(CheckpointFailed), checkpoint.going_on(plan.suite) as recorder:
            recorder.run_tests(END_SESSION)


class Checkpoints(ExitStack):
    """A sandbox's checkpoints, each made when it is first needed.

    `not_replayed` are the tests that the original has failed, perhaps because their examples were replayed.
    """

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        super().__init__()
        self._sandbox, self._plan = sandbox, plan
        self._before_packages = self.enter_context(Restartable(self._start_before_packages))
        self._before_file = self.enter_context(Restartable(self._start_before_file))
        self._before_tests = self.enter_context(Restartable(partial(before_tests, sandbox, plan)))
        self._unreachable, self._file = len(plan.suite) + 1, ""
        self.not_replayed: frozenset[str] = frozenset()

    def drop(self) -> None:
        self._before_tests.close()
        self._before_file.close()
        self._before_packages.close()

    def get(self, start: Start) -> Checkpoint:
        """Raises Unsuited if the original cannot be brought there."""
        sandbox, plan = self._sandbox, self._plan
        if not sandbox.has_bytecode and Shortcut.KEPT_BYTECODE.is_on:
            self._compile()
        if start.stage is Stage.START:
            return at_start(sandbox, plan)
        if start.stage is Stage.TEST:
            return self._before_test(start.position)
        if not start.file:
            return self._before_packages.get()
        if start.file != self._file:
            self._before_file.close()
            self._file = start.file
        return self._before_file.get()

    def _compile(self) -> None:
        sandbox, plan = self._sandbox, self._plan
        sandbox.workspace.restore(sandbox.workspace.pristine)
        with (
            serially(sandbox, is_needed=plan.footprint.is_shared_by(())),
            recorded(sandbox, sandbox.zygote, lambda *_: FIRST_BUDGET) as recorder,
        ):
            if recorder.collect(plan.order(sandbox, is_checkpoint=True)._replace(writes_bytecode=True)):
                recorder.run_tests(END_SESSION)
        sandbox.keep_bytecode()

    def _start_before_packages(self) -> AbstractContextManager[Checkpoint]:
        imports = self._plan.imports_of(self._sandbox.config.sources)
        packages = imports._replace(names=frozenset(name.partition(".")[0] for name in imports.names))
        return at_start(self._sandbox, self._plan, is_checkpoint=True).before(packages)

    def _start_before_file(self) -> AbstractContextManager[Checkpoint]:
        return self._before_packages.get().before(self._plan.imports_of([self._file]))

    def _before_test(self, position: int) -> Checkpoint:
        held = self._before_tests
        if position >= self._unreachable:
            raise Unsuited
        if held.is_running and held.get().position > position:
            held.close()
        try:
            held.get().advance_to(position, self._plan.replay(self.not_replayed))
        except CheckpointFailed as failed:
            held.close()
            # The first time, a fork may have torn down something that it shared with the checkpoint.
            if failed.step in self.not_replayed:
                self._unreachable = self._plan.positions.get(failed.step, -1) + 1
            self.not_replayed |= {failed.step}
            return self._before_test(position)
        return held.get()
