"""Mutants handed to the pool in batches: first each to its verdict or a pass, then the survivors to the whole suite."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import TypeVar

from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.cache import Hint
from harness.project.clean_run.coverage import Candidate, Recheck, Stage, TestCoverage, checkpoint_before
from harness.project.clean_run.estimate import warning_of_time
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.plan import Plan
from harness.project.running.forecast import Forecast
from harness.project.running.judge import Unsuited
from harness.project.running.records import Rules
from harness.project.running.recovery import Recovery
from harness.project.running.results import results_of
from harness.project.running.runner import Runner
from harness.project.running.schedule import Passed
from harness.project.running.session_runner import SessionRunner
from harness.project.running.shared_session import judge_in_shared_sessions
from harness.project.running.survivors import Survivor, are_reached_as_before, groups_of
from harness.project.running.trial import Purpose, Trial
from harness.project.shortcuts import Shortcut
from harness.project.workspace.sandbox import Sandbox
from harness.results.record import Failure, Record
from harness.results.verdict import Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH, _FEWEST_BATCHES, _MOST_IN_LOOPS, _MOST_TO_A_SESSION = 32, 16, 4, 64
T = TypeVar("T")
_log = getLogger(__name__)


@dataclass(frozen=True)
class Ready:
    """What the unmutated runs have made ready for trying mutants. Plain pytest takes `suite_seconds`."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    rules: Rules
    suite_seconds: float


_Found = Record | Passed | Candidate
"""A candidate has come back for a recheck, or from a shared session."""


def _record(outcome: Record | Passed) -> Record:
    return outcome.record if isinstance(outcome, Passed) else outcome


def _judge_batch(runner: Runner, candidates: Sequence[Candidate]) -> Iterator[list[_Found]]:
    return Recovery(runner, runner.rules).judge(candidates)


def _share_session(runner: Runner, candidates: Sequence[Candidate]) -> Iterator[list[_Found]]:
    recovery = Recovery(runner, runner.rules)
    session = SessionRunner(runner, recovery)
    with recovery.turn():
        for outcome in judge_in_shared_sessions(candidates, session, runner.rules):
            yield [outcome]


def _passes_whole_suite(runner: Runner, group: Sequence[Survivor]) -> bool:
    try:
        run = runner.run_whole_suite([each.candidate for each in group])
    except Unsuited:
        return False
    if any(each.verdict is not Verdict.SURVIVED for each in results_of(run.steps, runner.plan)):
        return False
    traces = ((step.name, step.measured.trace.lines) for step in run.steps)
    return len(group) == 1 or (runner.plan.is_as_usual(run) and are_reached_as_before(group, traces))


