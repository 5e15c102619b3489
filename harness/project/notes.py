"""What the reader of a project's audit must know of how its tests were run."""

from collections.abc import Iterator

from harness.project.baseline import Baseline
from harness.project.coverage import Traces
from harness.project.footprint import Footprint
from harness.runtime.confinement.launch import Guards
from harness.wording import counted, some


def _weakness(guards: Guards) -> str | None:
    if not guards.landlock and not guards.monitor:
        return (
            "Only the weaker guard was there, an audit hook: this system has no Landlock, "
            "so C code and the programs that tests start were not confined"
        )
    if not guards.landlock:
        return (
            "Only the weaker guard was there: this system has no Landlock, so a seccomp filter alone confined the tests"
        )
    if not guards.monitor:
        return (
            "Landlock confined the tests' writes. Without seccomp's notifications, only Python's own connections "
            "were confined, and only its own refusals were seen"
        )
    return None


def notes(baseline: Baseline, footprint: Footprint, guards: Guards, sources: int) -> Iterator[str]:
    first = baseline.first
    assert first.collected
    skipped = sum(step.skipped for step in first.tests)
    yield (
        f"{counted(sources, 'source file')}; {counted(len(baseline.tests), 'test')} passed on the unmutated code"
        + (f", and {skipped:,} were skipped" if skipped else "")
    )
    if baseline.textual:
        yield f"Left out, for judging the source's text and not its behaviour: {some(sorted(baseline.textual), 10)}"
    if baseline.dependent:
        yield f"{counted(len(baseline.dependent), 'test')} passed only in order, so those before are run too"
    if first.collected.overridden:
        yield f"pytest ran without {' or '.join(first.collected.overridden)}"
    if first.collected.uses_hypothesis:
        yield "Hypothesis ran under the audit's seed, with no deadline and no database"
    if refused := sorted(event.target for event in footprint.refused | footprint.refused_folders):
        yield f"The tests passed although they could not write to {some(refused, 3)} (--allow-write PATH lets them)"
    if weakness := _weakness(guards):
        yield weakness


def slowdowns(traces: Traces, footprint: Footprint, *, is_forkable: bool) -> Iterator[str]:
    """Why this suite costs more than it might."""
    if not is_forkable:
        yield "Collection leaves a thread, a process or an open file, so each mutant needs a session of its own"
    for tests, cause in (
        (traces.unseen, "may run code that tracing misses, so every mutant meets them"),
        (footprint.sharing, "use a fixed port or an allowed path, so they take turns"),
    ):
        if tests:
            yield f"These {cause}: {some(sorted(tests), 5)}"
