"""Mutants handed to the pool in batches: first each to its verdict or a pass, then the survivors to the whole suite."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import Any, NamedTuple, TypeVar

from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.cache import Hint
from harness.project.clean_run.coverage import Candidate, TestCoverage
from harness.project.clean_run.imported import originals_imported
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.plan import Plan
from harness.project.running.forecast import Forecast, Kind
from harness.project.running.judge import Passed, judge, judge_once, judge_plainly
from harness.project.running.records import with_row
from harness.project.running.recovery import Recovery
from harness.project.running.runner import Runner
from harness.project.running.schedule import Guesses, groups_of
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import DETECTED, Record, Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH, _MOST_ON_A_SERVER, _FEWEST_BATCHES, _MOST_IN_LOOPS = 64, 16, 16, 4
_EDIT_WIDTH = 100
T = TypeVar("T")
_log = getLogger(__name__)


@dataclass
class Ready:
    """What the unmutated runs have made ready for trying mutants. The first of them took `suite_seconds`."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    suite_seconds: float

    def __post_init__(self) -> None:
        self._runners = ExitStack()
        self._spread: Callable[[Any, Sequence[Any]], Iterator[Any]] | None = None

    def spread(self, task: Callable[[Runner, T], Iterator[Any]], items: Sequence[T]) -> Iterator[Any]:
        """Yield all that the task yields, as it comes. The runners keep their checkpoints until `close_runners`."""
        self._spread = self._spread or self._runners.enter_context(self.pool.within(partial(Runner, self.plan)))
        return self._spread(task, items)

    def close_runners(self) -> None:
        self._spread = None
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


class _Batch(NamedTuple):
    """`hints` has the last killers of some of them, by their ids."""

    candidates: Sequence[Candidate]
    hints: Mapping[str, str]
    full_matrix: bool


def _kind_of(candidate: Candidate) -> Kind:
    return Kind.AT_IMPORT if candidate.tests is None else Kind.USUAL if candidate.tests else Kind.UNREACHED


def _first_quick(batches: Sequence[_Batch]) -> int:
    has_quick = (any(_kind_of(each) is Kind.USUAL for each in batch.candidates) for batch in batches)
    return next((index for index, is_quick in enumerate(has_quick) if is_quick), 0)


def _with_its_row(runner: Runner, candidate: Candidate, record: Record) -> Record:
    if record.verdict not in DETECTED or not record.failures:
        return record
    # Tests that need others would fail for any mutant, and a killer that needs others may be one of many.
    is_enough = candidate.tests and len(record.shown_by or ()) == 1 and record.failures.keys() <= set(candidate.tests)
    tests = candidate.tests if is_enough and runner.passes_together(candidate, candidate.tests or ()) else None
    row = runner.row(candidate if tests else candidate.at_import(), tests)
    killers = [each.test for trial in row for each in trial.failures if each.test and each.verdict is Verdict.KILLED]
    # The search may have given up before it came to these.
    if killers and not record.kills and isinstance(again := judge(candidate, killers, runner), Record) and again.kills:
        record = again
    return with_row(record, row)


def _judge_batch(runner: Runner, batch: _Batch) -> Iterator[tuple[Record | Passed, float]]:
    """Yield each outcome with the seconds that it took."""
    guesses = Guesses(runner.plan.suite)

    def judge_one(candidate: Candidate) -> Record | Passed:
        if runner.plan.is_command:
            return judge_once(candidate, runner)
        outcome = judge(candidate, guesses.of(candidate, batch.hints.get(candidate.mutant.id)), runner)
        if isinstance(outcome, Passed):
            return outcome
        guesses.learn_from(outcome)
        return _with_its_row(runner, candidate, outcome) if batch.full_matrix else outcome

    def judge_carefully(candidate: Candidate, restore: Callable[[], None]) -> Record | Passed:
        record = judge_plainly(candidate, runner, restore)
        # After it has done its damage, any test might fail.
        untried = (test for test in runner.plan.passing if test not in (record.ran or runner.plan.passing))
        return replace(record, untried=tuple(untried)) if batch.full_matrix and record.failures else record

    began = time.monotonic()
    for outcome in Recovery(runner, runner.plan.spoilable).each(batch.candidates, judge_one, judge_carefully):
        yield outcome, time.monotonic() - began
        began = time.monotonic()


