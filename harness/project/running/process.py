"""A process: a fork of a checkpoint, into which mutants are imported or swapped, and which runs their tests."""

import ast
import re
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from harness.mutants.mutant import Mutant
from harness.mutants.syntax import Function, first_line, lines_of
from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.plan import Plan
from harness.project.plugin.messages import END_SESSION, ReadConstants, Replayed, RunTests, Swap, SwapBack
from harness.project.running.checkpoint import Checkpoint
from harness.project.running.records import Result, Tests, Trial
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, StepRun, SuiteRun, during
from harness.results.record import DETECTED, Verdict
from harness.runtime.budget import Budget
from harness.runtime.confinement.journal import Access, Event
from harness.runtime.supervision import Cause, WorkerLost

_INDENTATION = re.compile(r"[ \t\f]*")
# A few calls of the standard library have no audit event, such as `os.mkfifo` and SQLite's ATTACH.
_SOUNDS_REFUSED = re.compile(r"Permission denied|unable to open database|readonly database")


def _excerpt(mutant: Mutant, function: Function) -> str:
    """That function with the edit, on its own lines and in its own classes. The whole file takes long to compile."""
    source, lines = mutant.source, lines_of(function)
    headings: dict[str, str] = {}
    for block in site_of(mutant).blocks:
        indentation = _INDENTATION.match(source.text, source.line_offsets[block.lineno - 1])
        assert indentation
        headings[indentation[0]] = f"class {block.name}:" if isinstance(block, ast.ClassDef) else "if True:"
    before = "".join(f"{indentation}{heading}\n" for indentation, heading in headings.items())
    start, end = source.line_offsets[lines.start - 1], source.line_offsets[lines.stop - 1]
    edited = source.text[start : mutant.start] + mutant.replacement + source.text[mutant.end : end]
    return before + "\n" * (lines.start - 1 - len(headings)) + edited


def swap_of(mutant: Mutant, imported_files: Container[str]) -> Swap:
    """`imported_files` are imported by the time that the tests are collected."""
    path, functions = mutant.source.path, site_of(mutant).functions
    is_imported = path in imported_files
    keys = tuple((node.name, first_line(node)) for node in functions)
    return Swap(path, keys, is_imported, _excerpt(mutant, functions[0]) if functions else "")


def result_of(step: StepRun, plan: Plan) -> Result:
    is_test = step.name not in (COLLECTION, SESSION_END)
    test, when = (step.name, "") if is_test else (None, f", {during(step.name)}")
    if step.events and (refusal := next(filter(plan.footprint.is_new_refusal, step.events), None)):
        return Result(test, Verdict.BLOCKED, f"{refusal}{when}")
    if step.lost:
        verdict = Verdict.HUNG if step.lost.is_hang else Verdict.CRASHED
        return Result(test, verdict, f"{step.lost.detail}{when}", has_died=step.lost.cause is Cause.DEATH)
    if not (failure := step.failure):
        return Result(test, Verdict.SURVIVED)
    if failure.is_timeout:
        return Result(test, Verdict.HUNG, "ran past its timeout")
    if is_test:
        return Result(test, Verdict.KILLED, failure.summary, failure.message, failure.examples, failure.in_teardown)
    when = "at import" if step.name == COLLECTION else during(step.name)
    return Result(test, Verdict.CRASHED, f"failed {when} with {failure.summary}", failure.message)


def _unless_refused_unseen(result: Result, events: Sequence[Event]) -> Result:
    """For a system that hides refusals. `events` are all those of the result's process."""
    unwatched = next((event for event in events if event.access is Access.UNWATCHED), None)
    if result.verdict not in DETECTED or not (unwatched or _SOUNDS_REFUSED.search(result.message)):
        return result
    failed = f"failed after it {unwatched}" if unwatched else f"failed with {result.evidence}"
    return Result(result.test, Verdict.BLOCKED, f"{failed}, which on this system may mean that a write was refused")


