"""A sample of the small lattices, on which to try an idea of what a stabilizer does."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from harness.sandpile.check.cases import probes
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.pace import work
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Examiner, Trial
from harness.sandpile.check.truth import truth_of
from harness.sandpile.check.wrappers import Wrapper

# Some slips, such as a stale toppling, run away on anything larger, and leave no output to compare.
_MOST_COMPARED_TOPPLINGS = 12
_MOST_RUNAWAYS = 3


class Probing:
    """No clock cuts it short, so a busy machine finds what an idle one does."""

    def __init__(self, search: Search, failed: Trial) -> None:
        self._search, self._failed, self.contract = search, failed, search.examiner.contract

    def trials(self, contract: Contract, *, until_failure: bool) -> list[Trial] | None:
        """The probes tried under this contract, or None where that could not be finished."""
        examiner, pace = Examiner(self._search.examiner.caller, contract), self._search.pace
        trials: list[Trial] = []
        # The counterexample goes first, since a reading that does not mend it explains nothing.
        others = (start for start in probes(contract) if start != self._failed.start)
        for start in chain(filter(contract.allow, [self._failed.start]), others):
            if trials and not until_failure and truth_of(start).topplings > _MOST_COMPARED_TOPPLINGS:
                continue
            budget = pace.short_budget("", work(start), may_stall=self._failed.has_stalled)
            trials.append(trial := examiner.try_on(start, budget))
            if (until_failure and not trial.passed) or sum(each.hit_limit for each in trials) > _MOST_RUNAWAYS:
                return None
        return trials

    def passes(self, **changes: object) -> int:
        """How many probes there were, if all pass under the contract so changed. Otherwise 0."""
        return len(self.trials(replace(self.contract, **changes), until_failure=True) or ())  # type: ignore[arg-type]

    def first_fitting(self, wrappers: Iterable[Wrapper]) -> tuple[Wrapper, int] | None:
        """With the number of probes that it has passed."""
        return next(((each, passed) for each in wrappers if (passed := self.passes(wrapper=each))), None)
