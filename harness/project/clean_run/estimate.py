"""How long some mutants will take, going by the unmutated run. It is rough: docs/speed.md says how far off."""

from collections.abc import Sequence
from functools import cache

from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.clean_run.plan import Plan
from harness.project.workspace.suite_run import COLLECTION
from harness.wording import about, counted

_WORTH_TELLING_SECONDS = 180
_SECONDS_A_MUTANT, _SECONDS_A_TEST = 0.02, 0.0003
# In runs of a mutant's own tests, confirmation included.
_RUNS_FOR_MATRIX, _RUNS_FOR_FIRST_KILL = 1.3, 0.4
# In runs of the whole suite: for survivors, checkpoints, and the tests before a killer.
_SUITES_A_MUTANT = 0.1


def seconds_for(candidates: Sequence[Candidate], plan: Plan, *, first_kill: bool) -> float:
    """Return the time on one worker."""
    start = plan.budgets.costs[COLLECTION].wall

    @cache
    def of_tests(tests: tuple[str, ...]) -> float:
        return sum(plan.seconds.get(test, 0) + _SECONDS_A_TEST for test in tests)

    suite, runs = of_tests(plan.suite), _RUNS_FOR_FIRST_KILL if first_kill else _RUNS_FOR_MATRIX

    def of_new(candidate: Candidate) -> float:
        return runs * (suite if candidate.tests is None else of_tests(candidate.tests)) + _SUITES_A_MUTANT * suite

    # A checkpoint has loaded pytest and the libraries, which is most of a session's start.
    starts = {Stage.START: 3 * start, Stage.IMPORT: start / 4, Stage.TEST: 0}
    if plan.shares_session:
        # A session of its own has its fixtures to set up and, on a server that lasts, a control.
        starts[Stage.IMPORT] += plan.budgets.shared.wall + (suite if plan.footprint.servers else 0)
    return sum(
        _SECONDS_A_MUTANT + starts[each.stage] + (of_tests(each.recheck.tests) * runs if each.recheck else of_new(each))
        for each in candidates
        if each.tests != ()
    )


def warning_of_time(candidates: Sequence[Candidate], plan: Plan, jobs: int, *, first_kill: bool) -> str | None:
    """Return what to tell the user, if it will take long."""
    workers = (
        1 if plan.footprint.sharing.issuperset(plan.suite) or (plan.is_serial and plan.footprint.servers) else jobs
    )
    matrix, first = (seconds_for(candidates, plan, first_kill=each) / workers for each in (False, True))
    if (seconds := first if first_kill else matrix) < _WORTH_TELLING_SECONDS:
        return None
    told = f"Trying {counted(len(candidates), 'mutant')} will take {about(seconds)}"
    return f"{told}." if first_kill else f"{told}, or {about(first)} with --first-kill."
