"""A sample of the small lattices, on which to try an idea of what a stabilizer does."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

from harness.model.result import Rows
from harness.sandpile.check.cases import probes
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.pace import work
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Examiner, Trial
from harness.sandpile.check.truth import truth_of
from harness.sandpile.check.wrappers import Wrapper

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

    def trials(self, wrapper: Wrapper | None = None) -> list[Trial]:
        """Return the cheap probes as tried, through any `wrapper`, or none if it runs away on several."""
        examiner = Examiner(self._examiner.caller, replace(self.contract, wrapper=wrapper))
        trials: list[Trial] = []
        for start in self.cheap_starts:
            trials.append(self._try(examiner, start) if wrapper else self.trial(start))
            if sum(each.hit_limit for each in trials) > _MOST_RUNAWAYS:
                return []
        return trials

    def passes(self, **changes: object) -> int:
        """Return how many probes pass under the contract so changed, or 0 if any fails."""
        examiner = Examiner(self._examiner.caller, replace(self.contract, **changes))  # type: ignore[arg-type]
        passed = 0
        for start in self._starts(examiner.contract):
            if (trial := self._try(examiner, start)).failed:
                return 0
            passed += trial.passed
        return passed
