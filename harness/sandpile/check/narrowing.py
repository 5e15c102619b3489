"""From the lattice that failed first to the smallest that fails, confirmed in a fresh process."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.shrinking import pare, size, smallest
from harness.sandpile.check.pace import FIRST_CALL, cost, work
from harness.sandpile.check.search import Search, Suspect
from harness.sandpile.check.trial import Trial

_SECONDS = 12
"""Of CPU time, so that a busy machine comes just as far."""


class Narrowed(NamedTuple):
    trial: Trial
    notes: tuple[str, ...]


class _OutOfTime(Exception):
    pass


class _Shrinking:
    def __init__(self, search: Search, suspect: Suspect) -> None:
        self._search, self._family, self._found = search, suspect.family.name, suspect.trial
        self.least = suspect.trial.start
        self._known = {self.least: True}
        self._began, self._spent_before = time.process_time(), search.examiner.caller.spent

    def is_fault(self, trial: Trial) -> bool:
        return trial.failed and (self._found.hit_limit or not trial.hit_limit)

    def _fails(self, start: Rows) -> bool:
        examiner, found = self._search.examiner, self._found
        if start not in self._known and examiner.contract.allow(start):
            if time.process_time() - self._began + cost(examiner.caller.spent.less(self._spent_before)) >= _SECONDS:
                raise _OutOfTime
            budget = self._search.pace.short_budget(self._family, work(start), may_stall=found.has_stalled)
            if found.timing and not found.hit_limit:
                budget = replace(
                    budget, cpu=budget.cpu + 3 * found.timing.cpu, wall=budget.wall + 3 * found.timing.wall
                )
            self._known[start] = self.is_fault(examiner.try_on(start, budget))
            if self._known[start] and size(start) <= size(self.least):
                self.least = start
        return self._known.get(start, False)

    def finishes(self) -> bool:
        with suppress(_OutOfTime):
            # Paring first: it is what makes a large lattice small, so it must not be what runs out of time.
            self.least = smallest(pare(self.least, self._fails), self._fails, self._search.examiner.contract.seed)
            return True
        return False


def narrow(search: Search, suspect: Suspect) -> Narrowed | None:
    """None if it only reached a limit, and no cheap lattice shows that."""
    shrinking, family, found = _Shrinking(search, suspect), suspect.family.name, suspect.trial
    notes = () if shrinking.finishes() else ("Shrinking ran out of time, so a smaller lattice may fail too.",)
    for start in dict.fromkeys((shrinking.least, found.start)):
        if found.hit_limit and not search.pace.is_cheap(family, work(start), in_memory=found.lacked_memory):
            return None
        if start == found.start and found.hit_limit and suspect.budget == FIRST_CALL:
            return Narrowed(found, notes)
        search.examiner.caller.close()
        if shrinking.is_fault(trial := search.examiner.try_on(start, search.pace.patient_budget(family, work(start)))):
            return Narrowed(trial, notes)
    if found.hit_limit:
        return None
    note = (
        "In a fresh process this lattice passes. The stabilizer keeps state from one call to the next, "
        "or depends on chance, so the test below may need other calls before it."
    )
    return Narrowed(found, (note,))
