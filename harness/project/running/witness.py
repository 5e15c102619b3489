"""One mutant run once more under plain pytest, for its tests' full messages and output."""

from dataclasses import replace

from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.plan import Plan
from harness.project.running.checkpoint import at_start
from harness.project.running.process import Process, result_of
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import Record, Verdict, Witness

_MOST_PRINTERS = 10


def witness_of(plan: Plan, candidate: Candidate, sandbox: Sandbox, record: Record) -> Witness:
    is_alone = len(record.shown_by or ()) == 1 and record.failures
    tests = tuple(test for test in plan.suite if test in record.failures) if is_alone else None
    # Shrinking is given more time than a test has, which a hang need not use up.
    plan = replace(plan, explain=True)
    with Process(sandbox, plan, at_start(sandbox, plan), [candidate]) as process:
        process.run_for_messages(tests, is_hasty=record.has_hung)
    steps = enumerate(process.last_run.steps)
    results = [(result_of(step, plan), sandbox.output.printed(index)) for index, step in steps]
    failed = [pair for pair in results if pair[0].verdict is not Verdict.SURVIVED]
    messages = tuple((each.test, each.message) for each, _ in failed if each.test and each.test in record.kills)
    printers = [(each.test, text) for each, text in failed or results if text.strip()][:_MOST_PRINTERS]
    printed = tuple((f"by {test}" if test else "outside the tests", text) for test, text in printers)
    return Witness("", messages=messages, printed=printed)
