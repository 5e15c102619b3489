"""What the unmutated runs have shown of each test, gathered for the coverage map and the report."""

from harness.project.clean_run.coverage import Stage, Traces
from harness.project.clean_run.footprint import Footprint
from harness.project.clean_run.repeats import Repeats
from harness.project.clean_run.runs import CleanRuns, Variant, may_compile
from harness.project.shortcuts import Shortcut
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, SuiteRun


def _latest_stage(first: SuiteRun, *, shares_session: bool) -> Stage:
    assert first.collected
    if not (first.collected.can_jump and Shortcut.IMPORT_CHECKPOINT.is_on):
        return Stage.START
    return Stage.TEST if (first.collected.is_forkable or shares_session) and Shortcut.SWAPPING.is_on else Stage.IMPORT


def traces_of(clean: CleanRuns, footprint: Footprint, repeats: Repeats | None) -> Traces:
    forwards, backwards = (
        {step.name: step.measured.trace for step in clean.runs[variant].tests}
        for variant in (Variant.TRACED, Variant.BACKWARDS)
    )
    steps = clean.runs[Variant.TRACED].steps
    outside = [step.measured.trace for step in steps if step.name in (COLLECTION, SESSION_END)]
    unseen = {test for run in (forwards, backwards) for test, trace in run.items() if trace.unseen}
    return Traces(
        {test: trace.lines for test, trace in forwards.items()},
        {test: trace.lines for test, trace in backwards.items()},
        [trace.lines for trace in outside],
        frozenset(unseen | clean.untraceable) - clean.textual,
        any(trace.unseen for trace in outside),
        frozenset(test for test, trace in forwards.items() if trace.is_forkable and footprint.keeps_to_itself),
        clean.dependent,
        may_compile(clean.first),
        clean.leaking | clean.setting_up,
        frozenset(line for trace in forwards.values() for line in trace.shared_lines),
        _latest_stage(clean.first, shares_session=bool(repeats)),
        repeats.lines if repeats else None,
    )


def leaving_state(clean: CleanRuns) -> tuple[str, ...]:
    """Return the tests that later ones may need. When a fixture is set up matters only if the state changes later."""
    tests = list(dict.fromkeys(clean.first.planned))
    last = max((position for position, test in enumerate(tests) if test in clean.leaking), default=-1)
    return tuple(test for test in tests[: last + 1] if test in clean.leaking or test in clean.setting_up)
