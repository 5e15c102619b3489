"""Ideas of what a stabilizer does, tried on a sample of the small lattices: first, that its answer was misread."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

from harness.errors import UsageError
from harness.model.result import Rows
from harness.sandpile.check import pasting
from harness.sandpile.check.cases import probes
from harness.sandpile.check.contract import Contract, Reply, Unreadable
from harness.sandpile.check.pace import work
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Examiner, Trial, truth_of

# Some mistakes, such as a stale toppling, run away on anything larger, and leave no output to compare.
_MOST_COMPARED_TOPPLINGS = 12
_MOST_RUNAWAYS = 3


class Probing:
    """No clock cuts it short, so a busy machine finds what an idle one does."""

    def __init__(self, search: Search, failed: Trial) -> None:
        self._search, self.failed, self.contract = search, failed, search.examiner.contract
        self._examiner = Examiner(search.examiner.caller, self.contract)
        self._tried: dict[Rows, Trial] = {}

    def _starts(self, contract: Contract) -> Iterator[Rows]:
        # The counterexample goes first, since an idea that does not account for it explains nothing.
        others = (start for start in probes(contract) if start != self.failed.start)
        return chain(filter(contract.allow, [self.failed.start]), others)

    def _try(self, examiner: Examiner, start: Rows) -> Trial:
        return examiner.try_on(
            start, self._search.pace.short_budget("", work(start), may_stall=self.failed.has_stalled)
        )

    @cached_property
    def cheap_starts(self) -> list[Rows]:
        return [
            start
            for start in self._starts(self.contract)
            if start == self.failed.start or truth_of(start).topplings <= _MOST_COMPARED_TOPPLINGS
        ]

    def trial(self, start: Rows) -> Trial:
        """Try it under the contract as it stands, and only once."""
        if start not in self._tried:
            self._tried[start] = self._try(self._examiner, start)
        return self._tried[start]

    def trials(self, **changes: Any) -> list[Trial]:
        """Return the cheap probes as tried under the contract so changed, or none if it runs away on several."""
        examiner = Examiner(self._examiner.caller, replace(self.contract, **changes))
        trials: list[Trial] = []
        for start in self.cheap_starts:
            trials.append(self._try(examiner, start) if changes else self.trial(start))
            if sum(each.hit_limit for each in trials) > _MOST_RUNAWAYS:
                return []
        return trials

    def passes(self, **changes: Any) -> int:
        """Return how many probes pass under the contract so changed, or 0 if any fails."""
        examiner = Examiner(self._examiner.caller, replace(self.contract, **changes))
        passed = 0
        for start in self._starts(examiner.contract):
            if (trial := self._try(examiner, start)).failed:
                return 0
            passed += trial.passed
        return passed


def _prints_count(search: Search) -> bool:
    """After a single column, a count looks like one more row."""
    contract = search.examiner.contract
    side = max(contract.min_side, 2)
    start = ((4,) + (0,) * (side - 1), *((0,) * side,) * (side - 1))
    answer = search.examiner.try_on(start, search.pace.budget("", 0)).answer if contract.allow(start) else None
    return isinstance(answer, Reply) and answer.unjudged_number is not None


def _returns_counts(trials: list[Trial]) -> bool:
    """Return whether the lattice that it returns holds counts, while the heights are in its argument."""
    # Counts of any kind are zero where nothing topples. Heights are not.
    are_zero = [trial.odometer == trial.truth.odometer for trial in trials if not trial.truth.topplings]
    is_ever_right = any(trial.truth.topplings and "heights" not in trial.wrong_fields for trial in trials)
    return bool(are_zero) and all(are_zero) and is_ever_right


def _only_marks_cells(trials: list[Trial]) -> bool:
    """Return whether those counts are 1 wherever a cell toppled, however often it did."""
    marks = [tuple(tuple(min(count, 1) for count in row) for row in trial.truth.odometer) for trial in trials]
    return [trial.odometer for trial in trials] == marks != [trial.truth.odometer for trial in trials]


def _other_pair(probing: Probing, callee: str) -> Unreadable | None:
    """Two lattices with no names may not be the heights and the odometer. A stable lattice shows that."""
    for trial in probing.trials():
        if trial.truth.topplings or not any(map(any, trial.start)):
            continue
        # A list of frames is shorter here.
        if isinstance(trial.answer, Unreadable) and trial.answer.fix:
            return trial.answer
        if trial.odometer == probing.contract.outward(trial.start):
            fix = pasting.FILL_IN + pasting.result_wrapper(callee)
            return Unreadable("returned two lattices that are not (heights, odometer)", fix)
    return None


def reread(search: Search, failed: Trial) -> Contract | None:
    """Return a better contract to start again with, if a first failure only means that the answer was misread.

    Raises UsageError if only the user can say where the heights are.
    """
    examiner, answer, probing = search.examiner, failed.answer, Probing(search, failed)
    contract, stabilizer = examiner.contract, examiner.caller.stabilizer
    if examiner.has_seen_a_toppling:
        return None
    if not stabilizer.callee:
        if not (contract.count or contract.prints_count or failed.hit_limit) and _prints_count(search):
            return replace(contract, prints_count=True)
    elif isinstance(answer, Reply) and answer.access.get("odometer") == "result[1]":
        answer = _other_pair(probing, stabilizer.callee) or answer
    elif isinstance(answer, Reply) and answer.access["heights"] in ("result", "result[0]"):
        if "heights" not in failed.wrong_fields or not _returns_counts(trials := probing.trials(returns_odometer=True)):
            return None
        if not _only_marks_cells(trials):
            return replace(contract, returns_odometer=True)
        fix = pasting.FILL_IN + pasting.result_wrapper(stabilizer.callee)
        answer = Unreadable("returned a 1 for each cell that toppled, and not how often it did", fix)
    if isinstance(answer, Unreadable):
        raise UsageError(f"{stabilizer.name} {answer.detail}.\n{answer.fix}")
    return None
