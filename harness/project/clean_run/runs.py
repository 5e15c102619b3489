"""The unmutated tests, run until they have shown that they pass, what they reach and what they depend on."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import NamedTuple, NoReturn

import psutil

from harness.errors import BaselineError, IncompleteError, UsageError
from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.footprint import NEVER_TOLERATED, steady_target
from harness.project.plugin.messages import RunTests
from harness.project.shortcuts import Shortcut
from harness.project.workspace.editing import reformatted
from harness.project.workspace.files import LASTING
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect, collect_order, recorded, serially
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun, during
from harness.runtime.budget import MIB, Budget
from harness.runtime.confinement.journal import Access, Event, Journal
from harness.runtime.pool import Pool
from harness.runtime.supervision import Cause, WorkerLost

# For the first run there is nothing to scale by. This only keeps a broken suite from waiting for ever.
FIRST_BUDGET = Budget(cpu=600, wall=900, memory=max(psutil.virtual_memory().total // 2, 1024 * MIB))
_MOST_NAMED, _SECONDS_AFTER_REFUSAL = 20, 5
# These compile a function from its code or its text.
_COMPILERS = ("numba", "taichi", "torch", "triton")


class Variant(Enum):
    BACKWARDS = auto()
    BACKWARDS_REFORMATTED = auto()
    TRACED = auto()
    REFORMATTED = auto()
    PLAIN = auto()
    BROKEN = auto()


class CleanRun(NamedTuple):
    """`first` is the first run, if there has been one. With `only`, just those tests are run."""

    variant: Variant
    sources: Sequence[Source] = ()
    first: SuiteRun | None = None
    only: tuple[str, ...] | None = None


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


def _stop_soon_after_refusal(
    journal: Journal, on_wait: Callable[[float], None], since: list[float], seconds: float
) -> None:
    """Tests may wait long for a server that they were refused, and the audit will stop anyway."""
    on_wait(seconds)
    if not since and any(event.access in NEVER_TOLERATED for event in journal.everything()):
        since.append(time.monotonic())
    if since and time.monotonic() - since[0] > _SECONDS_AFTER_REFUSAL:
        raise WorkerLost(Cause.WALL_CLOCK, "was stopped after a refusal")


def run_unmutated(sandbox: Sandbox, wanted: CleanRun) -> SuiteRun:
    known = wanted.first.planned if wanted.first else ()
    is_traced, edits = wanted.variant in _TRACED, _edits(wanted)
    # The other runs are left to chance, so that a test which depends on it shows.
    order = collect_order(sandbox)._replace(
        known=known,
        traced=is_traced,
        may_compile=bool(wanted.first and may_compile(wanted.first)),
        recordings=str(sandbox.workspace.folder / LASTING / "examples") if wanted.variant is Variant.TRACED else None,
        seeds_chance=is_traced,
        writes_bytecode=Shortcut.KEPT_BYTECODE.is_on and not (edits or sandbox.has_bytecode),
    )
    # In another order a test may wait for ever for one that comes after it.
    whole = sum(step.wall for step in wanted.first.steps) if wanted.first else FIRST_BUDGET.wall
    budget = replace(FIRST_BUDGET, wall=min(FIRST_BUDGET.wall, 30 + 100 * whole), idle=2 + 10 * whole)
    uses_machine = bool(wanted.first and any(event.is_shared for _, event in wanted.first.events()))
    sandbox.workspace.restore(sandbox.workspace.pristine)
    sandbox.workspace.write(edits)
    with (
        serially(sandbox, is_needed=uses_machine),
        recorded(sandbox, sandbox.zygote, lambda *_: budget) as recorder,
    ):
        recorder.process.on_wait = partial(_stop_soon_after_refusal, sandbox.journal, recorder.process.on_wait, [])
        if collect(sandbox, recorder, order, edits) and (collected := recorder.run.collected):
            has_company = len(sandbox.family()) > 1 or any(each.is_shared for _, each in recorder.run.events())
            if has_company:
                recorder.run.collected = collected._replace(is_forkable=False, libraries=())
            tests = known[::-1] if wanted.variant in _BACKWARDS else wanted.only
            recorder.run_tests(RunTests(tests, watches_state=wanted.variant is Variant.TRACED))
    if order.writes_bytecode:
        sandbox.keep_bytecode()
    recorder.run.errors = sandbox.output.take_errors()
    recorder.run.recordings = order.recordings or ""
    return recorder.run


def _listing(lines: Sequence[str]) -> str:
    more = [f"  and {len(lines) - _MOST_NAMED} more"] if len(lines) > _MOST_NAMED else []
    return "\n".join([*lines[:_MOST_NAMED], *more])


def _refusals(runs: Sequence[SuiteRun], steps: Callable[[str], bool]) -> str:
    """What those steps were refused in the first run, and the options that allow it."""
    found = [(step, event) for step, event in runs[0].events() if event.is_refusal and steps(step)]
    lines = [f"  {during(step)}, it {event}" for step, event in found]
    options = dict.fromkeys(filter(None, (_option_for(event, runs) for _, event in found[:_MOST_NAMED])))
    advice = f"\nIf they must, and mutants may too, add {' '.join(options)}" if options else ""
    return _listing(lines) + advice


def _option_for(event: Event, runs: Sequence[SuiteRun]) -> str | None:
    if event.access in (Access.REFUSED_CONNECTION, Access.REFUSED_ROUTE):
        return f"--allow-connect {shlex.quote(event.target)}"
    return f"--allow-write {shlex.quote(steady_target(event, runs))}" if event.access is Access.REFUSED_WRITE else None


def require_no_servers(runs: Sequence[SuiteRun]) -> None:
    """Stop if the unmutated tests were refused a server, or something that the guard could not check."""
    first_steps: dict[Event, str] = {}
    for step, event in (pair for run in runs for pair in run.events()):
        if event.access in NEVER_TOLERATED:
            first_steps.setdefault(event, step)
    lines = _listing([f"  {during(step)}, it {event}" for event, step in first_steps.items()])
    if options := list(filter(None, (_option_for(event, runs) for event in first_steps))):
        raise UsageError(
            f"the tests use a server that they did not start, so no mutant was tried:\n{lines}\n"
            f"Mutants may destroy anything on that server, in any of its databases.\n"
            f"If you can afford to lose it all, add {' '.join(options[:_MOST_NAMED])}"
        )
    if first_steps:
        raise UsageError(
            f"the tests run a program that cannot be confined, so no mutant was tried:\n{lines}\n"
            f"That happens if we may not read the program's file, if it is for another processor, or if it changes "
            f"its user. Leave such tests out, as with `-- --deselect TEST`."
        )


def _stopped_by_refusals(run: SuiteRun) -> set[str]:
    return {step.name for step in run.steps if step.refusals and (step.problem or step.skipped)}


def _how_it_fails(step: str, runs: Sequence[SuiteRun]) -> str:
    passing = [
        run for run in runs if step not in run.problems and (step in run.planned or run.planned == runs[0].planned)
    ]
    if not passing:
        return f"fails: {step}"
    is_same_suite = len(passing[0].planned) == len(runs[0].planned)
    return f"flaky: {step}" + ("" if is_same_suite else " (or it fails only after other tests)")


def _refuse(runs: Sequence[SuiteRun]) -> NoReturn:
    """Say why the unmutated tests cannot judge a mutant. The first of these runs did not pass."""
    first, start = runs[0], runs[0].steps[0]
    if stopped := _stopped_by_refusals(first):
        raise UsageError(
            f"the tests may change only their own copy of the project, HOME and temporary folder, "
            f"but the unmutated code needs more:\n{_refusals(runs, stopped.__contains__)}"
        )
    if start.failure and start.failure.summary == "pytest refused to start":
        raise UsageError(f"{start.failure.summary}:\n{start.failure.message}")
    if start.failure:
        errors = first.collected.errors if first.collected else {"": start.failure}
        shown = [f"{name}\n{each.message or each.summary}".strip() for name, each in list(errors.items())[:5]]
        shown += [] if first.collected else filter(None, [first.errors])
        raise BaselineError("the unmutated tests cannot be collected, so no mutant was judged:\n" + "\n".join(shown))
    if lost := next((step for step in first.steps if step.lost), None):
        told = f"the unmutated code fails {during(lost.name)}, so no mutant was judged: {lost.problem}"
        raise BaselineError(f"{told}\n{first.errors}".strip())
    if not first.planned:
        raise UsageError("no tests were collected; check --tests, and that pytest finds tests there")
    problems = {name: problem for run in runs for name, problem in run.problems.items()}
    lines = [f"  {_how_it_fails(name, runs)}\n    {problem}" for name, problem in problems.items()]
    refusals = _refusals(runs, lambda _: True)
    overridden = first.collected.overridden if first.collected else ()
    lacking = f", without {' or '.join(overridden)}" if overridden else ""
    hint = f"\nThey ran in a copy of the project{lacking}, with a private HOME that links to your own."
    if refusals:
        hint += f" This was refused, which may be why:\n{refusals}"
    raise BaselineError(f"these tests fail on the unmutated code, so no mutant was judged:\n{_listing(lines)}{hint}")


def _failing(run: SuiteRun) -> set[str]:
    """With the tests that a lost process never came to."""
    return set(run.problems) | (set(run.planned) - {step.name for step in run.steps})


@dataclass(frozen=True)
class CleanRuns:
    """`tests` can judge a mutant: they are neither skipped nor `textual`, which fail on a reformatting of the source.

    `dependent` tests pass only after those before them. `untraceable` ones fail when they are traced.
    """

    runs: Mapping[Variant, SuiteRun]
    tests: tuple[str, ...]
    textual: frozenset[str]
    dependent: frozenset[str]
    untraceable: frozenset[str]

    @property
    def first(self) -> SuiteRun:
        return self.runs[Variant.PLAIN]

    @property
    def distinct_runs(self) -> list[SuiteRun]:
        return list({id(run): run for run in self.runs.values()}.values())

    @cached_property
    def leaking(self) -> frozenset[str]:
        """The tests that leave state behind, or were not seen to leave none."""
        clean = {step.name for step in self.runs[Variant.TRACED].tests if not step.measured.leaks}
        return frozenset(self.first.planned) - clean - self.textual

    @cached_property
    def setting_up(self) -> frozenset[str]:
        """The tests that set up one of the project's fixtures that others share."""
        return frozenset(step.name for step in self.runs[Variant.TRACED].tests if step.measured.trace.sets_up)

    @property
    def least_seconds(self) -> dict[str, float]:
        """Each test's own time, without what it pays for being the first to need something."""
        steps = sorted((step for run in self.distinct_runs for step in run.tests), key=lambda step: -step.wall)
        return {step.name: step.wall for step in steps}

    @classmethod
    def after(
        cls, first: SuiteRun, sources: Sequence[Source], pool: Pool[Sandbox], on_done: Callable[[SuiteRun], None]
    ) -> "CleanRuns":
        run_all = partial(pool.map, run_unmutated, on_done=on_done)
        if first.problems or _stopped_by_refusals(first):
            # Again, to tell a flaky test from a failing one, and a fixed name from one made by chance.
            stopped = {*first.problems, *_stopped_by_refusals(first)}
            failed = CleanRun(Variant.PLAIN, (), first, tuple(test for test in first.planned if test in stopped))
            _refuse([first, *run_all([failed] if failed.only or _stopped_by_refusals(first) else [])])
        both = run_all(
            [CleanRun(variant, sources, first) for variant in (Variant.TRACED, Variant.BACKWARDS_REFORMATTED)]
        )
        runs = {Variant.TRACED: both[0], Variant.BACKWARDS: both[1], Variant.REFORMATTED: both[1]}
        # One run serves for two, unless there is a failure to put down to one or the other.
        if _failing(both[1]):
            apart = (Variant.BACKWARDS, Variant.REFORMATTED)
            runs.update(zip(apart, run_all([CleanRun(variant, sources, first) for variant in apart]), strict=True))
        failing = {variant: _failing(run) for variant, run in runs.items()}
        # A failure is put down to the variant only if it is not chance.
        if any(map(_failing, both)):
            for plain in run_all([CleanRun(Variant.PLAIN, (), first)] * 2):
                if plain.problems:
                    _refuse([plain, first])
        if not _failing(both[1]) <= set().union(*failing.values()):
            _refuse([both[1], first])
        if failing[Variant.REFORMATTED]:
            for again in run_all([CleanRun(Variant.REFORMATTED, sources, first)] * 2):
                if _failing(again) != failing[Variant.REFORMATTED]:
                    _refuse([runs[Variant.REFORMATTED], again])
        return cls._of({Variant.PLAIN: first, **runs}, failing)

    @classmethod
    def _of(cls, runs: Mapping[Variant, SuiteRun], failing: Mapping[Variant, set[str]]) -> "CleanRuns":
        first, textual = runs[Variant.PLAIN], failing[Variant.REFORMATTED]
        for step in runs[Variant.REFORMATTED].steps:
            if step.problem and (step.lost or step.name in (COLLECTION, SESSION_END)):
                raise IncompleteError(
                    f"the suite fails {during(step.name)} when only the source's spelling changes ({step.problem}), "
                    f"so it would fail for every mutant; turn that check off for the audit"
                )
        tests = tuple(dict.fromkeys(step.name for step in first.tests if not step.skipped and step.name not in textual))
        if not tests:
            which = "are skipped or judge only the source's text" if textual else "are skipped"
            raise UsageError(f"all {len(first.planned)} tests {which}, so none can judge a mutant")
        untraceable = failing[Variant.TRACED] | set(first.planned).difference(runs[Variant.TRACED].planned)
        dependent = (failing[Variant.BACKWARDS] - untraceable).intersection(tests)
        return cls(runs, tests, frozenset(textual), frozenset(dependent), frozenset(untraceable))
