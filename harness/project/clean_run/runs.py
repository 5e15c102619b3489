"""The unmutated tests, run until they have shown that they pass, what they reach and what they depend on."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.coverage import Stage, TestCoverage, Traces
from harness.project.clean_run.footprint import NEVER_TOLERATED
from harness.project.clean_run.refusals import refuse, stopped_by_refusals, tests_that_can_judge
from harness.project.plugin.messages import END_SESSION, Collect, Collected, Known, Measure, RunTests
from harness.project.shortcuts import Shortcut
from harness.project.workspace.editing import reformatted
from harness.project.workspace.files import LASTING
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.servers import run_reset
from harness.project.workspace.sessions import collect, collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, Recorder, SuiteRun
from harness.runtime.budget import MIB, Budget
from harness.runtime.confinement.journal import Journal
from harness.runtime.pool import Pool, in_parent
from harness.runtime.supervision import Cause, WorkerLost

# For the first run there is nothing to scale by. This only keeps a broken suite from waiting for ever.
FIRST_BUDGET = Budget(cpu=600, wall=900, memory=max(psutil.virtual_memory().total // 2, 1024 * MIB))
_SECONDS_AFTER_REFUSAL = 5
# These compile a function from its code or its text.
_COMPILERS = ("numba", "taichi", "torch", "triton")


class Variant(Enum):
    """A way to run the unmutated tests. Those backwards are traced too. In a `BROKEN` run no source can be imported."""

    BACKWARDS = auto()
    BACKWARDS_REFORMATTED = auto()
    TRACED = auto()
    REFORMATTED = auto()
    PLAIN = auto()
    BROKEN = auto()
    COLLECTED_ONLY = auto()


class CleanRun(NamedTuple):
    """A run that is wanted, after the `first` if there has been one.

    `may_compile` stands in for what the first would show. So many `workers` run at once, each with its id.
    One that runs `beside_first` finds that run's seconds in this file, once it has ended.
    """

    variant: Variant
    sources: Sequence[Source] = ()
    first: SuiteRun | None = None
    may_compile: bool = False
    workers: int = 0
    beside_first: Path | None = None


_RunAll = Callable[[Sequence[CleanRun]], list[SuiteRun]]
_BACKWARDS = (Variant.BACKWARDS, Variant.BACKWARDS_REFORMATTED)
_TRACED = (Variant.TRACED, *_BACKWARDS)
_REWRITTEN: Mapping[Variant, Callable[[Source], str]] = {
    # Written anew, so that it is compiled anew, with probes.
    **dict.fromkeys(_TRACED, lambda source: source.text),
    **dict.fromkeys((Variant.REFORMATTED, Variant.BACKWARDS_REFORMATTED), reformatted),
    Variant.BROKEN: lambda source: "raise OSError",
}


def may_compile(first: SuiteRun) -> bool:
    return any(name in first.modules for name in _COMPILERS)


def _edits(wanted: CleanRun) -> list[Mutant]:
    if not (rewrite := _REWRITTEN.get(wanted.variant)):
        return []
    return [Mutant("", Origin.REGISTRY, "", source, 0, len(source.text), rewrite(source)) for source in wanted.sources]


def may_have_spoiled(run: SuiteRun) -> bool:
    return bool(run.problems) and any(event.is_lasting for _, event in run.events())


def _is_hindered(run: SuiteRun) -> bool:
    return any(event.access in NEVER_TOLERATED for _, event in run.events())


def _order(sandbox: Sandbox, wanted: CleanRun) -> Collect:
    is_main = wanted.variant is Variant.TRACED
    measure = Measure(
        traced=tuple(source.path for source in wanted.sources) if wanted.variant in _TRACED else None,
        may_compile=may_compile(wanted.first) if wanted.first else wanted.may_compile,
        recordings=str(sandbox.workspace.folder / LASTING / "examples") if is_main else None,
        copies_migrated=is_main and bool(wanted.sources) and Shortcut.MIGRATED_COPY.is_on,
    )
    return collect_order(sandbox, wanted.workers)._replace(
        known=Known(wanted.first.planned if wanted.first else ()),
        measure=measure,
        # The other runs are left to chance, so that a test which depends on it shows.
        seeds_chance=is_main,
        writes_bytecode=Shortcut.KEPT_BYTECODE.is_on and not sandbox.has_bytecode,
    )


def _stop_early(process: PytestProcess, journal: Journal, first_seconds: Path | None) -> None:
    """Have it stopped once waiting for it is of no use."""
    on_wait, deadline = process.on_wait, math.inf

    def check(seconds: float) -> None:
        nonlocal deadline
        on_wait(seconds)
        # Tests may wait long for a server that they were refused, and the audit will stop anyway.
        if deadline == math.inf and any(event.access in NEVER_TOLERATED for event in journal.everything()):
            deadline = time.monotonic() + _SECONDS_AFTER_REFUSAL
        if time.monotonic() > deadline:
            raise WorkerLost(Cause.WALL_CLOCK, "was stopped after a refusal")
        # A run beside the first has no limits yet. It can be repeated once it has some.
        with suppress(OSError, ValueError):
            if first_seconds and seconds > 1 + float(first_seconds.read_text()):
                raise WorkerLost(Cause.WALL_CLOCK, "fell behind the first run")

    process.on_wait = check


def _run_collected(sandbox: Sandbox, recorder: Recorder, wanted: CleanRun) -> None:
    collected, first = recorder.run.collected, wanted.first
    assert collected
    if len(sandbox.family()) > 1 or any(event.is_outside for _, event in recorder.run.events()):
        recorder.run.collected = collected._replace(is_forkable=False)
    # A worker may leave it to xdist's controller to point the tests away from the real database.
    if wanted.workers and first and first.collected and not first.collected.variables <= collected.variables:
        return
    forwards = first.planned if first else collected.tests
    tests = forwards[::-1] if wanted.variant in _BACKWARDS else None
    recorder.run_tests(END_SESSION if wanted.variant is Variant.COLLECTED_ONLY else RunTests(tests))


def run_unmutated(sandbox: Sandbox, wanted: CleanRun) -> SuiteRun:
    """In a pool process, make one run from the start of pytest to its end."""
    first, edits, order = wanted.first, _edits(wanted), _order(sandbox, wanted)
    # In another order a test may wait for ever for one that comes after it.
    whole = first.seconds if first else FIRST_BUDGET.wall
    budget = replace(FIRST_BUDGET, wall=min(FIRST_BUDGET.wall, 30 + 100 * whole), idle=2 + 10 * whole)
    uses_machine = bool(first and any(event.is_shared for _, event in first.events()))
    uses_machine |= bool(sandbox.config.servers) and not sandbox.protection.monitor
    policy = replace(sandbox.policy, may_take_addresses=False) if wanted.beside_first else None
    sandbox.workspace.restore(sandbox.workspace.pristine)
    sandbox.workspace.write(edits)
    with serially(sandbox, is_needed=uses_machine and not wanted.workers):
        with recorded(sandbox, sandbox.zygote, lambda *_: budget, policy) as recorder:
            _stop_early(recorder.process, sandbox.journal, wanted.beside_first)
            if collect(sandbox, recorder, order, edits):
                _run_collected(sandbox, recorder, wanted)
        # Side by side, the other workers may still be using the server.
        if (command := sandbox.config.settings.reset) and not wanted.workers and may_have_spoiled(recorder.run):
            in_parent(partial(run_reset, command))
    if order.writes_bytecode:
        sandbox.keep_bytecode(but_of=[edit.source.path for edit in edits])
    sandbox.share_library_bytecode()
    assert order.measure
    return replace(recorder.run, errors=sandbox.output.take_errors(), recordings=order.measure.recordings or "")


def run_first(pool: Pool[Sandbox], wanted: CleanRun, seconds_file: Path | None) -> tuple[SuiteRun, SuiteRun | None]:
    """Return the first run and, given a file for their use, the run backwards that was made beside it.

    Nothing is known of the tests yet. So the second may take no fixed port, and counts only if it needed none.
    """
    if not seconds_file:
        return pool.map(run_unmutated, [wanted])[0], None
    seconds_file.unlink(missing_ok=True)
    beside = wanted._replace(variant=Variant.BACKWARDS_REFORMATTED, beside_first=seconds_file)
    began = time.monotonic()
    first, second = pool.map(
        run_unmutated, [wanted, beside], lambda _: seconds_file.write_text(str(time.monotonic() - began))
    )
    is_hindered = _is_hindered(second) or any(step.lost for step in second.steps)
    has_same_tests = bool(first.collected and second.collected and first.collected.tests == second.collected.tests)
    return first, second if has_same_tests and not is_hindered else None


def pass_side_by_side(first: SuiteRun, pool: Pool[Sandbox]) -> bool:
    """Return whether the tests pass in all of the workers at once, if each has its id."""
    runs = pool.map(run_unmutated, [CleanRun(Variant.PLAIN, first=first, workers=pool.jobs)] * pool.jobs)
    outcomes = [[(step.name, step.problem, step.skipped) for step in run.steps] for run in (first, *runs)]
    return not any(map(_is_hindered, runs)) and all(each == outcomes[0] for each in outcomes)


def has_passed(run: SuiteRun) -> bool:
    return bool(run.planned) and not (_failing(run) or stopped_by_refusals(run))


def _failing(run: SuiteRun) -> set[str]:
    """With the tests that a lost process never came to."""
    return set(run.problems) | (set(run.planned) - {step.name for step in run.steps})


def _plain_run(traced: SuiteRun, sources: Sequence[Source], run_all: _RunAll, kept: Sequence[Path]) -> SuiteRun:
    """Return it if tracing alone is to blame for the traced run's failure. Otherwise say why the tests fail."""
    [plain] = run_all([CleanRun(Variant.PLAIN)])
    if not has_passed(plain):
        refuse([plain, traced], kept)
    [again] = run_all([CleanRun(Variant.TRACED, sources, plain)])
    if has_passed(again):
        refuse([traced, plain], kept)
    return plain


