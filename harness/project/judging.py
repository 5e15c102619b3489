"""Each mutant sent to the quickest runner that suits it, and each survivor on to the most faithful."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import NamedTuple, TypeVar

from harness.audit.attempt import Job
from harness.audit.confirmation import Judge, is_caught_again
from harness.audit.runner import Runner, Unsuited
from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.coverage import TestCoverage
from harness.project.explanation import witness_of
from harness.project.plan import Plan
from harness.project.runners import ImportRunner, PlainRunner, SwapRunner
from harness.project.sandbox import Sandbox
from harness.project.survivors import groups_of
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH = 16
# What may be spent on keeping survivors apart that could share a run.
_SPARE_SECONDS = 6
T = TypeVar("T")
_log = getLogger(__name__)


class _Claim(NamedTuple):
    """That a selection of tests caught a mutant."""

    fork_point: int
    mutant: Mutant
    record: Record


@dataclass(frozen=True)
class _Phase:
    """Its methods are tasks for the pool. A sandbox keeps its judge from batch to batch, until `end`."""

    runner: Callable[[Sandbox, Plan], Runner]
    plan: Plan
    first_kill: bool

    def _judge_in(self, sandbox: Sandbox) -> Judge:
        if not sandbox.judge:
            runner, is_faithful = self.runner(sandbox, self.plan), self.runner is PlainRunner
            sandbox.judge = Judge(runner, self.plan.passing, first_kill=self.first_kill, is_faithful=is_faithful)
        return sandbox.judge

    def judge(self, sandbox: Sandbox, jobs: Sequence[Job]) -> list[Record]:
        with suppress(Unsuited):
            return self._judge_in(sandbox).judge(jobs)
        return []

    def confirm_in_order(self, sandbox: Sandbox, claims: Sequence[_Claim]) -> list[Record]:
        """A test that was left out might have hidden the mutant, so now none is.

        Up to the first test that reaches it, a mutant does as the original does. So the original runs those tests,
        once for all mutants, and each is forked from there.
        """
        runner, confirmed = self._judge_in(sandbox).runner, []
        assert isinstance(runner, SwapRunner)
        for position, mutant, record in claims:
            with suppress(Unsuited):
                runner.start_from(position)
                if is_caught_again(record, runner, mutant, self.plan.suite[position:]):
                    confirmed.append(record)
        return confirmed

    def first_failure(self, sandbox: Sandbox, tests: tuple[str, ...]) -> str | None:
        failures = self._judge_in(sandbox).runner.run((), tests, first_kill=True).failures
        return (failures[0].test or tests[-1]) if failures else None

    def confirm_survivors(self, sandbox: Sandbox, mutants: Sequence[Mutant]) -> list[Record]:
        return self._judge_in(sandbox).confirm_survivors(mutants)

    @staticmethod
    def end(sandbox: Sandbox, _: None) -> None:
        if sandbox.judge:
            sandbox.judge.runner.restart()
        sandbox.judge = None


@dataclass(frozen=True)
class Judging:
    """`suite_seconds` is how long plain pytest takes."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    is_forkable: bool
    first_kill: bool
    suite_seconds: float

    def _phase(self, runner: Callable[[Sandbox, Plan], Runner]) -> _Phase:
        return _Phase(runner, self.plan, self.first_kill)

    def _batched(self, items: Sequence[T]) -> list[Sequence[T]]:
        size = min(math.ceil(len(items) / (2 * self.pool.jobs)), _MOST_TO_A_BATCH) or 1
        return [items[start : start + size] for start in range(0, len(items), size)]

    def run(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        by_id, coverage = {mutant.id: mutant for mutant in mutants}, self.coverage
        unfinished = dict(by_id)
        # A mutant that no test was seen to reach has nothing to meet in a quick run.
        passed = {
            mutant.id: Record(mutant_id=mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=())
            for mutant in mutants
            if coverage.is_out_of_reach(mutant)
        }
        claims: list[_Claim] = []

        def spread(
            stage: str,
            task: Callable[[Sandbox, Sequence[T]], list[Record]],
            batches: Sequence[Sequence[T]],
            take: Callable[[Record], None],
        ) -> None:
            done, total = 0, sum(map(len, batches))

            def take_all(records: list[Record]) -> None:
                nonlocal done
                for record in records:
                    take(record)
                progress(stage, done := done + len(records), total)

            if batches:
                _log.info("%s: %s, in %s", stage.capitalize(), f"{total:,}", counted(len(batches), "group"))
                progress(stage, 0, total)
                self.pool.map(task, batches, take_all)
                self.pool.for_each(_Phase.end)

        def finish(record: Record) -> None:
            reached = coverage.reaches(unfinished.pop(record.mutant_id))
            is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
            on_done(replace(record, reached=None if is_refuted else reached))

        def after_whole_suite(record: Record) -> None:
            if record.verdict is Verdict.SURVIVED:
                passed[record.mutant_id] = record
            else:
                finish(record)

        def after_selection(record: Record) -> None:
            if record.verdict in DETECTED:
                mutant = by_id[record.mutant_id]
                claims.append(_Claim(coverage.fork_point(mutant), mutant, record))
            else:
                after_whole_suite(record)

        def after_plain_run(record: Record) -> None:
            # The earlier record names the tests that matter.
            earlier = passed.get(record.mutant_id)
            finish(earlier if earlier and _survived_plainly(earlier) and _survived_plainly(record) else record)

        def waiting() -> list[Mutant]:
            return [mutant for mutant in unfinished.values() if mutant.id not in passed]

        swap, jobs = self._phase(SwapRunner), []
        if self.is_forkable:
            jobs = [coverage.job(mutant) for mutant in waiting() if not coverage.needs_import(mutant)]
        spread("mutants swapped in", swap.judge, self._batched(jobs), after_selection)
        claims.sort(key=lambda claim: claim.fork_point)
        spread("kills confirmed in order", swap.confirm_in_order, self._batched(claims), finish)
        jobs = [Job(mutant, None) for mutant in waiting()]
        spread("mutants imported afresh", self._phase(ImportRunner).judge, self._batched(jobs), after_whole_suite)
        survivors = {id: each for id, each in unfinished.items() if id in passed and _survived_plainly(passed[id])}
        groups = [[mutant] for id, mutant in unfinished.items() if id not in survivors]
        groups += groups_of(survivors.values(), coverage, int(_SPARE_SECONDS / self.suite_seconds))
        spread("survivors confirmed", self._phase(PlainRunner).confirm_survivors, groups, after_plain_run)

    def first_failure(self, tests: Sequence[str]) -> str | None:
        _log.info("Trying the advice: the unmutated code against only %s", counted(len(tests), "test"))
        return self.pool.map(self._phase(PlainRunner).first_failure, [tuple(tests)])[0]

    def explained(self, mutant: Mutant, record: Record) -> Record:
        _log.info("Running %s once more, for its tests' messages and output", mutant.id)
        [witness] = self.pool.map(partial(witness_of, self.plan, mutant), [record])
        return replace(record, witness=witness)


def _survived_plainly(record: Record) -> bool:
    return record.verdict is Verdict.SURVIVED and not record.detail
