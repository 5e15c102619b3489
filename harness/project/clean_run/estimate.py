"""How long some mutants will take, going by the unmutated run. It is rough."""

from collections.abc import Sequence
from functools import cache

from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.clean_run.plan import Plan
from harness.project.workspace.suite_run import COLLECTION
from harness.wording import about, counted

_WORTH_TELLING_SECONDS = 180
_SECONDS_A_MUTANT, _SECONDS_A_TEST = 0.02, 0.0003
# In runs of a mutant's own tests, confirmation included.
_RUNS_FOR_MATRIX, _RUNS_FOR_FIRST_KILL = 1.5, 0.3


def warning_of_time(candidates: Sequence[Candidate], plan: Plan, jobs: int, *, full_matrix: bool) -> str | None:
    """Return what to tell the user, if it will take long."""

    @cache
    def of_tests(tests: tuple[str, ...] | None) -> float:
        return sum(plan.seconds.get(test, 0) + _SECONDS_A_TEST for test in tests or plan.suite)

    # A checkpoint has loaded pytest and the libraries, which is most of a session's start.
    start = plan.budgets.costs[COLLECTION].wall
    starts = {Stage.START: 3 * start, Stage.IMPORT: start / 4, Stage.COLLECTED: 0}
    tried = [each for each in candidates if each.tests != ()]
    workers = 1 if plan.is_serial else jobs
    fixed = sum(_SECONDS_A_MUTANT + plan.budgets.shared.wall + starts[each.stage] for each in tried) / workers
    tests = sum(of_tests(each.tests) for each in tried) / workers
    first_kills, matrix = fixed + _RUNS_FOR_FIRST_KILL * tests, 2 * fixed + _RUNS_FOR_MATRIX * tests
    if (seconds := matrix if full_matrix else first_kills) < _WORTH_TELLING_SECONDS:
        return None
    told = f"Trying {counted(len(candidates), 'mutant')} will take {about(seconds)}"
    return f"{told}, or {about(first_kills)} without --full-matrix." if full_matrix else f"{told}."