def _confirm_survivors(runner: Runner, group: Sequence[Candidate]) -> Iterator[tuple[str, bool]]:
    """Yield each one's id, and whether it passes the whole suite. A group that fails is halved."""
    recovery = Recovery(runner, runner.plan.spoilable)
    with runner.turn() if runner.plan.spoilable else nullcontext():
        passes = runner.passes_whole_suite(group)
        if not recovery.is_sound(group[0]):
            recovery.restore(group)
    if passes or len(group) == 1:
        yield from ((each.mutant.id, passes) for each in group)
    else:
        yield from _confirm_survivors(runner, group[: len(group) // 2])
        yield from _confirm_survivors(runner, group[len(group) // 2 :])


class Dispatcher:
    """`on_done` gets each mutant's record once it is final, and before that whether it has `Passed`.

    A survivor that `is_news` is shown as soon as it is certain.
    """

    def __init__(
        self,
        ready: Ready,
        hints: Mapping[str, Hint],
        on_done: Callable[[Record | Passed], None],
        progress: Progress,
        *,
        is_news: Callable[[Mutant], bool],
        full_matrix: bool,
    ) -> None:
        self._ready, self._hints, self._on_done, self._full_matrix = ready, hints, on_done, full_matrix
        self._is_news = is_news
        self._forecast = Forecast(progress, ready.suite_seconds / ready.pool.jobs)
        self._candidates: dict[str, Candidate] = {}
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}
        self._imported_elsewhere: Mapping[str, str] = {}

    def work_through(self, mutants: Sequence[Mutant]) -> None:
        ready = self._ready
        self._candidates = {mutant.id: ready.coverage.candidate(mutant) for mutant in mutants}
        passed = {id: hint.passed for id, hint in self._hints.items() if hint.passed}
        candidates = [self._narrowed(each) for id, each in self._candidates.items() if id not in passed]
        if ready.plan.unseen:
            ready.close_runners()
            [self._imported_elsewhere] = ready.pool.map(originals_imported, [ready.plan])
        ready.pool.watch = self._forecast.show
        passed |= self._judge("mutants tried", candidates)
        failing = self._confirm(passed)
        self._judge("mutants that fail only the whole suite", [self._candidates[id].at_import() for id in failing])

    def _narrowed(self, candidate: Candidate) -> Candidate:
        """An old survivor need only meet the test files that have changed."""
        plan = self._ready.plan
        if (changed := self._hints.get(candidate.mutant.id, Hint()).changed_files) is None:
            return candidate
        tests = plan.suite if candidate.tests is None else candidate.tests
        return candidate._replace(tests=tuple(test for test in tests if plan.files[test] in changed))

    def _judge(self, stage: str, candidates: Sequence[Candidate]) -> dict[str, Record]:
        """Return the records of those that await the whole suite."""
        if not candidates:
            return {}
        # Neighbours share their killers, and the slowest go first so that no worker is left waiting for them.
        ordered = sorted(
            candidates, key=lambda each: (each.tests is not None, each.mutant.source.path, each.mutant.start)
        )
        batches = [_Batch(batch, self._killers_of(batch), self._full_matrix) for batch in self._ready.batched(ordered)]
        # One of the quick batches goes first all the same, so that the time left can be told early.
        batches.insert(0, batches.pop(_first_quick(batches)))
        _log.info("%s: %s, in %s", stage.capitalize(), f"{len(candidates):,}", counted(len(batches), "group"))
        kinds = {each.mutant.id: _kind_of(each) for each in candidates}
        self._forecast.begin(stage, Counter(kinds.values()))
        passed = {}
        for outcome, seconds in self._ready.spread(_judge_batch, batches):
            record = outcome.record if isinstance(outcome, Passed) else outcome
            self._forecast.count(kinds[record.mutant_id], seconds)
            self._forecast.survivors += record.verdict is Verdict.SURVIVED
            if not isinstance(outcome, Passed):
                self._finish(record)
            elif self._hints.get(record.mutant_id, Hint()).changed_files is not None:
                self._finish(replace(record, ran=self._candidates[record.mutant_id].tests, tried_in_full=False))
            else:
                _log.info("  %s: passes the tests that reach it", record.mutant_id)
                passed[record.mutant_id] = record
                self._forecast.unconfirmed += 1
                self._on_done(outcome)
        return passed

    def _killers_of(self, batch: Sequence[Candidate]) -> dict[str, str]:
        hints = ((each.mutant.id, self._hints.get(each.mutant.id, Hint()).killer) for each in batch)
        return {id: killer for id, killer in hints if killer and killer in self._ready.plan.files}

    def _confirm(self, passed: Mapping[str, Record]) -> list[str]:
        """Return the ids of those that fail the whole suite."""
        survivors = [candidate for id, candidate in self._candidates.items() if id in passed]
        groups = groups_of(survivors) if Shortcut.SHARED_SURVIVORS.is_on else [[each] for each in survivors]
        failing = []
        if groups:
            _log.info("Survivors confirmed: %s, in %s", f"{len(passed):,}", counted(len(groups), "group"))
            self._forecast.unconfirmed = 0
            self._forecast.begin("survivors confirmed", Counter({Kind.USUAL: len(passed)}))
            for id, passes in self._ready.spread(_confirm_survivors, groups):
                self._forecast.count(Kind.USUAL)
                self._forecast.survivors -= not passes
                if passes:
                    self._finish(passed[id])
                else:
                    failing.append(id)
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
        self._on_done(replace(record, ran=ran, reached=None if is_refuted else reached))