def traces_of(traced: SuiteRun, reversed_run: SuiteRun) -> Traces:
    forwards, backwards = ({step.name: step.measured.trace for step in run.tests} for run in (traced, reversed_run))
    outside = [step.measured.trace for step in traced.steps if step.name in (COLLECTION, SESSION_END)]
    return Traces(
        forwards={test: trace.lines for test, trace in forwards.items()},
        backwards={test: trace.lines for test, trace in backwards.items()},
        outside_tests=[trace.lines for trace in outside],
        unseen=frozenset(test for run in (forwards, backwards) for test, trace in run.items() if trace.unseen),
        unseen_outside_tests=any(trace.unseen for trace in outside),
        may_compile=may_compile(traced),
        shared_lines=frozenset(line for trace in forwards.values() for line in trace.shared_lines),
    )


@dataclass(frozen=True)
class CleanRuns:
    """`tests` can judge a mutant: they are neither skipped nor `textual`, which fail on a reformatting of the source.

    `dependent` tests pass only after those before them. `untraceable` ones fail when they are traced. The `first` run
    has passed: it is the traced one, or else a plain one.
    """

    sources: Sequence[Source]
    first: SuiteRun
    runs: Mapping[Variant, SuiteRun]
    tests: tuple[str, ...]
    textual: frozenset[str]
    dependent: frozenset[str]
    untraceable: frozenset[str]

    @property
    def distinct_runs(self) -> list[SuiteRun]:
        return list({id(run): run for run in (self.first, *self.runs.values())}.values())

    @property
    def collected(self) -> Collected:
        assert self.first.collected
        return self.first.collected

    @cached_property
    def coverage(self) -> TestCoverage:
        suite = [test for test in dict.fromkeys(self.first.planned) if test not in self.textual]
        return TestCoverage(suite, self.traces, self._latest_stage())

    @cached_property
    def traces(self) -> Traces:
        traces = traces_of(self.runs[Variant.TRACED], self.runs[Variant.BACKWARDS])
        unseen = (traces.unseen | self.untraceable) - self.textual
        return replace(traces, unseen=unseen, may_compile=may_compile(self.first))

    def _latest_stage(self) -> Stage:
        """A session that holds a connection, a thread or a child cannot be forked.

        Nor will one do that has started a program or read the source as text: it may hold what the original gave.
        """
        if not (self.collected.can_jump and Shortcut.IMPORT_CHECKPOINT.is_on):
            return Stage.START
        is_fit = self.collected.is_forkable and not self.runs[Variant.TRACED].steps[0].measured.trace.unseen
        return Stage.COLLECTED if is_fit and Shortcut.SWAPPING.is_on else Stage.IMPORT

    @property
    def least_seconds(self) -> dict[str, float]:
        """Each test's own time, without what it pays for being the first to need something."""
        steps = sorted((step for run in self.distinct_runs for step in run.tests), key=lambda step: -step.wall)
        return {step.name: step.wall for step in steps}


