"""Each mutant sent to the quickest runner that suits it, and each survivor on to the most faithful."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger

from harness.audit.attempt import Job
from harness.audit.confirmation import Judge
from harness.audit.runner import Runner, Unsuited
from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.explanation import witness_of
from harness.project.runners import ImportRunner, PlainRunner, Plan, SwapRunner
from harness.project.sandbox import Sandbox
from harness.project.survivors import groups_of
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH = 16
_log = getLogger(__name__)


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

    def confirm(self, sandbox: Sandbox, mutants: Sequence[Mutant]) -> list[Record]:
        return self._judge_in(sandbox).confirm_survivors(mutants)

    @staticmethod
    def end(sandbox: Sandbox, _: None) -> None:
        if sandbox.judge:
            sandbox.judge.runner.restart()
        sandbox.judge = None


@dataclass(frozen=True)
class Judging:
    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    is_forkable: bool
    first_kill: bool

    def run(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None]) -> None:
        by_id = {mutant.id: mutant for mutant in mutants}
        # What the quick runners have found. A mutant that no test was seen to reach has nothing to meet there.
        quick = {
            mutant.id: Record(mutant_id=mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=())
            for mutant in mutants
            if self.coverage.is_out_of_reach(mutant)
        }

        def finish(record: Record) -> None:
            reached = self.coverage.reaches(by_id[record.mutant_id])
            is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
            on_done(replace(record, reached=None if is_refuted else reached))

        def sort(records: list[Record]) -> None:
            for record in records:
                quick[record.mutant_id] = record
                if record.verdict is not Verdict.SURVIVED:
                    finish(record)

        def confirm(records: list[Record]) -> None:
            for record in records:
                # The earlier record names the tests that matter.
                earlier = quick.get(record.mutant_id)
                finish(earlier if earlier and _survived_plainly(earlier) and _survived_plainly(record) else record)

        waiting = [mutant for mutant in mutants if mutant.id not in quick]
        swappable = [mutant for mutant in waiting if self.is_forkable and not self.coverage.needs_import(mutant)]
        self._try(SwapRunner, "Swapping %s into a collected session", swappable, sort)
        self._try(ImportRunner, "Importing %s afresh", [each for each in waiting if each.id not in quick], sort)
        left = [each for each in mutants if each.id not in quick or quick[each.id].verdict is Verdict.SURVIVED]
        survivors = {each.id: each for each in left if each.id in quick and _survived_plainly(quick[each.id])}
        groups = [[each] for each in left if each.id not in survivors] + groups_of(survivors.values(), self.coverage)
        _log.info("Running the whole suite on %s, in %s", counted(len(left), "mutant"), counted(len(groups), "group"))
        self.pool.map(_Phase(PlainRunner, self.plan, self.first_kill).confirm, groups, confirm)

    def _try(
        self,
        runner: Callable[[Sandbox, Plan], Runner],
        telling: str,
        mutants: Sequence[Mutant],
        on_done: Callable[[list[Record]], None],
    ) -> None:
        _log.info(telling, counted(len(mutants), "mutant"))
        jobs = [self.coverage.job(mutant, likeliest_first=self.first_kill) for mutant in mutants]
        size = min(math.ceil(len(jobs) / (2 * self.pool.jobs)), _MOST_TO_A_BATCH) or 1
        batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
        self.pool.map(_Phase(runner, self.plan, self.first_kill).judge, batches, on_done)
        self.pool.for_each(_Phase.end)

    def explained(self, mutant: Mutant, record: Record) -> Record:
        _log.info("Running %s once more, for its tests' messages and output", mutant.id)
        [witness] = self.pool.map(partial(witness_of, self.plan, mutant), [record])
        return replace(record, witness=witness)


def _survived_plainly(record: Record) -> bool:
    return record.verdict is Verdict.SURVIVED and not record.detail
