"""Each test run twice in a row, and then the suite again, for a suite whose mutants are to share a session."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from harness.mutants.mutant import Source
from harness.project.clean_run.footprint import Footprint
from harness.project.clean_run.runs import CleanRun, CleanRuns, Variant, unmutated_session
from harness.project.plugin.messages import END_SESSION, Lines, Looks, Migrated, RunTests, Settle
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.suite_run import Recorder, StepRun


class Repeats(NamedTuple):
    """`lines` has what each repeatable test ran the second time. The `leaking` tests change the project's own objects.

    Some are `passing_again` after the last. `migrated` is the copy that the run has made of Django's database.
    """

    lines: Mapping[str, Lines]
    leaking: frozenset[str]
    passing_again: tuple[str, ...]
    migrated: Migrated | None


def needs_shared_session(clean: CleanRuns, footprint: Footprint) -> bool:
    """Return whether the set-up holds what a fork cannot have: a connection, a thread, or a server's state."""
    collected, traces = clean.first.collected, [step.measured.trace for step in clean.runs[Variant.TRACED].tests]
    assert collected
    is_held_by_fixture = (
        any(each.opens for each in traces) and sum(each.is_forkable for each in traces) < len(traces) / 2
    )
    is_needed = footprint.uses_server or not collected.is_forkable or is_held_by_fixture
    shortcuts = (Shortcut.IMPORT_CHECKPOINT, Shortcut.SWAPPING, Shortcut.SHARED_SESSION)
    return is_needed and collected.can_jump and all(each.is_on for each in shortcuts)


def _has_python_child(sandbox: Sandbox) -> bool:
    """Such a program may have imported the source, and would keep the original."""
    for pid in sandbox.family()[1:]:
        with suppress(psutil.Error):
            if os.path.basename(psutil.Process(pid).exe()).lower().startswith("python"):
                return True
    return False


def _run_once(recorder: Recorder, test: str) -> list[StepRun]:
    """Several tests may share an id. There is no step if the session has ended."""
    done = len(recorder.run.steps)
    recorder.ask(Settle())
    is_alive = recorder.run_tests(RunTests((test,), is_last=False, looks=Looks(), keeps_fixtures=True))
    return recorder.run.steps[done:] if is_alive else []


def _passing(recorder: Recorder, tests: Sequence[str]) -> tuple[str, ...]:
    done = len(recorder.run.steps)
    recorder.run_tests(RunTests(tuple(tests), is_last=False, keeps_fixtures=True))
    steps = recorder.run.steps[done:]
    failed = {step.name for step in steps if step.problem}
    return tuple(dict.fromkeys(step.name for step in steps if step.name not in failed))


def _is_like(again: StepRun, first: StepRun) -> bool:
    return not (first.problem or again.problem or again.measured.is_spent) and again.skipped == first.skipped


def run_repeats(sandbox: Sandbox, wanted: tuple[CleanRun, Sequence[str], frozenset[str]]) -> Repeats:
    """It takes the run, the tests in order, and those of them to repeat."""
    run, tests, repeated = wanted
    lines: dict[str, Lines] = {}
    leaking, passing_again = set(tests), tuple[str, ...]()
    with unmutated_session(sandbox, run) as recorder:
        for test in tests if recorder.run.collected else ():
            if not (first := _run_once(recorder, test)):
                break
            if any(step.problem for step in first):
                # Some earlier test must not run twice.
                lines.clear()
            if not any(step.measured.leaks for step in first):
                leaking.remove(test)
            if test in repeated and not _has_python_child(sandbox):
                if not (again := _run_once(recorder, test)):
                    break
                if all(map(_is_like, again, first)):
                    lines[test] = again[-1].measured.trace.lines
        else:
            passing_again = _passing(recorder, [test for test in tests if test in lines or test not in repeated])
            recorder.run_tests(END_SESSION)
    return Repeats(lines, frozenset(leaking), passing_again, recorder.run.migrated)


def wanted_repeats(clean: CleanRuns, sources: Sequence[Source]) -> tuple[CleanRun, Sequence[str], frozenset[str]]:
    """A test that needs those before it would not meet what a mutant has left in them."""
    tests = [test for test in dict.fromkeys(clean.first.planned) if test not in clean.textual]
    traces = {step.name: step.measured.trace for step in clean.runs[Variant.TRACED].tests}
    reaching = frozenset(test for test, trace in traces.items() if trace.lines or trace.unseen)
    return CleanRun(Variant.REPEATED, sources, clean.first), tests, reaching - clean.dependent - clean.untraceable
