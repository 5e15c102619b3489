"""Trying lattice after lattice until one fails, and narrowing that down to the smallest that does."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from heapq import merge
from itertools import chain, groupby
from typing import NamedTuple

from harness.model.result import Rows
from harness.progress import Progress
from harness.properties.shrinking import pare, size, smallest
from harness.runtime.budget import Budget
from harness.sandpile.check.caller import MEMORY, Timing
from harness.sandpile.check.cases import Family
from harness.sandpile.check.contract import Reply
from harness.sandpile.check.outcome import Covered
from harness.sandpile.check.pace import FIRST_CALL, PATIENCE, Pace, cost, work
from harness.sandpile.check.trial import Examiner, Trial
from harness.wording import counted

ALLOWANCE = 120.0
"""CPU seconds for the fixed set: about four times what three nested loops need."""
# Without --time: what a deeper lattice may cost, what a family's goal may, and what many small lattices may.
_DEEPER_SECONDS, _GOAL_SECONDS, _SMALL_SECONDS = 3, 60, 4
_MEANINGS = ("topplings", "area", "sink_loss")
_TOO_LONG = "the rest would take too long; give --time SECONDS to try more"
_SHRINKING_SECONDS = 12
"""Of CPU time, so that a busy machine comes just as far."""


class Case(NamedTuple):
    family: Family
    start: Rows


class Suspect(NamedTuple):
    """A lattice that did not pass within this budget."""

    family: Family
    trial: Trial
    budget: Budget


def _shape(start: Rows) -> str:
    return f"{len(start)}x{len(start[0])}"


def _in_turn(families: Sequence[Family]) -> Iterator[Case]:
    """Ladders are climbed side by side, so that a fault on a quick lattice is met before a slow lattice is."""
    for is_ladder, group in groupby(families, lambda family: family.is_ladder):
        streams = [map(partial(Case, family), family.starts) for family in group]
        yield from merge(*streams, key=lambda case: work(case.start)) if is_ladder else chain(*streams)


class Search:
    """`judged` counts the lattices on which each field was found right. `shortfall` says why it is incomplete.

    `cap` says where the stabilizer first called its own result incomplete. If it returns a number with no name,
    `meanings` are the counts that this has equalled every time.
    """

    def __init__(self, examiner: Examiner, families: Sequence[Family], progress: Progress) -> None:
        self.examiner, self._families, self._progress = examiner, families, progress
        self.pace = Pace()
        self.covered = {family.name: Covered(family.name, family.is_required) for family in families}
        self.judged: Counter[str] = Counter()
        self.meanings: list[str] | None = None
        self._odd_number = ""
        self.cap: str | None = None
        self._capped_in_the_fixed_set: str | None = None
        self.shortfall: str | None = None

    @property
    def _allowance(self) -> float:
        return max(ALLOWANCE, self.examiner.contract.time or 0)

    def _is_affordable(self, case: Case) -> bool:
        family, seconds = case.family, self.examiner.contract.time
        if not family.is_ladder:
            needed = (self.covered[family.name].lattices + 1) * cost(self.pace.start_up)
            return needed <= (_SMALL_SECONDS if seconds is None else seconds / 10)
        own, goal = (cost(self.pace.expected(family.name, each, 1)) for each in (work(case.start), family.goal))
        # Other families say too little of the first rung, which is small.
        own = own if self.pace.knows(family.name) else 0
        if seconds is not None:
            return self.pace.spent + own < seconds
        return own <= _DEEPER_SECONDS or (work(case.start) <= family.goal and goal <= _GOAL_SECONDS)

    def _cases(self) -> Iterator[Case]:
        fixed_set = _in_turn([family for family in self._families if family.is_required])
        yield from (case for case in fixed_set if not self.covered[case.family.name].stopped)
        for family in (family for family in self._families if not family.is_required):
            covered = self.covered[family.name]
            for case in (Case(family, start) for start in family.starts):
                covered.stopped = covered.stopped or (None if self._is_affordable(case) else _TOO_LONG)
                if covered.stopped:
                    break
                yield case

    def _note_pass(self, family: Family, trial: Trial) -> None:
        assert isinstance(trial.answer, Reply)
        if trial.timing:
            self.pace.record(family.name, work(trial.start), trial.timing)
        self.covered[family.name].add(self.examiner.contract.outward(trial.start), trial.truth.topplings)
        self.judged.update(trial.answer.values.keys())
        if (number := trial.answer.unjudged_number) is not None:
            self._note_number(number, trial)

    def _note_number(self, number: object, trial: Trial) -> None:
        so_far = _MEANINGS if self.meanings is None else self.meanings
        self.meanings = [name for name in so_far if getattr(trial.truth, name) == number]
        if number != trial.truth.topplings and not self._odd_number:
            needed = counted(trial.truth.topplings, "toppling")
            self._odd_number = f"it gave {number} for a {_shape(trial.start)} lattice that takes {needed}"

    def _note_cap(self, family: Family, trial: Trial) -> None:
        """The rest of that family is left out. The others may still show a fault."""
        told = f"it called its result incomplete on {_shape(trial.start)}"
        if trial.heights:
            told += f", after {trial.truth.topplings:,} topplings that were all right"
        self.covered[family.name].stopped = told
        self.cap = self.cap or told
        if family.is_required and not self._capped_in_the_fixed_set:
            advice = f"raise its cap, or give {self._narrowing(trial.start)} to try less"
            self._capped_in_the_fixed_set = f"{told}; the fixed set needs that lattice, so {advice}"

    def _unjudged(self) -> str | None:
        """Return why lattices that showed no fault still do not make a pass."""
        if self._capped_in_the_fixed_set or self.meanings != []:
            return self._capped_in_the_fixed_set
        return (
            "its heights were right, but the number that it returns is not the topplings, the area or the sink loss: "
            f"{self._odd_number}; give --count topplings or --count area to see where it goes wrong, "
            "or --count ignore if it means something else, such as sweeps"
        )

    def _narrowing(self, start: Rows) -> str:
        """The option that would have left this lattice out."""
        contract, side, tallest = self.examiner.contract, max(len(start), len(start[0])), max(map(max, start))
        is_least = side <= contract.min_side + 1
        if tallest > 1_000 * side or (is_least and tallest > 24):
            return f"--max-height {tallest // 4}"
        return "a lower --min-side" if is_least else f"--max-side {max(side * 2 // 3, contract.min_side)}"

    def _give_up(self, family: Family, start: Rows, what: str, *, may_extend: bool) -> None:
        place = _shape(start)
        self.covered[family.name].stopped = f"it {what} on {place}"
        more = f", or --time {self._allowance * 4:.0f} to wait longer" if may_extend else ""
        self.shortfall = (
            f"it {what} on {place} in the family `{family.name}`; give {self._narrowing(start)} to try less{more}"
        )

    def suspects(self) -> Iterator[Suspect]:
        """To go on after one, `retry` it first."""
        for family, start in self._cases():
            self._progress(family.name, self._families.index(family), len(self._families))
            usual, left = self.pace.budget(family.name, work(start)), self._allowance - self.pace.spent
            budget = self.pace.within(usual, max(left, 0)) if family.is_required else usual
            trial = self.examiner.try_on(start, budget)
            if not self.judged and not trial.hit_limit and (warm_up := self.examiner.caller.warm_up):
                self.pace.note_start_up(warm_up)
            if trial.passed:
                self._note_pass(family, trial)
            elif not trial.failed:
                self._note_cap(family, trial)
            if family.is_required and (self.pace.spent > self._allowance or (trial.hit_limit and budget != usual)):
                self._give_up(family, start, f"used up its {self._allowance:.0f} s", may_extend=True)
            elif trial.failed:
                self.examiner.caller.slowest = Timing(0, 0)
                yield Suspect(family, trial, budget)
            if self.shortfall:
                return
        self.shortfall = self._unjudged()

    def retry(self, suspect: Suspect) -> Suspect | None:
        """One that reached a limit, though no cheap lattice does. It is returned if it now fails in another way."""
        family, trial, budget = suspect
        caller = self.examiner.caller
        caller.close()
        if budget.cpu < PATIENCE and not trial.lacked_memory:
            longer = replace(budget, cpu=budget.cpu + PATIENCE, wall=budget.wall + PATIENCE)
            trial = self.examiner.try_on(trial.start, longer)
        if trial.failed and not trial.hit_limit:
            return Suspect(family, trial, budget)
        if trial.is_capped:
            self._note_cap(family, trial)
        # A pause to compile comes again in a fresh process. A hang that needs earlier calls does not.
        elif trial.passed and (caller.slowest.cpu > budget.cpu / 2 or caller.slowest.wall > budget.wall / 2):
            self._note_pass(family, trial)
        elif trial.passed:
            self._give_up(family, trial.start, "hung once, though not in a fresh process,", may_extend=False)
        elif not trial.lacked_memory:
            self._give_up(family, trial.start, "ran far longer than smaller lattices predict", may_extend=False)
        # Code that keeps every frame has needed much on the rung before, too.
        elif family.is_required or caller.peak_memory < MEMORY / 8:
            self._give_up(family, trial.start, "ran out of memory", may_extend=False)
        else:
            self.covered[family.name].stopped = f"it ran out of memory on {_shape(trial.start)}"
        return None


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
            if (
                time.process_time() - self._began + cost(examiner.caller.spent.less(self._spent_before))
                >= _SHRINKING_SECONDS
            ):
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
