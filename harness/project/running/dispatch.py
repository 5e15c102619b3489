"""Mutants handed to the pool in batches: first each to its verdict or a pass, then the survivors to the whole suite."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import TypeVar

from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.cache import Hint
from harness.project.clean_run.coverage import Candidate, TestCoverage
from harness.project.clean_run.imported import originals_imported
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.plan import Plan
from harness.project.running.forecast import Forecast, Kind
from harness.project.running.judge import Passed
from harness.project.running.runner import Runner
from harness.project.running.schedule import groups_of
from harness.project.running.tasks import Batch, confirm_survivors, judge_batch
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import Record, Verdict
from harness.results.scope import Scope
from harness.runtime.pool import Pool
from harness.runtime.restartable import Restartable
from harness.wording import counted

_MOST_TO_A_BATCH, _MOST_ON_A_SERVER, _FEWEST_BATCHES, _MOST_IN_LOOPS = 64, 16, 16, 4
_EDIT_WIDTH = 100
T = TypeVar("T")
R = TypeVar("R")
_log = getLogger(__name__)


@dataclass
class Ready:
    """A project that is ready for mutants: its pool, and what the unmutated runs showed, in `suite_seconds` each."""

    pool: Pool[Sandbox]
    scope: Scope
    plan: Plan
    coverage: TestCoverage
    suite_seconds: float

    def __post_init__(self) -> None:
        self._runners = Restartable(partial(self.pool.within, partial(Runner, self.plan)))

    def spread(self, task: Callable[[Runner, T], Iterator[R]], items: Sequence[T]) -> Iterator[R]:
        """Yield all that the task yields, as it comes. The runners keep their checkpoints until `close_runners`."""
        return self._runners.get()(task, items)

    def close_runners(self) -> None:
        self._runners.close()

    def batched(self, candidates: Sequence[Candidate]) -> Sequence[Sequence[Candidate]]:
        """Their size does not depend on the number of workers, so neither does which test is tried first."""
        most = _MOST_ON_A_SERVER if self.plan.spoilable else _MOST_TO_A_BATCH
        size, room = min(len(candidates) // _FEWEST_BATCHES + 1, most), 0.0
        batches: list[list[Candidate]] = []
        for candidate in candidates:
            if room <= 0:
                batches.append([])
                room = size
            batches[-1].append(candidate)
            # A loop's mutants may each hang for seconds, and in one batch they would leave the other workers idle.
            room -= max(size / _MOST_IN_LOOPS, 1) if site_of(candidate.mutant).is_in_while else 1
        return batches


def _kind_of(candidate: Candidate) -> Kind:
    return Kind.AT_IMPORT if candidate.tests is None else Kind.USUAL if candidate.tests else Kind.UNREACHED


class Dispatcher:
    """`on_done` gets each mutant's record once it is final, and `on_passed` one that awaits the whole suite.

    A survivor that `is_news` is shown as soon as it is certain.
    """

    def __init__(
        self,
        ready: Ready,
        hints: Mapping[str, Hint],
        progress: Progress,
        *,
        on_done: Callable[[Mutant, Record], None],
        on_passed: Callable[[Mutant, Record], None],
        is_news: Callable[[Mutant], bool],
        full_matrix: bool,
    ) -> None:
        self._ready, self._hints, self._full_matrix = ready, defaultdict(Hint, hints), full_matrix
        self._on_done, self._on_passed, self._is_news = on_done, on_passed, is_news
        self._forecast = Forecast(progress, ready.suite_seconds / ready.pool.jobs)
        self._candidates: dict[str, Candidate] = {}
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}
        self._imported_elsewhere: Mapping[str, str] = {}

    def work_through(self, mutants: Sequence[Mutant]) -> None:
        """Each meets the tests that reach it, and then the whole suite. One that fails only that is judged anew."""
        ready = self._ready
        self._candidates = {mutant.id: ready.coverage.candidate(mutant) for mutant in mutants}
        if ready.plan.unseen:
            ready.close_runners()
            [self._imported_elsewhere] = ready.pool.map(originals_imported, [ready.plan])
        ready.pool.watch = self._forecast.show
        passed = {id: hint.passed for id, hint in self._hints.items() if hint.passed}
        untried = [self._narrowed(candidate) for id, candidate in self._candidates.items() if id not in passed]
        passed |= self._judge("mutants tried", untried)
        failing = self._confirm(passed)
        self._judge("mutants that fail only the whole suite", [candidate.at_import() for candidate in failing])

    def _narrowed(self, candidate: Candidate) -> Candidate:
        """An old survivor need only meet the test files that have changed."""
        plan = self._ready.plan
        if (changed := self._hints[candidate.mutant.id].changed_files) is None:
            return candidate
        tests = plan.suite if candidate.tests is None else candidate.tests
        return candidate._replace(tests=tuple(test for test in tests if plan.files[test] in changed))

    def _batches(self, candidates: Sequence[Candidate]) -> Iterator[Batch]:
        """Neighbours share their killers, and the slowest go first so that no worker is left waiting for them."""
        ordered = sorted(
            candidates, key=lambda each: (each.tests is not None, each.mutant.source.path, each.mutant.start)
        )
        batches = list(self._ready.batched(ordered))
        # One of the quick batches goes first all the same, so that the time left can be told early.
        quick = (index for index, batch in enumerate(batches) if Kind.USUAL in map(_kind_of, batch))
        batches.insert(0, batches.pop(next(quick, 0)))
        for batch in batches:
            last = {each.mutant.id: self._hints[each.mutant.id].killer for each in batch}
            killers = {id: test for id, test in last.items() if test and test in self._ready.plan.files}
            yield Batch(batch, last_killers=killers, full_matrix=self._full_matrix)

    def _judge(self, stage: str, candidates: Sequence[Candidate]) -> dict[str, Record]:
        """Return the records of those that await the whole suite."""
        if not candidates:
            return {}
        batches, kinds = list(self._batches(candidates)), {each.mutant.id: _kind_of(each) for each in candidates}
        _log.info("%s: %s, in %s", stage.capitalize(), f"{len(candidates):,}", counted(len(batches), "group"))
        self._forecast.begin(stage, Counter(kinds.values()))
        passed = {}
        for outcome, seconds in self._ready.spread(judge_batch, batches):
            record = outcome.record if isinstance(outcome, Passed) else outcome
            id = record.mutant_id
            self._forecast.count(kinds[id], seconds)
            self._forecast.survivors += record.verdict is Verdict.SURVIVED
            if not isinstance(outcome, Passed):
                self._finish(record)
            elif self._hints[id].changed_files is not None:
                self._finish(replace(record, ran=self._candidates[id].tests, tried_in_full=False))
            else:
                _log.info("  %s: passes the tests that reach it", id)
                passed[id] = record
                self._forecast.unconfirmed += 1
                self._on_passed(self._candidates[id].mutant, record)
        return passed

    def _confirm(self, passed: Mapping[str, Record]) -> list[Candidate]:
        """Return those that fail the whole suite."""
        if not passed:
            return []
        survivors = [candidate for id, candidate in self._candidates.items() if id in passed]
        groups = groups_of(survivors) if Shortcut.SHARED_SURVIVORS.is_on else [[each] for each in survivors]
        _log.info("Survivors confirmed: %s, in %s", f"{len(passed):,}", counted(len(groups), "group"))
        self._forecast.unconfirmed = 0
        self._forecast.begin("survivors confirmed", Counter({Kind.USUAL: len(passed)}))
        failing = []
        for id, passes in self._ready.spread(confirm_survivors, groups):
            self._forecast.count(Kind.USUAL)
            if passes:
                self._finish(passed[id])
            else:
                self._forecast.survivors -= 1
                failing.append(self._candidates[id])
        return failing

    def _finish(self, record: Record) -> None:
        mutant = self._candidates[record.mutant_id].mutant
        if record.verdict is Verdict.SURVIVED and (cause := self._imported_elsewhere.get(mutant.source.path)):
            record = replace(record, verdict=Verdict.BLOCKED, detail=cause)
        if record.verdict is Verdict.SURVIVED and self._is_news(mutant):
            self._forecast.show((), f"survived: {mutant.place}  {mutant.id}  {mutant.on_one_line(_EDIT_WIDTH)}")
        reached = self._ready.coverage.reaches(mutant)
        is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
        # Mutants of one line met the same tests, which may be thousands.
        ran = self._test_lists.setdefault(record.ran, None if record.ran == self._ready.plan.passing else record.ran)
        self._on_done(mutant, replace(record, ran=ran, reached=None if is_refuted else reached))
