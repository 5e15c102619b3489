"""Each mutant sent to the quickest runner that suits it, and each survivor on to the most faithful."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

from harness.audit.attempt import Job
from harness.audit.confirmation import Judge
from harness.audit.outcome import MutantOutcome, Witness
from harness.audit.runner import Runner, Unsuited
from harness.audit.verdict import Verdict
from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.runners import ImportRunner, PlainRunner, Plan, SwapRunner
from harness.project.sandbox import Sandbox
from harness.project.survivors import groups_of
from harness.runtime.pool import Pool

_MOST_TO_A_BATCH = 16
RunnerKind = Callable[[Sandbox, Plan], Runner]
_judges: WeakKeyDictionary[Sandbox, tuple[RunnerKind, Judge]] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Task:
    kind: RunnerKind
    plan: Plan
    first_kill: bool

    def judge_in(self, sandbox: Sandbox) -> Judge:
        """A sandbox has one runner at a time, which lasts from task to task."""
        kind, judge = _judges.get(sandbox, (None, None))
        if not judge or kind is not self.kind:
            _retire(sandbox, None)
            runner = self.kind(sandbox, self.plan)
            judge = Judge(runner, first_kill=self.first_kill, is_faithful=self.kind is PlainRunner)
            _judges[sandbox] = self.kind, judge
        return judge


def _retire(sandbox: Sandbox, _: None) -> None:
    if sandbox in _judges:
        _judges.pop(sandbox)[1].runner.restart()


def _judge(task: _Task, sandbox: Sandbox, jobs: Sequence[Job]) -> list[MutantOutcome]:
    with suppress(Unsuited):
        return task.judge_in(sandbox).judge(jobs)
    return []


def _confirm(task: _Task, sandbox: Sandbox, mutants: Sequence[Mutant]) -> list[MutantOutcome]:
    return task.judge_in(sandbox).confirm_survivors(mutants)


def _explain(plan: Plan, sandbox: Sandbox, outcome: MutantOutcome) -> MutantOutcome:
    tests = tuple(dict.fromkeys(test for group in outcome.needed_groups for test in group))
    trial = PlainRunner(sandbox, replace(plan, explain=True)).run([outcome.mutant], tests, first_kill=False)
    messages = tuple((each.test, each.message) for each in trial.failures if each.test and each.test in outcome.kills)
    return replace(outcome, witness=Witness("", messages=messages))


@dataclass(frozen=True)
class Judging:
    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    is_forkable: bool
    first_kill: bool
    explain: bool

    def _batches(self, mutants: Sequence[Mutant]) -> list[list[Job]]:
        job = partial(self.coverage.job, likeliest_first=self.first_kill)
        size = min(math.ceil(len(mutants) / (2 * self.pool.jobs)), _MOST_TO_A_BATCH) or 1
        starts = range(0, len(mutants), size)
        return [list(map(job, mutants[start : start + size])) for start in starts]

    def _finished(self, outcome: MutantOutcome) -> MutantOutcome:
        reached = self.coverage.reaches(outcome.mutant)
        is_refuted = reached is False and outcome.verdict is not Verdict.SURVIVED
        return replace(outcome, reached=None if is_refuted else reached)

    def run(self, mutants: Sequence[Mutant], on_done: Callable[[MutantOutcome], None]) -> None:
        # The survivors of the quick runners. At first, those that no test was seen to reach.
        passed = {
            mutant.id: MutantOutcome(mutant, Verdict.SURVIVED, {}, 0, 0, None)
            for mutant in mutants
            if self.coverage.is_out_of_reach(mutant)
        }
        waiting = {mutant.id: mutant for mutant in mutants if mutant.id not in passed}
        to_explain: list[MutantOutcome] = []

        def finish(outcome: MutantOutcome) -> None:
            (to_explain.append if self.explain and outcome.kills else on_done)(self._finished(outcome))

        def sort(outcomes: list[MutantOutcome]) -> None:
            for outcome in outcomes:
                outcome = replace(outcome, mutant=waiting.pop(outcome.mutant.id))
                if outcome.verdict is Verdict.SURVIVED:
                    passed[outcome.mutant.id] = outcome
                else:
                    finish(outcome)

        def confirmed(outcomes: list[MutantOutcome]) -> None:
            for outcome in outcomes:
                quick = passed.get(outcome.mutant.id)
                is_as_found = quick and outcome.verdict is Verdict.SURVIVED and not (outcome.detail or quick.detail)
                finish(quick if quick and is_as_found else outcome)

        swappable = [each for each in waiting.values() if self.is_forkable and not self.coverage.needs_import(each)]
        self.pool.map(partial(_judge, self._task(SwapRunner)), self._batches(swappable), sort)
        self.pool.map(partial(_judge, self._task(ImportRunner)), self._batches(list(waiting.values())), sort)
        self.pool.for_each(_retire)
        steady = [each for each in mutants if each.id in passed and not passed[each.id].detail]
        singles = [[each] for each in mutants if each.id in waiting or (each.id in passed and passed[each.id].detail)]
        groups = singles + groups_of(steady, self.coverage)
        self.pool.map(partial(_confirm, self._task(PlainRunner)), groups, confirmed)
        self.pool.map(partial(_explain, self.plan), to_explain, on_done)

    def _task(self, kind: RunnerKind) -> _Task:
        return _Task(kind, self.plan, self.first_kill)
