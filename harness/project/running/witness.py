"""Plain runs outside the schedule: one mutant's full messages and output, and the original against a few tests."""

from collections.abc import Sequence
from dataclasses import replace

from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.plugin.messages import RunTests
from harness.project.running.checkpoint import at_start
from harness.project.running.process import Process
from harness.project.running.results import result_of, results_of
from harness.project.running.trial import Purpose, Request
from harness.project.workspace.sandbox import Sandbox
from harness.project.workspace.suite_run import StepRun
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.results.witness import Witness

_MOST_PRINTERS = 10


def _steps(sandbox: Sandbox, plan: Plan, mutants: Sequence[Mutant], request: Request) -> list[StepRun]:
    with Process(sandbox, plan, at_start(sandbox, plan)) as process:
        process.request = request
        process.load(mutants)
        process.run_tests(RunTests(request.tests, first_kill=not mutants))
    return process.run.steps


def first_failure(plan: Plan, sandbox: Sandbox, tests: tuple[str, ...]) -> str | None:
    """Return the first of these that the original fails when the others are not there."""
    results = results_of(_steps(sandbox, plan, (), Request(Purpose.CONTROL, tests)), plan)
    return next((each.test or tests[-1] for each in results if each.verdict is not Verdict.SURVIVED), None)


def witness_of(plan: Plan, mutant: Mutant, sandbox: Sandbox, record: Record) -> Witness:
    # What the original leaves behind may be what a killer needs.
    tests = tuple(test for test in plan.suite if test in {*record.ran, *plan.leaking}) if record.ran else None
    # Shrinking is given more time than a test has, which a hang need not use up.
    steps = _steps(sandbox, replace(plan, explain=True), [mutant], Request(Purpose.SEARCH, tests, hung=record.has_hung))
    results = [(result_of(step, plan), sandbox.output.printed(index)) for index, step in enumerate(steps)]
    failed = [pair for pair in results if pair[0].verdict is not Verdict.SURVIVED]
    messages = tuple((each.test, each.message) for each, _ in failed if each.test and each.test in record.kills)
    printers = [(each.test, text) for each, text in failed or results if text.strip()][:_MOST_PRINTERS]
    printed = tuple((f"by {test}" if test else "outside the tests", text) for test, text in printers)
    return Witness("", messages=messages, printed=printed)
