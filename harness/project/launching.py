"""Starting one pytest session in a sandbox, and clearing up after it."""

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from harness.mutants.mutant import Mutant
from harness.project.plugin.messages import Collect, Limit, Resume, WarmUp
from harness.project.sandbox import PytestProcess, Sandbox
from harness.project.suite_run import Recorder, SuiteRun
from harness.runtime.budget import Budget
from harness.runtime.confinement.journal import Access, Journal
from harness.runtime.scratch import remove_tree
from harness.runtime.supervision import WorkerLost
from harness.runtime.usage import COUNTS_WRITES

Budgets = Callable[[str, SuiteRun], Budget]


def collect_order(sandbox: Sandbox, instead: Sequence[str] = ()) -> Collect:
    """For the audit's tests, or for those in the files given `instead`."""
    config = sandbox.config
    tests = [str(sandbox.copy / test) for test in instead or config.layout.tests]
    # A plugin that was loaded early cannot have its asserts rewritten, and pytest would warn of that.
    arguments = ("-W", "ignore::pytest.PytestAssertRewriteWarning", *tests, *config.pytest_args)
    return Collect(arguments, config.seed, config.examples)


@contextmanager
def taking_turns(sandbox: Sandbox, *, is_needed: bool) -> Iterator[None]:
    """One at a time, among all the sandboxes of an audit."""
    if not is_needed:
        yield
        return
    with (sandbox.workspace.folder.parent / "turn").open("wb") as lock:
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
    sandbox: Sandbox, parent: PytestProcess, budgets: Budgets, destinations: frozenset[str] | None = None
) -> Iterator[Recorder]:
    """A fork of `parent`. If it is lost, that ends the block and is noted in its run."""
    sandbox.journal.clear()
    sandbox.guard.policy = policy = replace(sandbox.policy, destinations=destinations)
    with ExitStack() as stack:
        stack.callback(remove_shared_memory, sandbox.journal)
        process = stack.enter_context(sandbox.fork(parent))
        recorder = Recorder(process, sandbox.journal, budgets)
        try:
            if destinations is not None:
                most = budgets("", recorder.run).written
                process.send(Limit(policy, None if COUNTS_WRITES else int(most)))
            yield recorder
        except WorkerLost as lost:
            recorder.lose(lost)


def collect(sandbox: Sandbox, recorder: Recorder, order: Collect | Resume, mutants: Sequence[Mutant]) -> bool:
    """Whether pytest got as far as its tests."""
    collected = recorder.collect(order)
    if collected and collected.uses_hypothesis:
        # Hypothesis reads constants from the files, and must draw what it drew for the original.
        sandbox.workspace.write(mutants, mutated=False)
        recorder.ask(WarmUp())
        sandbox.workspace.write(mutants)
    return collected is not None
