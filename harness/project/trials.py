"""A run of pytest, read as verdicts."""

from collections.abc import Sequence, Set

from harness.audit.runner import Result, Trial
from harness.project.footprint import Footprint
from harness.project.suite_run import COLLECTION, SESSION_END, StepRun, SuiteRun, during
from harness.results.verdict import Verdict
from harness.runtime.supervision import Cause


def _result(step: StepRun, footprint: Footprint) -> Result:
    is_test = step.name not in (COLLECTION, SESSION_END)
    test, when = (step.name, "") if is_test else (None, f", {during(step.name)}")
    if step.events and (refusal := next(filter(footprint.is_new_refusal, step.events), None)):
        return Result(test, Verdict.BLOCKED, f"{refusal}{when}")
    if step.lost:
        verdict = Verdict.HUNG if step.lost.is_hang else Verdict.CRASHED
        return Result(test, verdict, f"{step.lost.detail}{when}", stalled=step.lost.cause is Cause.WALL_CLOCK)
    if not step.failure:
        return Result(test, Verdict.SURVIVED)
    if step.failure.is_timeout:
        return Result(test, Verdict.HUNG, "ran past its timeout")
    if is_test:
        return Result(test, Verdict.KILLED, step.failure.summary, step.failure.message, examples=step.failure.examples)
    when = "at import" if step.name == COLLECTION else during(step.name)
    return Result(test, Verdict.CRASHED, f"failed {when} with {step.failure.summary}", step.failure.message)


def trial_of(run: SuiteRun, known: Sequence[str], skipped: Set[str], footprint: Footprint, *, is_whole: bool) -> Trial:
    # How a session ends says something only if it ran every test.
    steps = [step for step in run.steps if is_whole or step.name != SESSION_END or step.refusals]
    # A test that the original skips too is of no interest.
    results = [
        _result(step, footprint)._replace(printed=step.printed) if step.printed else _result(step, footprint)
        for step in steps
        if not (step.skipped and step.name in skipped)
    ]
    ran = run.tests
    broken = tuple(run.collected.errors) if run.collected else ()
    return Trial(
        tuple(result for result in results if result.test or result.verdict is not Verdict.SURVIVED),
        untried=run.planned[len(ran) :] if run.steps[-1].lost else (),
        uncollected=tuple(test for test in known if test.startswith(broken) and test not in skipped) if broken else (),
        has_started=bool(ran),
        is_as_usual=len(ran) == len(run.planned)
        and (not run.collected or run.collected.tests == tuple(known))
        and all(step.skipped == (step.name in skipped) for step in ran),
    )
