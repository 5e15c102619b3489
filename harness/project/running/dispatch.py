"""Mutants handed to the pool in batches: first each to its verdict or a pass, then the survivors to the whole suite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import TypeVar

from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.cache.results import ResultCache
from harness.project.clean_run.coverage import Candidate, Stage, TestCoverage
from harness.project.clean_run.estimate import warning_of_time
from harness.project.clean_run.plan import Plan
from harness.project.running.forecast import Forecast
from harness.project.running.judge import Unsuited, judge
from harness.project.running.records import Rules
from harness.project.running.results import results_of
from harness.project.running.runner import Runner
from harness.project.running.schedule import Passed
from harness.project.running.survivors import Survivor, are_reached_as_before, groups_of
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH, _FEWEST_BATCHES = 32, 16
T = TypeVar("T")
R = TypeVar("R")
_log = getLogger(__name__)


@dataclass(frozen=True)
class Ready:
    """What the unmutated runs have made ready for trying mutants. Plain pytest takes `suite_seconds`."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    rules: Rules
    suite_seconds: float


def _judge_batch(runner: Runner, candidates: Sequence[Candidate]) -> list[Record | Passed]:
    found = list(judge(candidates, runner, runner.rules))
    runner.end_process()
    return found


def _passes_whole_suite(runner: Runner, group: Sequence[Survivor]) -> bool:
    try:
        run = runner.run_whole_suite([each.candidate for each in group])
    except Unsuited:
        return False
    if any(each.verdict is not Verdict.SURVIVED for each in results_of(run.steps, runner.plan)):
        return False
    traces = ((step.name, step.measured.trace.lines) for step in run.steps)
    return len(group) == 1 or (runner.plan.is_as_usual(run) and are_reached_as_before(group, traces))


def _confirm_survivors(runner: Runner, group: Sequence[Survivor]) -> list[Record | Passed]:
    """A group that shows anything is halved, until it is known whose that is. That mutant is judged anew."""
    if _passes_whole_suite(runner, group):
        runner.end_process()
        return [each.record for each in group]
    if len(group) == 1:
        return _judge_batch(runner, [group[0].candidate._replace(leaks_unseen=True).earlier()])
    return _confirm_survivors(runner, group[: len(group) // 2]) + _confirm_survivors(runner, group[len(group) // 2 :])


def _batched(items: Sequence[T]) -> list[Sequence[T]]:
    """Their size does not depend on the number of workers, so neither does which mutants share a process."""
    size = min(len(items) // _FEWEST_BATCHES + 1, _MOST_TO_A_BATCH)
    return [items[start : start + size] for start in range(0, len(items), size)]


class Dispatcher:
    """`on_done` gets each mutant's record once it is final."""

    def __init__(
        self, ready: Ready, cache: ResultCache | None, on_done: Callable[[Record], None], progress: Progress
    ) -> None:
        self._ready, self._coverage, self._cache, self._on_done = ready, ready.coverage, cache, on_done
        self._forecast = Forecast(progress, ready.suite_seconds / ready.pool.jobs)
        self._mutants: dict[str, Mutant] = {}
        self._passed: dict[str, Passed] = {}
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}

    def work_through(self, mutants: Sequence[Mutant]) -> None:
        self._mutants = {mutant.id: mutant for mutant in mutants}
        known = self._cache.of(mutants) if self._cache else {}
        for outcome in known.values():
            self._take(outcome, is_new=False)
        candidates = [self._coverage.candidate(mutant) for mutant in mutants if mutant.id not in known]
        ready = self._ready
        if warning := warning_of_time(candidates, ready.plan, ready.pool.jobs, first_kill=ready.rules.first_kill):
            _log.warning("%s", warning)
        for each in candidates:
            if each.tests == ():
                record = Record(mutant_id=each.mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=())
                self._take(Passed(record, may_share=True))
        swapped = sorted((each for each in candidates if each.tests), key=lambda each: each.position)
        imported = [each for each in candidates if each.stage is not Stage.TEST]
        for name, share, after in (
            ("mutants swapped in", swapped, imported),
            ("mutants imported afresh", imported, ()),
        ):
            for outcome in self._spread(name, _judge_batch, _batched(share), len(after)):
                self._take(outcome)
        for outcome in self._spread("survivors confirmed", _confirm_survivors, groups_of(self._survivors())):
            self._forecast.survivors -= 1
            self._take(outcome)

    def _survivors(self) -> Iterator[Survivor]:
        for id, mutant in self._mutants.items():
            if passed := self._passed.get(id):
                candidate = self._coverage.candidate(mutant)
                reached_by = frozenset(self._coverage.tests_running(candidate.lines or ()))
                yield Survivor(
                    candidate, reached_by, passed.may_share and Shortcut.SHARED_SURVIVORS.is_on, passed.record
                )

    def _spread(
        self,
        name: str,
        task: Callable[[Runner, Sequence[T]], list[R]],
        batches: Sequence[Sequence[T]],
        sessions_after: int = 0,
    ) -> Iterator[R]:
        """`sessions_after` is how many runs of the suite are known to follow."""
        ready, total = self._ready, sum(map(len, batches))
        if batches:
            _log.info("%s: %s, in %s", name.capitalize(), f"{total:,}", counted(len(batches), "group"))
            self._forecast.begin(name, total, sessions_after)
            ready.pool.watch = self._forecast.show
            for found in ready.pool.within(partial(Runner, ready.plan, ready.rules), task, batches):
                self._forecast.done += len(found)
                yield from found
                if self._cache:
                    self._cache.save()

    def _take(self, outcome: Record | Passed, *, is_new: bool = True) -> None:
        record = outcome.record if isinstance(outcome, Passed) else outcome
        mutant = self._mutants[record.mutant_id]
        if self._cache and is_new:
            self._cache.keep(mutant, outcome)
        # Mutants of one line met the same tests, which may be thousands.
        record = replace(record, ran=self._test_lists.setdefault(record.ran, record.ran))
        self._forecast.survivors += record.verdict is Verdict.SURVIVED
        if isinstance(outcome, Passed):
            self._passed[mutant.id] = outcome._replace(record=record)
        else:
            reached = self._coverage.reaches(mutant)
            is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
            self._on_done(replace(record, reached=None if is_refuted else reached))
