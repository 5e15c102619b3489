"""Starting one pytest session in a sandbox, and clearing up after it."""

import fcntl
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from harness.mutants.mutant import Mutant
from harness.project.plugin.messages import Collect, Limit, ReadConstants, Resume, Start, WorkerId
from harness.project.shortcuts import Shortcut
from harness.project.workspace.layout import Layout
from harness.project.workspace.processes import PytestProcess
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.suite_run import Recorder, SuiteRun
from harness.runtime.budget import Budget
from harness.runtime.confinement.journal import Access, Journal
from harness.runtime.confinement.policy import Policy
from harness.runtime.pool import worker_number
from harness.runtime.scratch import remove_tree
from harness.runtime.supervision import COUNTS_WRITES, WorkerLost


def tests_argument(layout: Layout) -> tuple[str, ...]:
    return tuple(os.path.relpath(layout.root / test, layout.start) for test in layout.tests)


def collect_order(sandbox: Sandbox, workers: int = 0) -> Collect:
    """Given a number of `workers`, the project is told which of them this is."""
    config = sandbox.config
    worker = WorkerId(f"gw{worker_number()}", workers, sandbox.scratch.name.replace("-", ""))
    start = Start(
        arguments=(*tests_argument(config.layout), *config.settings.pytest_options),
        seed=config.seed,
        examples=config.settings.examples,
        as_djangos_runner=config.settings.is_for_djangos_runner,
        keeping_environment=config.keeping_environment,
        rewrites_plugins=not Shortcut.PLAIN_PLUGIN_ASSERTS.is_on,
        worker=worker if workers else None,
    )
    return Collect(start)


@contextmanager
def serially(sandbox: Sandbox, *, is_needed: bool) -> Iterator[None]:
    """One at a time, among all the sandboxes of an audit."""
    if not is_needed:
        yield
        return
    with (sandbox.scratch / "turn").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def remove_shared_memory(journal: Journal) -> None:
    for path in {event.target for event in journal.everything() if event.access is Access.SHARED_MEMORY}:
        if os.path.isdir(path) and not os.path.islink(path):
            remove_tree(path)
        with suppress(OSError):
            os.unlink(path)


@contextmanager
def recorded(
    sandbox: Sandbox, parent: PytestProcess, budgets: Callable[[str, SuiteRun], Budget], policy: Policy | None = None
) -> Iterator[Recorder]:
    """A fork of `parent`. If it is lost, that ends the block and is noted in its run."""
    sandbox.journal.clear()
    sandbox.output.take_errors()
    with ExitStack() as stack:
        stack.callback(remove_shared_memory, sandbox.journal)
        process = stack.enter_context(sandbox.fork(parent, policy=policy))
        recorder = Recorder(process, sandbox.journal, budgets)
        try:
            if not COUNTS_WRITES and math.isfinite(most := budgets("", recorder.run).written):
                process.send(Limit(int(most)))
            yield recorder
        except WorkerLost as lost:
            recorder.lose(lost)


def collect(sandbox: Sandbox, recorder: Recorder, order: Collect | Resume, mutants: Sequence[Mutant]) -> bool:
    """Whether pytest got as far as its tests."""
    collected = recorder.collect(order)
    if collected and collected.uses_hypothesis:
        # A search should meet the examples that the original has passed.
        sandbox.workspace.write(mutants, mutated=False)
        recorder.run.constants = recorder.ask(ReadConstants())
        sandbox.workspace.write(mutants)
    return collected is not None
