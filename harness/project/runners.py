"""The ways to run tests on a mutant, from the most faithful to the quickest."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from harness.audit.runner import Tests, Trial, Unsuited
from harness.mutants.mutant import Mutant
from harness.project.host import Host, HostFailed, before_import, with_tests_collected
from harness.project.launching import collect, recorded, taking_turns
from harness.project.plan import Plan
from harness.project.plugin.messages import Collect, Resume, RunTests, Shortcuts, SwapBack
from harness.project.sandbox import PytestProcess, Sandbox
from harness.project.suite_run import Recorder
from harness.project.swaps import swap_of
from harness.project.trials import trial_of
from harness.results.verdict import Verdict
from harness.runtime.restartable import Restartable

_MOST_SPARED = 5


class _Request(NamedTuple):
    mutants: Sequence[Mutant]
    order: RunTests
    detected_as: Verdict | None = None


class PlainRunner:
    """As plain pytest does it: a new session that imports everything, run to its own exit status.

    `lines` holds, by id, those where a mutant matters. They are None for one whose effect may show anywhere.
    """

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        self._sandbox, self._plan = sandbox, plan
        self._spared: frozenset[str] = frozenset()
        self.lines: Mapping[str, tuple[tuple[str, int], ...] | None] = {}

    def run(
        self,
        mutants: Sequence[Mutant],
        tests: Tests,
        *,
        first_kill: bool,
        detected_as: Verdict | None = None,
        shortcuts: bool = False,
    ) -> Trial:
        order = RunTests(tests, first_kill, self._shortcuts(mutants) if shortcuts else None)
        return self._run(_Request(mutants, order, detected_as))

    def spare(self, test: str) -> None:
        self._spared |= {test}

    def restart(self) -> None:
        """It keeps nothing from one run to the next."""

    def _shortcuts(self, mutants: Sequence[Mutant]) -> Shortcuts | None:
        """Where they have failed in several tests, they are not worth it."""
        if len(self._spared) > _MOST_SPARED:
            return None
        each = [self.lines.get(mutant.id) for mutant in mutants]
        lines = tuple(line for own in each for line in own or ())
        return Shortcuts(self._plan.recordings, self._spared, lines, rebuilds=None in each)

    def _run(self, request: _Request) -> Trial:
        self._compile_once()
        shortcuts = request.order.shortcuts
        order = self._plan.order(self._sandbox, is_shortcut=bool(shortcuts and shortcuts.is_lean))
        return self._new_session(self._sandbox.zygote, request, order)

    def _compile_once(self) -> None:
        if not self._sandbox.has_bytecode:
            order = self._plan.order(self._sandbox, is_shortcut=True)._replace(writes_bytecode=True)
            self._new_session(self._sandbox.zygote, _Request((), RunTests(())), order)
            self._sandbox.keep_bytecode()

    def _new_session(self, parent: PytestProcess, request: _Request, order: Collect) -> Trial:
        self._sandbox.workspace.restore(self._sandbox.workspace.pristine)
        return self._trial(parent, request, lambda recorder: collect(self._sandbox, recorder, order, request.mutants))

    def _trial(self, parent: PytestProcess, request: _Request, load: Callable[[Recorder], bool]) -> Trial:
        """`load` gets the mutants into the new process, and says whether it could."""
        sandbox, plan, footprint, tests = self._sandbox, self._plan, self._plan.footprint, request.order.tests
        seconds = plan.budgets.of_examples(
            plan.suite if tests is None else tests, hung_before=request.detected_as is Verdict.HUNG
        )
        began = time.monotonic()
        sandbox.workspace.write(request.mutants)
        with (
            taking_turns(sandbox, is_needed=footprint.is_shared_by(tests)),
            recorded(sandbox, parent, lambda step, run: plan.budget(step, run, request.detected_as)) as recorder,
        ):
            if load(recorder):
                order = request.order._replace(example_seconds=seconds)
                recorder.run_tests(order, goes_on=lambda step: not any(map(footprint.is_new_refusal, step.events)))
        if plan.explain:
            steps = enumerate(recorder.run.steps)
            recorder.run.steps = [step._replace(printed=sandbox.printed(index)) for index, step in steps]
        trial = trial_of(recorder.run, plan.known, plan.skipped, footprint, is_whole=tests is None)
        return trial._replace(seconds=time.monotonic() - began)


class ConfirmingRunner(PlainRunner):
    """Its one shortcut is that Hypothesis does not draw again the examples that it drew for the original."""

    def _shortcuts(self, mutants: Sequence[Mutant]) -> Shortcuts | None:
        shortcuts = super()._shortcuts(mutants)
        return shortcuts._replace(is_lean=False) if shortcuts and self._plan.budgets.examples else None


class ImportRunner(PlainRunner):
    """The source is imported afresh too, but in a fork of a session that has done all that comes before."""

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        super().__init__(sandbox, plan)
        self._parents = Restartable(self._serving)

    @contextmanager
    def _serving(self) -> Iterator[tuple[PytestProcess, Host | None]]:
        """A process with the tests' libraries loaded and, if it is fit to be forked, a session started in that."""
        sandbox, host = self._sandbox, None
        self._compile_once()
        sandbox.workspace.restore(sandbox.workspace.pristine)
        with sandbox.fork(sandbox.zygote, is_server=True) as server, ExitStack() as stack:
            server.ask(self._plan.preload)
            if self._plan.footprint.keeps_to_itself:
                with suppress(HostFailed):
                    host = stack.enter_context(before_import(sandbox, self._plan, server))
            yield server, host

    def _run(self, request: _Request) -> Trial:
        server, host = self._parents.get()
        if not host:
            return self._new_session(server, request, self._plan.order(self._sandbox, is_shortcut=True))
        host.put_files_back()
        order = Resume()
        return self._trial(
            host.process, request, lambda recorder: collect(self._sandbox, recorder, order, request.mutants)
        )

    def restart(self) -> None:
        self._parents.close()


