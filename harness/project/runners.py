"""Three ways to run tests on a mutant, from the quickest to the most faithful."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harness.audit.runner import Tests, Trial, Unsuited
from harness.mutants.mutant import Mutant
from harness.project.host import hosting
from harness.project.launching import collect, recorded, taking_turns
from harness.project.outline import first_line, site_of
from harness.project.plan import Plan
from harness.project.plugin.messages import Collect, RunTests, Swap
from harness.project.sandbox import PytestProcess, Sandbox
from harness.project.suite_run import Recorder
from harness.project.trials import trial_of
from harness.results.verdict import Verdict
from harness.runtime.restartable import Restartable


@dataclass(frozen=True)
class _Request:
    mutants: Sequence[Mutant]
    tests: Tests
    first_kill: bool
    detected_as: Verdict | None


def _trial(
    sandbox: Sandbox, plan: Plan, parent: PytestProcess, request: _Request, load: Callable[[Recorder], bool]
) -> Trial:
    """The part that all runners share. `load` gets the mutants into the new process, and says whether it could."""
    footprint = plan.footprint
    sandbox.workspace.write(request.mutants)
    with (
        taking_turns(sandbox, is_needed=footprint.is_shared_by(request.tests)),
        recorded(
            sandbox,
            parent,
            lambda step, run: plan.budget(step, run, request.detected_as),
            footprint.destinations if request.mutants else None,
        ) as recorder,
    ):
        if load(recorder):
            order = RunTests(request.tests, request.first_kill)
            recorder.run_tests(order, goes_on=lambda step: not any(map(footprint.is_new_refusal, step.events)))
    if plan.explain:
        steps = enumerate(recorder.run.steps)
        recorder.run.steps = [replace(step, printed=sandbox.printed(index)) for index, step in steps]
    return trial_of(recorder.run, plan.known, plan.skipped, footprint, is_whole=request.tests is None)


def _new_session(sandbox: Sandbox, plan: Plan, parent: PytestProcess, request: _Request, order: Collect) -> Trial:
    sandbox.workspace.restore(sandbox.workspace.pristine)
    return _trial(sandbox, plan, parent, request, lambda recorder: collect(sandbox, recorder, order, request.mutants))


def _compile_once(sandbox: Sandbox, plan: Plan) -> None:
    if not sandbox.has_bytecode:
        order = plan.order(sandbox, is_shortcut=True)._replace(writes_bytecode=True)
        _new_session(sandbox, plan, sandbox.zygote, _Request((), (), False, None), order)
        sandbox.workspace.keep_bytecode()
        sandbox.has_bytecode = True


class PlainRunner:
    """As plain pytest does it: a new session that imports everything, run to its own exit status."""

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan

    def run(
        self, mutants: Sequence[Mutant], tests: Tests, *, first_kill: bool, detected_as: Verdict | None = None
    ) -> Trial:
        sandbox, plan = self._sandbox, self._plan
        _compile_once(sandbox, plan)
        request = _Request(mutants, tests, first_kill, detected_as)
        return _new_session(sandbox, plan, sandbox.zygote, request, plan.order(sandbox, is_shortcut=False))

    def restart(self) -> None:
        """It keeps nothing from one run to the next."""


class ImportRunner:
    """A new session too, but forked from a process that has imported the tests' libraries already."""

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan
        self._server = Restartable(self._serving)

    @contextmanager
    def _serving(self) -> Iterator[PytestProcess]:
        sandbox = self._sandbox
        _compile_once(sandbox, self._plan)
        sandbox.workspace.restore(sandbox.workspace.pristine)
        with sandbox.fork(sandbox.zygote, is_server=True) as server:
            server.ask(self._plan.preload)
            yield server

    def run(
        self, mutants: Sequence[Mutant], tests: Tests, *, first_kill: bool, detected_as: Verdict | None = None
    ) -> Trial:
        sandbox, plan = self._sandbox, self._plan
        request = _Request(mutants, tests, first_kill, detected_as)
        return _new_session(sandbox, plan, self._server.get(), request, plan.order(sandbox, is_shortcut=True))

    def restart(self) -> None:
        self._server.close()


class SwapRunner:
    """One session collects the tests. Each mutant gets a fork of it, with the mutated functions swapped in."""

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan
        self._host = Restartable(lambda: hosting(sandbox, plan))

    def start_from(self, position: int) -> None:
        """Later forks begin where the suite, run in order, has come after this many tests."""
        is_reused = self._host.is_running and self._host.get().position <= position
        try:
            if not is_reused:
                self.restart()
            self._host.get().advance_to(position)
        except Unsuited:
            self.restart()
            # An earlier fork may have torn down something that the host shares with it.
            if not is_reused:
                raise
            self.start_from(position)

    def run(
        self, mutants: Sequence[Mutant], tests: Tests, *, first_kill: bool, detected_as: Verdict | None = None
    ) -> Trial:
        def swap(recorder: Recorder) -> bool:
            for mutant in mutants:
                functions = tuple((node.name, first_line(node)) for node in site_of(mutant).functions)
                path = mutant.source.path
                if not recorder.ask(Swap(path, functions, path in self._plan.imported_files)):
                    raise Unsuited
            return True

        host = self._host.get()
        host.put_files_back()
        return _trial(self._sandbox, self._plan, host.process, _Request(mutants, tests, first_kill, detected_as), swap)

    def restart(self) -> None:
        self._host.close()
