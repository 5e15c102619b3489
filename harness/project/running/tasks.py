"""The tasks of a pool process: to judge a batch of mutants, confirm a group of survivors, or get a kill's messages."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from harness.project.clean_run.coverage import Candidate
from harness.project.clean_run.plan import Plan
from harness.project.running.checkpoint import at_start
from harness.project.running.judge import Passed, judge, judge_once, judge_plainly
from harness.project.running.process import Process, result_of
from harness.project.running.records import with_row
from harness.project.running.recovery import Recovery
from harness.project.running.runner import Runner
from harness.project.running.schedule import Guesses
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import DETECTED, Record, Verdict, Witness

_MOST_PRINTERS = 10


class Batch(NamedTuple):
    """Some of them were killed in an earlier audit, and `last_killers` has those tests by the mutants' ids."""

    candidates: Sequence[Candidate]
    last_killers: Mapping[str, str]
    full_matrix: bool


def judge_batch(runner: Runner, batch: Batch) -> Iterator[tuple[Record | Passed, float]]:
    """Yield each outcome with the seconds that it took."""
    guesses = Guesses(runner.plan.suite)

    def judge_one(candidate: Candidate) -> Record | Passed:
        if runner.plan.is_command:
            return judge_once(candidate, runner)
        outcome = judge(candidate, guesses.of(candidate, batch.last_killers.get(candidate.mutant.id)), runner)
        if isinstance(outcome, Passed):
            return outcome
        guesses.learn_from(outcome)
        return _with_its_row(runner, candidate, outcome) if batch.full_matrix else outcome

    def judge_spoiler(candidate: Candidate, restore: Callable[[], None]) -> Record | Passed:
        record = judge_plainly(candidate, runner, restore)
        if not (batch.full_matrix and record.failures and record.ran):
            return record
        # After it has done its damage, any test might fail, so it gets no row.
        return replace(record, untried=tuple(test for test in runner.plan.passing if test not in record.ran))

    began = time.monotonic()
    for outcome in Recovery(runner, runner.plan.spoilable).each(batch.candidates, judge_one, judge_spoiler):
        yield outcome, time.monotonic() - began
        began = time.monotonic()


def _with_its_row(runner: Runner, candidate: Candidate, record: Record) -> Record:
    if record.verdict not in DETECTED or not record.failures:
        return record
    # Tests that need others would fail for any mutant, and a killer that needs others may be one of many.
    reaching = candidate.tests or ()
    fails_alone = len(record.shown_by or ()) == 1 and all(test in reaching for test in record.failures)
    if fails_alone and runner.passes_together(candidate, reaching):
        row = runner.row(candidate, reaching)
    else:
        row = runner.row(candidate.at_import(), None)
    killers = [each.test for trial in row for each in trial.failures if each.test and each.verdict is Verdict.KILLED]
    if killers and not record.kills:
        # The search may have given up before it came to these.
        again = judge(candidate, killers, runner)
        if isinstance(again, Record) and again.kills:
            record = again
    return with_row(record, row)


def confirm_survivors(runner: Runner, group: Sequence[Candidate]) -> Iterator[tuple[str, bool]]:
    """Yield each one's id, and whether it passes the whole suite. A group that fails is halved."""
    recovery = Recovery(runner, runner.plan.spoilable)
    with runner.turn() if runner.plan.spoilable else nullcontext():
        passes = runner.passes_whole_suite(group)
        if not recovery.is_sound(group[0]):
            recovery.restore(group)
    if passes or len(group) == 1:
        yield from ((each.mutant.id, passes) for each in group)
    else:
        yield from confirm_survivors(runner, group[: len(group) // 2])
        yield from confirm_survivors(runner, group[len(group) // 2 :])


def witness_of(plan: Plan, candidate: Candidate, sandbox: Sandbox, record: Record) -> Witness:
    """Run it once more under plain pytest, for its tests' full messages and output."""
    is_alone = len(record.shown_by or ()) == 1 and record.failures
    tests = tuple(test for test in plan.suite if test in record.failures) if is_alone else None
    # Shrinking is given more time than a test has, which a hang need not use up.
    plan = replace(plan, explain=True)
    with Process(sandbox, plan, at_start(sandbox, plan), candidates=[candidate]) as process:
        process.run_for_messages(tests, is_hasty=record.has_hung)
    steps = enumerate(process.last_run.steps)
    results = [(result_of(step, plan), sandbox.output.printed(index)) for index, step in steps]
    failed = [pair for pair in results if pair[0].verdict is not Verdict.SURVIVED]
    messages = tuple((each.test, each.message) for each, _ in failed if each.test and each.test in record.kills)
    printers = [(each.test, text) for each, text in failed or results if text.strip()][:_MOST_PRINTERS]
    printed = tuple((f"by {test}" if test else "outside the tests", text) for test, text in printers)
    return Witness("", messages=messages, printed=printed)