def clean_runs(
    traced: SuiteRun, backwards: SuiteRun | None, sources: Sequence[Source], run_all: _RunAll, kept: Sequence[Path]
) -> CleanRuns:
    """Most suites need no more than these two runs. Further ones find out why a test has failed."""
    first = traced if has_passed(traced) else _plain_run(traced, sources, run_all, kept)
    # With no line to trace or to reformat, it would show nothing that a verdict needs.
    if not backwards:
        backwards = run_all([CleanRun(Variant.BACKWARDS_REFORMATTED, sources, first)])[0] if sources else first
    runs = {Variant.TRACED: traced, Variant.BACKWARDS: backwards, Variant.REFORMATTED: backwards}
    # One run serves for two, unless there is a failure to put down to one or the other.
    if _failing(backwards):
        apart = (Variant.BACKWARDS, Variant.REFORMATTED)
        runs.update(zip(apart, run_all([CleanRun(variant, sources, first) for variant in apart]), strict=True))
    failing = {variant: _failing(run) for variant, run in runs.items()}

    # A failure is put down to the variant only if it is not chance.
    if _failing(traced) or _failing(backwards):
        for plain in run_all([CleanRun(Variant.PLAIN, first=first)] * 2):
            if plain.problems:
                refuse([plain, first], kept)
    if not _failing(backwards) <= set().union(*failing.values()):
        refuse([backwards, first], kept)
    if textual := frozenset(failing[Variant.REFORMATTED]):
        for again in run_all([CleanRun(Variant.REFORMATTED, sources, first)] * 2):
            if _failing(again) != textual:
                refuse([runs[Variant.REFORMATTED], again], kept)

    tests = tests_that_can_judge(first, runs[Variant.REFORMATTED], textual)
    untraceable = frozenset(first.planned).difference(traced.planned) | failing[Variant.TRACED]
    dependent = frozenset(tests) & (failing[Variant.BACKWARDS] - untraceable)
    return CleanRuns(sources, first, runs, tests, textual=textual, dependent=dependent, untraceable=untraceable)
