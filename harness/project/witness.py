"""One mutant run once more, for its tests' full messages and for what they print."""

from dataclasses import replace

from harness.mutants.mutant import Mutant
from harness.project.plan import Plan
from harness.project.runners import PlainRunner
from harness.project.sandbox import Sandbox
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.results.witness import Witness

_MOST_PRINTERS = 10


def witness_of(plan: Plan, mutant: Mutant, sandbox: Sandbox, record: Record) -> Witness:
    runner = PlainRunner(sandbox, replace(plan, explain=True))
    # Shrinking is given more time than a test has, which a hang need not use up.
    detected_as = Verdict.HUNG if record.has_hung else None
    trial = runner.run([mutant], record.ran or None, first_kill=False, detected_as=detected_as)
    kills = record.kills
    messages = tuple((each.test, each.message) for each in trial.failures if each.test and each.test in kills)
    printers = [each for each in trial.failures or trial.results if each.printed.strip()][:_MOST_PRINTERS]
    printed = tuple((f"by {each.test}" if each.test else "outside the tests", each.printed) for each in printers)
    return Witness("", messages=messages, printed=printed)
