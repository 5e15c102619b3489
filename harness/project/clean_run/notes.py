"""What the reader of a project's audit must know of how its tests were run."""

from collections.abc import Iterator

from harness.project.clean_run.plan import Plan
from harness.project.clean_run.runs import CleanRuns
from harness.runtime.confinement.journal import Access
from harness.runtime.confinement.launch import Protection
from harness.wording import counted, some


def warning_of(protection: Protection) -> str | None:
    """Return what a user must know before a mutant runs."""
    if protection.monitor:
        return None
    told = "On this system the audit cannot watch C code or the programs that tests start, so their connections"
    if not protection.landlock:
        return f"{told} and writes are not confined."
    return f"{told} are not confined. A mutant that fails after it has run either is blocked, and not killed."


def _weakness(protection: Protection) -> str | None:
    if not protection.landlock and not protection.monitor:
        return (
            "Tests were confined only by a Python audit hook: this system has no Landlock, "
            "so C code and the programs that tests start were not confined"
        )
    if not protection.landlock:
        return "This system has no Landlock, so the tests were confined by a seccomp filter alone"
    if not protection.monitor:
        return (
            "Landlock confined the tests' writes. Without seccomp's notifications, only Python's own connections "
            "were confined, and only its own refusals were seen, so a failure after C code or a program ran is no kill"
        )
    return None


def _on_servers(plan: Plan, jobs: int) -> Iterator[str]:
    footprint = plan.footprint
    if footprint.private_databases:
        yield "Each worker had its own test database"
    if plan.workers:
        yield "Each worker had its own id, as under pytest-xdist"
    elif footprint.servers and plan.is_command:
        yield f"Mutants were tried one at a time, since the command uses {some(footprint.servers, 3)}"
    elif footprint.servers and not footprint.asks_for_worker_id:
        yield (
            f"Mutants were tried one at a time, since the tests share {some(footprint.servers, 3)}. To try them side "
            f"by side, have your tests give each worker its own data there, named after PYTEST_XDIST_WORKER"
        )
    elif footprint.servers and jobs > 1:
        yield (
            f"Mutants were tried one at a time, since the tests failed when {jobs} workers ran them side by side with "
            f"pytest-xdist's ids. Each worker needs its own data on {some(footprint.servers, 3)}"
        )


def notes(clean: CleanRuns, plan: Plan, protection: Protection, sources: int, jobs: int) -> Iterator[str]:
    first, footprint = clean.first, plan.footprint
    skipped = sum(step.skipped for step in first.tests)
    tests = clean.tests[0] if plan.is_command else counted(len(clean.tests), "test")
    yield (
        f"{counted(sources, 'source file')}; {tests} passed on the unmutated code"
        + (f", and {skipped:,} {'was' if skipped == 1 else 'were'} skipped" if skipped else "")
    )
    if clean.textual:
        names = some(sorted(clean.textual), 10)
        yield f"These tests check the source's text and not its behaviour, so they were left out: {names}"
    if clean.dependent:
        yield f"{counted(len(clean.dependent), 'test')} passed only after earlier tests"
    if clean.collected.overridden:
        yield f"pytest ran without {' or '.join(clean.collected.overridden)}"
    if clean.collected.uses_hypothesis:
        yield "Hypothesis ran under the audit's seed, with no deadline and no database"
    yield from _on_servers(plan, jobs)
    for access, deed in (
        (Access.REFUSED_WRITE, "write to {}"),
        (Access.REFUSED_ROUTE, "aim a UDP socket at {}"),
        (Access.REFUSED_SIGNAL, "signal process {}"),
    ):
        if refused := sorted(
            each.target for each in footprint.refused | footprint.refused_folders if each.access is access
        ):
            yield f"The tests passed although they could not {deed.format(some(refused, 3))}"
    if weakness := _weakness(protection):
        yield weakness


def slowdowns(plan: Plan) -> Iterator[str]:
    """Why this suite costs more than it might."""
    for tests, cause in (
        (plan.unseen, "may run code that tracing misses, so they run for every mutant"),
        (plan.footprint.sharing, "use a server, a fixed port or an allowed path, so they run serially"),
    ):
        if tests:
            yield f"These {cause}: {some(sorted(tests), 5)}"
