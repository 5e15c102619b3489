"""The kill rate, and whether it is enough."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from harness.results.verdict import DETECTED, UNDETECTED, Verdict
from harness.wording import counted


@dataclass(frozen=True)
class Gate:
    """`others_hold_mutants` is for a shard, which may rightly have none to judge: the merge then decides.

    With a baseline, `old` survivors are those that it has too. One that `is_narrowed` by `--since` may have none too.
    An audit that stopped early is incomplete, and has left so many mutants `untested`.
    """

    counts: Counter[Verdict]
    min_kill_rate: float
    others_hold_mutants: bool = False
    old: int | None = None
    is_narrowed: bool = False
    untested: int | None = None

    @property
    def detected(self) -> int:
        return sum(self.counts[verdict] for verdict in DETECTED)

    @property
    def judged(self) -> int:
        return self.detected + sum(self.counts[verdict] for verdict in UNDETECTED)

    @property
    def kill_rate(self) -> Fraction:
        return Fraction(100 * self.detected, self.judged or 1)

    @property
    def passed(self) -> bool:
        """With no mutant to judge nothing was shown, so that is a failure at any gate."""
        if self.untested is not None:
            return False
        if not self.judged:
            return self.others_hold_mutants or self.is_narrowed
        return 100 * self.detected >= Fraction(str(self.min_kill_rate)) * (self.judged - (self.old or 0))

    @property
    def state(self) -> str:
        return "pass" if self.passed else "mismatch" if self.untested is None else "incomplete"

    @property
    def summary(self) -> str:
        if self.untested is not None:
            return f"{counted(self.untested, 'mutant')} not tested, and {self.detected:,} of {self.judged:,} detected"
        if self.is_narrowed and not self.judged:
            return "the change holds nothing to mutate"
        if not self.judged:
            return (
                "this shard has no mutant to judge"
                if self.passed
                else "there was no mutant to judge, so nothing was tested"
            )
        # Rounded down, so that a survivor among thousands never reads as 100%.
        rate = math.floor(self.kill_rate * 10) / 10
        parts = " + ".join(f"{self.counts[verdict]} {verdict}" for verdict in DETECTED)
        told = f"kill rate {rate:g}% ({parts} of {self.judged}), gate {self.min_kill_rate:g}%"
        if self.old is None:
            return told
        new = counted(self.judged - self.detected - self.old, "new survivor")
        return f"{new}; {told}" + (f", not counting {counted(self.old, 'old survivor')}" if self.old else "")