def _confirm_survivors(runner: Runner, group: Sequence[Survivor]) -> Iterator[list[_Found]]:
    """A group that shows anything is halved, until it is known whose that is. That mutant is judged anew."""
    recovery = Recovery(runner, runner.rules)
    with recovery.turn():
        recovery.note([each.candidate.mutant for each in group], Trial(Purpose.SEARCH, (), may_spoil=True))
        if passes := _passes_whole_suite(runner, group):
            yield [each.record for each in group]
    if passes:
        return
    if len(group) == 1:
        yield from _judge_batch(runner, [group[0].candidate._replace(leaks_unseen=True).earlier()])
    else:
        yield from _confirm_survivors(runner, group[: len(group) // 2])
        yield from _confirm_survivors(runner, group[len(group) // 2 :])


def _batched(candidates: Sequence[Candidate]) -> Sequence[Sequence[Candidate]]:
    """Their size does not depend on the number of workers, so neither does which mutants share a process."""
    size = min(len(candidates) // _FEWEST_BATCHES + 1, _MOST_TO_A_BATCH)
    batches: list[list[Candidate]] = []
    room = 0.0
    for candidate in candidates:
        if room <= 0:
            batches.append([])
            room = size
        batches[-1].append(candidate)
        # A loop's mutants may each hang for a second, and in one batch they would leave the other workers idle.
        room -= max(size / _MOST_IN_LOOPS, 1) if site_of(candidate.mutant).is_in_while else 1
    return batches


def _dealt(items: Sequence[T], workers: int, tests: int) -> Sequence[Sequence[T]]:
    """A shared session costs two runs of the suite, so a long suite takes more mutants to a session."""
    hands = workers * math.ceil(len(items) / workers / max(tests, _MOST_TO_A_SESSION))
    return [items[first::hands] for first in range(min(hands, len(items)))]


class Dispatcher:
    """`on_done` gets each mutant's record once it is final."""

    def __init__(
        self, ready: Ready, hints: Mapping[str, Hint], on_done: Callable[[Record], None], progress: Progress
    ) -> None:
        self._ready, self._coverage, self._hints, self._on_done = ready, ready.coverage, hints, on_done
        self._forecast = Forecast(progress, ready.suite_seconds / ready.pool.jobs)
        self._candidates: dict[str, Candidate] = {}
        self._passed: dict[str, Passed] = {}
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}

    def work_through(self, mutants: Sequence[Mutant]) -> None:
        self._candidates = {mutant.id: self._coverage.candidate(mutant) for mutant in mutants}
        candidates = list(self._needs_trying(list(self._candidates.values())))
        ready = self._ready
        if ready.plan.shares_session:
            # There a mutant costs little more than its recheck would.
            candidates = [each._replace(recheck=None) if each.stage is Stage.TEST else each for each in candidates]
        if warning := warning_of_time(candidates, ready.plan, ready.pool.jobs, first_kill=ready.rules.first_kill):
            _log.warning("%s", warning)
        for each in candidates:
            if each.tests == () and not each.recheck:
                record = Record(mutant_id=each.mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=())
                self._take(Passed(record, may_share=True))
        swapped = sorted(
            (each for each in candidates if each.stage is Stage.TEST and (each.tests or each.recheck)),
            key=lambda each: each.start,
        )
        imported = [each for each in candidates if each.stage is not Stage.TEST]
        if ready.plan.shares_session:
            workers = 1 if ready.plan.is_serial else ready.pool.jobs
            task, batches = _share_session, _dealt(swapped, workers, len(ready.plan.suite))
        else:
            task, batches = _judge_batch, _batched(swapped)
        ready.pool.watch = self._forecast.show
        with ready.pool.within(partial(Runner, ready.plan, ready.rules)) as spread:
            returned = self._gather("mutants swapped in", partial(spread, task), batches, len(imported))
            killed = sorted((each for each in returned if each.recheck), key=lambda each: each.start)
            self._gather("kills confirmed", partial(spread, _judge_batch), _batched(killed), len(imported))
            imported += [each for each in returned if not each.recheck]
            # Those that have one checkpoint, and run the same tests again, can share a control.
            imported.sort(key=lambda each: (each.start, each.recheck.tests if each.recheck else ()))
            self._gather("mutants imported afresh", partial(spread, _judge_batch), _batched(imported))
            self._gather("survivors confirmed", partial(spread, _confirm_survivors), groups_of(self._survivors()))

    def _hinted(self, candidate: Candidate) -> Candidate:
        """Its last killer goes first."""
        rules, killer = self._ready.rules, self._hints.get(candidate.mutant.id, Hint()).killer
        if not (rules.first_kill and candidate.stage is Stage.TEST and killer in (candidate.tests or ())):
            return candidate
        failures = {killer: Failure(Verdict.KILLED, "")}
        record = Record(
            mutant_id=candidate.mutant.id, verdict=Verdict.KILLED, tried=1, shown_on=1, failures=failures, ran=(killer,)
        )
        start = checkpoint_before(rules.positions[killer], rules.checkpoints)
        return candidate._replace(recheck=Recheck(record, rules.between(start, killer), start))

    def _needs_trying(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """An old survivor need only meet the test files that have changed."""
        for each in candidates:
            changed = self._hints.get(each.mutant.id, Hint()).changed_files
            tests = self._ready.plan.suite if each.tests is None else each.tests
            if changed is not None and changed.isdisjoint(self._ready.plan.files[test] for test in tests):
                self._take(Record(mutant_id=each.mutant.id, verdict=Verdict.SURVIVED, tried=0, tried_in_full=False))
            else:
                yield self._hinted(each)

    def _survivors(self) -> Iterator[Survivor]:
        for id, candidate in self._candidates.items():
            if passed := self._passed.get(id):
                reached_by = frozenset(self._coverage.tests_running(candidate.lines or ()))
                yield Survivor(
                    candidate, reached_by, passed.may_share and Shortcut.SHARED_SURVIVORS.is_on, passed.record
                )

    def _gather(
        self,
        name: str,
        work: Callable[[Sequence[Sequence[T]]], Iterator[list[_Found]]],
        batches: Sequence[Sequence[T]],
        sessions_after: int = 0,
    ) -> list[Candidate]:
        """Return those that came back without a result. `sessions_after` runs of the suite are known to follow."""
        total, returned = sum(map(len, batches)), []
        if batches:
            _log.info("%s: %s, in %s", name.capitalize(), f"{total:,}", counted(len(batches), "group"))
            self._forecast.begin(name, total, sessions_after)
            for found in work(batches):
                self._forecast.done += len(found)
                for outcome in found:
                    if isinstance(outcome, Candidate):
                        returned.append(outcome)
                    else:
                        self._take(outcome)
        return returned

    def _take(self, outcome: Record | Passed) -> None:
        record = _record(outcome)
        candidate = self._candidates[record.mutant_id]
        reached = self._coverage.reaches(candidate.mutant)
        is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
        # Mutants of one line met the same tests, which may be thousands.
        ran = self._test_lists.setdefault(record.ran, record.ran)
        record = replace(record, ran=ran, reached=None if is_refuted else reached)
        self._forecast.survivors += (record.verdict is Verdict.SURVIVED) - (record.mutant_id in self._passed)
        if isinstance(outcome, Passed):
            self._passed[record.mutant_id] = outcome._replace(record=record)
        else:
            self._on_done(record)