class Process(ExitStack):
    """It serves these `candidates` together or, with none, the original. Closing it ends it.

    If it has yet to collect its tests, it collects `only` those, or all.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        checkpoint: Checkpoint,
        *,
        candidates: Sequence[Candidate] = (),
        only: tuple[str, ...] = (),
    ) -> None:
        super().__init__()
        self._sandbox, self._plan, self._candidates, self._only = sandbox, plan, candidates, only
        self._mutants = [each.mutant for each in candidates]
        self._resume, self._is_swapped = checkpoint.resume, not checkpoint.resume
        self._renamed = checkpoint.renamed
        self._is_alive, self._is_hasty = True, False
        # The lock must be held until the fork is gone, with its ports and connections.
        self._lock, self._is_locked = self.enter_context(ExitStack()), False
        checkpoint.put_files_back()
        sandbox.workspace.write(self._mutants)
        self._recorder = self.enter_context(recorded(sandbox, checkpoint.process, self._budget))
        self.callback(self._finish)

    @property
    def last_run(self) -> SuiteRun:
        return self._recorder.run

    def _budget(self, step: str, run: SuiteRun) -> Budget:
        return self._plan.budget(step, is_hasty=self._is_hasty)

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
            self._is_alive = False

    def swap_in(self) -> bool:
        """For a session that has collected its tests. Return whether that gives what importing the mutant would."""
        [candidate] = self._candidates
        swap = swap_of(candidate.mutant, self._plan.imported_files)
        with self._noting_loss():
            return bool(self._recorder.ask(swap._replace(may_run_in_shared_fixture=candidate.lines is None)))
        return False

    def _replay(self) -> Replayed | None:
        """Hypothesis's tests get the original's examples, and of those only the ones that reach a mutant."""
        replay, lines = self._plan.replay(), [each.lines for each in self._candidates]
        if not replay or not lines:
            return replay
        every = tuple(line for own in lines for line in own or ())
        return replay._replace(lines=every, every_example=None in lines, rebuilds=None in lines)

    def _carry_out(self, order: RunTests, *, is_hasty: bool) -> Trial:
        """Collect the tests if that is still to do, and run those of the order. A hasty run has short time limits."""
        began, plan, recorder = time.monotonic(), self._plan, self._recorder
        recorder.run, self._is_hasty = SuiteRun(), is_hasty
        self._lock_for(order.tests)
        with self._noting_loss():
            if resume := self._resume:
                self._resume = None
                self._is_alive = collect(self._sandbox, recorder, resume._replace(only=self._only), self._mutants)
                self._renamed = recorder.run.collected.renamed if recorder.run.collected else frozenset()
            if self._is_alive:
                seconds = plan.budgets.of_examples(order.tests or plan.suite, is_hasty=is_hasty)
                order = order._replace(example_seconds=seconds)
                if seconds and self._mutants and not order.replay and not is_hasty:
                    # Under plain pytest, Hypothesis would draw the mutant's constants.
                    recorder.ask(ReadConstants())
                self._is_alive = recorder.run_tests(order, plan.footprint.is_new_refusal)
        return self._trial(time.monotonic() - began)

    def _trial(self, seconds: float) -> Trial:
        plan, run = self._plan, self._recorder.run
        results = []
        for step in run.steps:
            result = result_of(step, plan)
            # A test that the original skips too is of no interest.
            is_of_interest = result.test and not (step.skipped and step.name in plan.skipped)
            if is_of_interest or result.verdict is not Verdict.SURVIVED:
                results.append(result)
        if self._mutants and self._sandbox.protection.hides_refusals:
            events = self._sandbox.journal.everything()
            results = [_unless_refused_unseen(result, events) for result in results]
        if run.tests:
            untried = run.planned[len(run.tests) :]
            return Trial(tuple(results), untried=untried, renamed=self._renamed, seconds=seconds)
        uncollected: tuple[str, ...] = ()
        if results and run.steps[0].name == COLLECTION:
            broken = tuple(run.collected.errors) if run.collected and run.collected.errors else ("",)
            uncollected = tuple(test for test in plan.passing if test.startswith(broken))
        return Trial(tuple(results), uncollected=uncollected, renamed=self._renamed, seconds=seconds)

    def search(self, tests: Tests) -> Trial:
        order = RunTests(tests, first_kill=True, is_last=tests is None, replay=self._replay())
        return self._carry_out(order, is_hasty=True)

    def run(self, tests: Tests, *, ends_session: bool = False) -> Trial:
        return self._carry_out(RunTests(tests, first_kill=True, is_last=ends_session), is_hasty=False)

    def run_on(self, tests: Tests) -> Trial:
        """Search, but do not stop at a failure."""
        return self._carry_out(RunTests(tests, replay=self._replay()), is_hasty=True)

    def run_for_messages(self, tests: Tests, *, is_hasty: bool) -> None:
        self._carry_out(RunTests(tests), is_hasty=is_hasty)

    def run_whole_suite(self) -> Trial:
        if replay := self._replay():
            replay = replay._replace(every_example=True)
        return self._carry_out(RunTests(None, first_kill=True, replay=replay), is_hasty=False)

    def original_passes(self, tests: Sequence[str]) -> bool:
        if not (self._is_swapped and self._is_alive):
            return False
        self._sandbox.workspace.write(self._mutants, mutated=False)
        with self._noting_loss():
            self._recorder.process.send(SwapBack())
        order = RunTests(tuple(tests), first_kill=True, is_last=False, replay=self._replay())
        return self._is_alive and not self._carry_out(order, is_hasty=False).failure

    def _finish(self) -> None:
        """Have its fixtures torn down, unless all that they hold is put back anyway."""
        is_needless = self._plan.footprint.keeps_to_itself and self._sandbox.protection.monitor
        if self._is_alive and not self._resume and not is_needless:
            self._is_hasty = False
            with suppress(WorkerLost):
                self._recorder.run_tests(END_SESSION)
