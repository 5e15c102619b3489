"""A checkpoint: the original, paused before it has run any test, from which a mutant's process is forked."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial

from harness.mutants.mutant import Mutant
from harness.project.clean_run.coverage import Stage
from harness.project.clean_run.plan import Plan
from harness.project.clean_run.runs import FIRST_BUDGET
from harness.project.plugin.messages import END_SESSION, Collect, Imports, Pause, Resume
from harness.project.shortcuts import Shortcut
from harness.project.workspace.files import Snapshot
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect, recorded, remove_shared_memory, serially
from harness.project.workspace.suite_run import COLLECTION, Recorder
from harness.runtime.restartable import Restartable
from harness.runtime.supervision import WorkerLost


class CheckpointFailed(Exception):
    """The session failed on its way to a checkpoint."""


class Checkpoint:
    """A fork of `process` goes on with `resume`, unless its tests are collected already. `renamed` is as in `Trial`.

    For an explanation, the session may import `mutants` in place of the original.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        process: PytestProcess,
        resume: Collect | Resume | None,
        *,
        mutants: Sequence[Mutant] = (),
        files: Snapshot | None = None,
    ) -> None:
        self._sandbox, self._plan, self._mutants = sandbox, plan, mutants
        self.process, self.resume, self.renamed = process, resume, frozenset[str]()
        self._files = files or sandbox.workspace.pristine

    def put_files_back(self) -> None:
        self._sandbox.workspace.restore(self._files, trusts_guard=Shortcut.PARTIAL_RESTORE.is_on)
        self._sandbox.workspace.write(self._mutants)

    @contextmanager
    def going_on(self, tests: Sequence[str] = ()) -> Iterator[Recorder]:
        """The paused process itself runs in this block. Where it is afterwards is the new checkpoint."""
        sandbox, plan = self._sandbox, self._plan
        recorder = Recorder(
            self.process, sandbox.journal, lambda step, _: FIRST_BUDGET if step == COLLECTION else plan.budget(step)
        )
        self.put_files_back()
        sandbox.journal.clear()
        try:
            with serially(sandbox, is_needed=plan.footprint.is_shared_by(tests)):
                yield recorder
        except WorkerLost as lost:
            recorder.lose(lost)
        finally:
            remove_shared_memory(sandbox.journal)
        if recorder.run.problems:
            raise CheckpointFailed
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


def at_start(sandbox: Sandbox, plan: Plan, *, is_checkpoint: bool = False) -> Checkpoint:
    return Checkpoint(sandbox, plan, sandbox.zygote, plan.order(sandbox, is_checkpoint=is_checkpoint))


@contextmanager
def before_tests(
    sandbox: Sandbox,
    plan: Plan,
    mutants: Sequence[Mutant] = (),
    *,
    is_control: bool = False,
    only: tuple[str, ...] = (),
) -> Iterator[Checkpoint]:
    """It has collected the tests. A control shares neither addresses, string hashes nor random numbers with others."""
    order = plan.order(sandbox, is_checkpoint=True)._replace(seeds_chance=not is_control, only=only)
    with sandbox.fork(sandbox.other_zygote(1) if is_control else sandbox.zygote, is_server=True) as process:
        checkpoint = Checkpoint(sandbox, plan, process, None, mutants=mutants)
        with checkpoint.going_on() as recorder:
            if collect(sandbox, recorder, order, mutants) and recorder.run.collected:
                checkpoint.renamed = recorder.run.collected.renamed
                recorder.ask(Pause())
        yield checkpoint
        # What the session has set up, it may have to take down.
        with suppress(CheckpointFailed), checkpoint.going_on(plan.suite) as recorder:
            recorder.run_tests(END_SESSION)


class Checkpoints(ExitStack):
    """A sandbox's checkpoints, each made when it is first needed."""

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        super().__init__()
        self._sandbox, self._plan = sandbox, plan
        self._before_packages = self.enter_context(Restartable(self._start_before_packages))
        self._before_file = self.enter_context(Restartable(self._start_before_file))
        self._before_tests = self.enter_context(Restartable(partial(before_tests, sandbox, plan)))
        self._file, self._has_failed = "", False
        if not sandbox.has_bytecode and Shortcut.KEPT_BYTECODE.is_on:
            self._compile()

    def drop(self) -> None:
        self._before_tests.close()
        self._before_file.close()
        self._before_packages.close()

    @property
    def can_collect(self) -> bool:
        """Whether there is one at `Stage.COLLECTED`. Collecting may fail while another session is open."""
        try:
            return not self._has_failed and bool(self._before_tests.get())
        except CheckpointFailed:
            self._has_failed = True
            return False

    def get(self, stage: Stage, file: str = "") -> Checkpoint:
        """At `Stage.IMPORT` it has not imported this `file` or, with none, any of the source."""
        if stage is Stage.START:
            return at_start(self._sandbox, self._plan)
        if stage is Stage.COLLECTED:
            return self._before_tests.get()
        if not file:
            return self._before_packages.get()
        if file != self._file:
            self._before_file.close()
            self._file = file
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
        imports = self._plan.imports_of(self._plan.traced)
        packages = imports._replace(names=frozenset(name.partition(".")[0] for name in imports.names))
        return at_start(self._sandbox, self._plan, is_checkpoint=True).before(packages)

    def _start_before_file(self) -> AbstractContextManager[Checkpoint]:
        return self._before_packages.get().before(self._plan.imports_of([self._file]))
