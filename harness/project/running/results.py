"""The steps of a pytest process, read as results."""

from collections.abc import Iterator, Sequence

from harness.project.clean_run.plan import Plan
from harness.project.running.trial import Result
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, StepRun, during
from harness.results.verdict import Verdict
from harness.runtime.supervision import Cause


def result_of(step: StepRun, plan: Plan) -> Result:
    is_test = step.name not in (COLLECTION, SESSION_END)
    test, when = (step.name, "") if is_test else (None, f", {during(step.name)}")
    leaks, failure = step.measured.leaks, step.failure
    if step.events and (refusal := next(filter(plan.footprint.is_new_refusal, step.events), None)):
        return Result(test, Verdict.BLOCKED, f"{refusal}{when}")
    if step.lost:
        verdict = Verdict.HUNG if step.lost.is_hang else Verdict.CRASHED
        return Result(test, verdict, f"{step.lost.detail}{when}", stalled=step.lost.cause is Cause.WALL_CLOCK)
    if not failure:
        return Result(test, Verdict.SURVIVED, leaks=leaks)
    if failure.is_timeout:
        return Result(test, Verdict.HUNG, "ran past its timeout", leaks=leaks)
    if is_test:
        killed = Result(test, Verdict.KILLED, failure.summary, failure.message, leaks=leaks)
        return killed._replace(examples=failure.examples, in_teardown=failure.in_teardown)
    when = "at import" if step.name == COLLECTION else during(step.name)
    return Result(test, Verdict.CRASHED, f"failed {when} with {failure.summary}", failure.message)


def results_of(steps: Sequence[StepRun], plan: Plan) -> Iterator[Result]:
    for step in steps:
        result = result_of(step, plan)
        # A test that the original skips too is of no interest, unless it changes what others see.
        is_as_usual = not result.test or (step.skipped and step.name in plan.skipped and not result.leaks)
        if result.verdict is not Verdict.SURVIVED or not is_as_usual:
            yield result