class SwapRunner(PlainRunner):
    """One session runs the suite on the original. Each mutant gets a fork of it, with its functions swapped in.

    Forks begin once it has run `start` tests.
    """

    def __init__(self, sandbox: Sandbox, plan: Plan) -> None:
        super().__init__(sandbox, plan)
        self._host = Restartable(lambda: with_tests_collected(sandbox, plan))
        self.start = 0

    def _shortcuts(self, mutants: Sequence[Mutant]) -> Shortcuts | None:
        shortcuts = super()._shortcuts(mutants)
        return shortcuts._replace(every_example=False) if shortcuts and shortcuts.lines else shortcuts

    def _advanced_host(self) -> Host:
        if self._host.is_running and self._host.get().position > self.start:
            self.restart()
        is_reused, shortcuts = self._host.is_running, self._shortcuts(())
        try:
            self._host.get().advance_to(self.start, shortcuts)
        except HostFailed as failed:
            self.restart()
            # An earlier fork may have torn down something that the host shares with it.
            if not is_reused:
                if not shortcuts or failed.step in self._spared:
                    raise
                self.spare(failed.step)
            return self._advanced_host()
        return self._host.get()

    def _swap(self, recorder: Recorder, mutant: Mutant) -> bool:
        return bool(recorder.ask(swap_of(mutant, is_imported=mutant.source.path in self._plan.imported_files)))

    def _run(self, request: _Request) -> Trial:
        def swap(recorder: Recorder) -> bool:
            for mutant in request.mutants:
                if not self._swap(recorder, mutant):
                    raise Unsuited
            return True

        host = self._advanced_host()
        host.put_files_back()
        return self._trial(host.process, request, swap)

    def run_in_order(self, mutant: Mutant, last: str, detected_as: Verdict | None) -> Trial:
        """With no test left out from `start` on, and no shortcut in the last."""
        stop, shortcuts = self._plan.positions[last] + 1, self._shortcuts([mutant])
        order = RunTests(
            self._plan.suite[self.start : stop],
            shortcuts=shortcuts and shortcuts._replace(spared=shortcuts.spared | {last}),
            following=self._plan.following(stop),
        )
        return self._run(_Request([mutant], order, detected_as))

    def killed_in_turn(self, pairs: Sequence[tuple[Mutant, str]]) -> set[str]:
        """The ids of the mutants that fail their test, with no shortcut, where the original passes it just after.

        All share one fork, which costs more than many tests do. So a pass here proves nothing.
        """
        plan, host, killed = self._plan, self._advanced_host(), set()
        host.put_files_back()
        with (
            taking_turns(self._sandbox, is_needed=plan.footprint.is_shared_by([test for _, test in pairs])),
            recorded(self._sandbox, host.process, partial(plan.budget, detected_as=Verdict.HUNG)) as recorder,
        ):
            for mutant, test in pairs:
                order = RunTests((test,), following=plan.following(plan.positions[test] + 1))
                is_swapped = self._swap(recorder, mutant)
                mutated = recorder.advance(order)
                recorder.ask(SwapBack())
                if any(step.failure for step in recorder.advance(order)):
                    break
                if is_swapped and any(step.failure for step in mutated) and not any(step.events for step in mutated):
                    killed.add(mutant.id)
            recorder.run_tests(RunTests(()), lambda _: True)
        return killed

    def restart(self) -> None:
        self._host.close()
