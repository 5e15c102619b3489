"""Mutants that are swapped in, each judged by a selection of tests and its kill confirmed in the suite's order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from harness.audit.attempt import Attempt, Job
from harness.audit.confirmation import Judge
from harness.audit.runner import Unsuited
from harness.mutants.mutant import Mutant
from harness.project.coverage import Selection
from harness.project.plan import DEAR_SECONDS, Plan
from harness.project.runners import SwapRunner
from harness.project.sandbox import Sandbox
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict

# The first tests to reach a mutant kill most, so a neighbour's killer comes only after these.
_FIRST_TRIED = 8
_NEIGHBOURS = 3
# A test that takes longer is not worth running twice to save a fork.
_BRIEF_SECONDS = 0.008


class Claim(NamedTuple):
    """A kill that is still to be looked at in a fork made after `start` tests."""

    start: int
    selection: Selection
    record: Record


def _tight_if_hung(record: Record) -> Verdict | None:
    return Verdict.HUNG if record.has_hung else None


def _catching(record: Record) -> tuple[str, ...]:
    """The last of them has met the most of what other tests left behind."""
    return tuple(record.needed_groups[0])


def _confirming_start(plan: Plan, selection: Selection, killer: str) -> int:
    """With `first_kill`, a long stretch before the killer is run by the original, once for all mutants."""
    later = plan.fork_point(killer)
    is_long = plan.seconds_between(selection.start, later) >= DEAR_SECONDS
    return later if is_long and selection.lines else selection.start


def claim_of(plan: Plan, selection: Selection, record: Record, *, first_kill: bool) -> Claim:
    start = _confirming_start(plan, selection, next(iter(record.failures))) if first_kill else 0
    return Claim(start, selection, record)


class SwapJudge(Judge):
    """Up to the first test that reaches it, a mutant does as the original does. So it is forked from there."""

    runner: SwapRunner

    def __init__(self, sandbox: Sandbox, plan: Plan, *, first_kill: bool) -> None:
        super().__init__(SwapRunner(sandbox, plan), plan.passing, first_kill=first_kill, is_faithful=False)
        self._plan = plan
        self._selections: dict[str, Selection] = {}
        self._killers: list[str] = []
        self._repeated_in_turn: set[str] = set()

    def judge_selections(self, selections: Sequence[Selection]) -> list[Record | Claim]:
        """In the order of their `start`. A mutant that gets neither is left to a more faithful runner."""
        self.runner.lines, self._killers = {each.job.mutant.id: each.lines for each in selections}, []
        self._selections = by_id = {each.job.mutant.id: each for each in selections}
        found = []
        for self.runner.start, group in groupby(selections, lambda each: each.start):
            with suppress(Unsuited):
                records = self.judge([each.job for each in group])
                found += [self._claimed(by_id[record.mutant_id], record) for record in records if not record.is_doubted]
        return found

    def _claimed(self, selection: Selection, record: Record) -> Record | Claim:
        if record.verdict not in DETECTED:
            return record
        if self._first_kill:
            is_settled = not self._is_put_off(selection.job.mutant, next(iter(record.failures)))
        else:
            # Where every test that reaches it fails, none needs another for that.
            is_settled = bool(selection.lines) and 1 < len(record.kills) == record.tried
        return record if is_settled else claim_of(self._plan, selection, record, first_kill=self._first_kill)

    def _likeliest_first(self, tests: Sequence[str], last_killer: str | None) -> tuple[str, ...]:
        seconds = self._plan.seconds
        cheap = [test for test in tests if seconds.get(test, 0) < DEAR_SECONDS]
        dear = [test for test in tests if seconds.get(test, 0) >= DEAR_SECONDS]
        # In steps of four, so that the order seldom changes from one audit to the next.
        dear.sort(key=lambda test: int(seconds[test] / DEAR_SECONDS).bit_length() // 2)
        neighbours = [test for test in self._killers if test in tests]
        cheap_ones = [test for test in neighbours if test not in dear]
        known = [last_killer] if last_killer and last_killer in tests else []
        return tuple(dict.fromkeys([*known, *cheap[:_FIRST_TRIED], *cheap_ones, *cheap, *neighbours, *dear]))

    def _attempt(self, job: Job) -> Attempt:
        if self._first_kill and job.tests and self._plan.dependent.isdisjoint(job.tests):
            job = job._replace(tests=self._likeliest_first(job.tests, self._selections[job.mutant.id].last_killer))
        attempt = super()._attempt(job)
        killers = [failure.test for failure in attempt.failures[:1] if failure.test]
        self._killers = list(dict.fromkeys([*killers, *self._killers]))[:_NEIGHBOURS]
        return attempt

    def _killed_in_turn(self, pairs: Sequence[tuple[Mutant, str]]) -> set[str]:
        brief = [(mutant, test) for mutant, test in pairs if self._plan.seconds.get(test, 1) < _BRIEF_SECONDS]
        return self.runner.killed_in_turn(brief) if len(brief) > 1 else set()

    def _killer_in_order(self, attempt: Attempt) -> str | None:
        """The first test to fail, if it killed the mutant and none was left out before it."""
        if not attempt.failures or attempt.failures[0].verdict is not Verdict.KILLED:
            return None
        results, start = attempt.trials[0].results, self.runner.start
        ran = tuple(result.test for result in results[: results.index(attempt.failures[0]) + 1])
        return ran[-1] if ran == self._plan.suite[start : start + len(ran)] else None

    def _repeated_all(self, attempts: Sequence[Attempt]) -> list[Attempt | None]:
        pairs = [(attempt.job.mutant, killer) for attempt in attempts if (killer := self._killer_in_order(attempt))]
        self._repeated_in_turn = self._killed_in_turn(pairs)
        return super()._repeated_all(attempts)

    def _is_put_off(self, mutant: Mutant, killer: str) -> bool:
        selection = self._selections[mutant.id]
        return self._first_kill and _confirming_start(self._plan, selection, killer) != selection.start

    def _is_caught_in_order(self, mutant: Mutant, killer: str, detected_as: Verdict | None) -> bool:
        """A test that was left out might have hidden the mutant, so now none is."""
        trial = self.runner.run_in_order(mutant, killer, detected_as)
        return trial.verdict in DETECTED and any(failure.test == killer for failure in trial.failures)

    def _repeated(self, attempt: Attempt) -> Attempt | None:
        if attempt.verdict not in DETECTED:
            return attempt
        mutant, first = attempt.job.mutant, attempt.failures[0]
        if not first.test:
            return None
        is_put_off = self._is_put_off(mutant, first.test)
        tight = Verdict.HUNG if first.verdict is Verdict.HUNG else None
        is_repeated = mutant.id in self._repeated_in_turn and not self._has_met_chance
        if not (is_repeated or is_put_off or self._is_caught_in_order(mutant, first.test, tight)):
            return None
        return replace(attempt, shows_alone=not self._first_kill or first is attempt.trials[0].results[0])

    def _is_chance(self, attempt: Attempt) -> bool:
        """The tests that were left out may have hidden it instead."""
        return self._attempt(attempt.job).verdict is not attempt.verdict

    def confirm_claims(self, claims: Sequence[Claim]) -> list[Record]:
        """In the order of their `start`."""
        self.runner.lines, records = {each.record.mutant_id: each.selection.lines for each in claims}, []
        for self.runner.start, selection, record in claims:
            with suppress(Unsuited):
                if self._is_caught_in_order(selection.job.mutant, next(iter(record.failures)), _tight_if_hung(record)):
                    records.append(record)
        return records

    def try_needs(self, claims: Sequence[Claim]) -> list[Record]:
        """Tests will be deleted on these records' word, so see whether their killers need the tests before them."""
        self.runner.lines, self.runner.start = {each.record.mutant_id: each.selection.lines for each in claims}, 0
        records, alone = [], set()
        with suppress(Unsuited):
            pairs = [(each.selection.job.mutant, _catching(each.record)[-1]) for each in claims]
            alone = self._killed_in_turn(pairs)
        for _, selection, record in claims:
            with suppress(Unsuited):
                is_alone = record.mutant_id in alone and self._passes_alone(_catching(record)[-1])
                records.append(record if is_alone else self._with_needs_tried(selection.job.mutant, record))
        return records

    def _with_needs_tried(self, mutant: Mutant, record: Record) -> Record:
        ran, catching = record.ran or self._plan.passing, _catching(record)

        def catches(tests: tuple[str, ...]) -> bool:
            trial = self.runner.run(
                [mutant], tests, first_kill=False, detected_as=_tight_if_hung(record), shortcuts=True
            )
            return any(failure.test == tests[-1] for failure in trial.failures)

        if catches(catching[-1:]) and self._passes_alone(catching[-1]):
            return record
        needed = ran[: ran.index(catching[0]) + 1]
        if not catches(needed) or self._original(needed).failures:
            needed = self._plan.suite[: self._plan.positions[catching[0]] + 1]
        return replace(record, needs=tuple((test,) for test in needed))
