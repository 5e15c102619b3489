"""One run of pytest on a mutant, in a confined copy but on the user's terminal. It gives no verdict."""

import math
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

from harness.mutants.mutant import Mutant
from harness.progress import unwatched
from harness.project.cache import Reach
from harness.project.clean_run.coverage import TestCoverage
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.runs import FIRST_BUDGET, traces_of
from harness.project.plugin.messages import Attach
from harness.project.preparation import Preparation
from harness.project.workspace.layout import Layout
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.sessions import collect_order, remove_shared_memory, tests_argument
from harness.runtime.confinement.journal import Access, Event
from harness.runtime.processes import adopt_orphans
from harness.runtime.supervision import WorkerLost

# Someone may sit in the debugger for hours, and can stop a hang with Ctrl-C.
_BUDGET = replace(FIRST_BUDGET, cpu=math.inf, wall=math.inf, idle=math.inf)
_CHOOSES_TESTS = re.compile(r"-[lqsvx]*[km]")
Tell = Callable[[str], None]


def _in_copy(word: str, layout: Layout) -> str:
    """Return an argument that names a path as it must be spelt in the copy, or the original's tests would run."""
    path, mark, rest = word.partition("::")
    if not (os.path.exists(path) and (os.path.isabs(path) or ".." in Path(path).parts or layout.start != Path.cwd())):
        return word
    real = Path(path).resolve()
    return (os.path.relpath(real, layout.start) if real.is_relative_to(layout.top) else str(real)) + mark + rest


def _traced_tests(mutant: Mutant, preparation: Preparation, reach: Reach) -> list[str] | None:
    """Return None if any test may reach it, if none imports it, or if pytest did not get through them all."""
    with patch.dict(os.environ, PYTHONBREAKPOINT="0"):
        pool, run, _ = preparation.run_first(unwatched, traced=[mutant.source])
    pool.close()
    if not (run.collected and run.planned) or run.collected.errors or len(run.tests) < len(run.planned):
        return None
    coverage = TestCoverage(run.planned, traces_of(run, run))
    tests = coverage.candidate(mutant).tests if mutant.source.path in coverage.files else None
    return None if tests is None else reach.keep(mutant, tests, run.collected.root)


def _reaching(mutant: Mutant, preparation: Preparation, reach: Reach, tell: Tell) -> list[str] | None:
    if (tests := reach.known(mutant)) is None and site_of(mutant).functions:
        tell("Running the unmutated tests once, to find those that reach it. To skip that, name tests after --.")
        return _traced_tests(mutant, preparation, reach)
    return tests


@contextmanager
def _passing_signals_on(sandbox: Sandbox) -> Iterator[None]:
    """pytest has a session of its own, so that a mutant can neither signal the user's shell nor type into it."""

    def pass_on(number: int, frame: object) -> None:
        for pid in sandbox.family():
            with suppress(OSError):
                os.kill(pid, number)

    # Ctrl-Z would stop only us, and leave pytest to read what is meant for the shell.
    handlers = {signal.SIGINT: pass_on, signal.SIGWINCH: pass_on, signal.SIGTSTP: lambda *_: None}
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(mutant: Mutant, preparation: Preparation, arguments: Sequence[str], tell: Tell) -> tuple[int, list[Event]]:
    """Return the exit code, and what the tests were refused."""
    adopt_orphans()
    with Sandbox(replace(preparation.sandbox_config(), is_attached=True)) as sandbox:
        sandbox.workspace.write([mutant])
        options = sandbox.config.settings.pytest_options
        order = Attach(collect_order(sandbox).start._replace(arguments=(*options, *arguments)))
        try:
            with sandbox.fork(sandbox.zygote) as process, _passing_signals_on(sandbox):
                process.send(order)
                status = process.wait_for_exit(_BUDGET)
        except WorkerLost as lost:
            tell(f"pytest was stopped, since it {lost.detail}.")
            status = pytest.ExitCode.INTERNAL_ERROR
        finally:
            remove_shared_memory(sandbox.journal)
        refusals = [event for event in dict.fromkeys(sandbox.journal.everything()) if event.is_refusal]
    return status if status >= 0 else 128 - status, refusals


def run_attached(
    mutant: Mutant, given: Sequence[str], layout: Layout, preparation: Preparation, reach: Reach | None, tell: Tell
) -> int:
    """Return pytest's exit code. Unless the `given` arguments choose tests, those that `reach` the mutant run."""
    tell(f"{mutant.id} at {mutant.place}: {mutant.on_one_line(100)}")
    tests: Sequence[str] | None = None
    if any(not word.startswith("-") and os.path.exists(word.partition("::")[0]) for word in given):
        tests = ()
    elif reach and not any(_CHOOSES_TESTS.match(word) for word in given):
        tests = _reaching(mutant, preparation, reach, tell)
        if tests == []:
            tell("No test reaches it, so none was run.")
            return pytest.ExitCode.NO_TESTS_COLLECTED
    arguments = [*(tests_argument(layout) if tests is None else tests), *(_in_copy(word, layout) for word in given)]
    while True:
        status, refusals = _run(mutant, preparation, arguments, tell)
        written = [each.target for each in refusals if each.access is Access.REFUSED_WRITE]
        if not (status and preparation.template.unfold(written)):
            break
        tell("The tests write in HOME or beside the project, so they start again with a private copy of that folder.")
    for event in refusals:
        tell(f"Refused: it {event}.")
    return status
