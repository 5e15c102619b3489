"""The kill rate, and whether it is enough."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist

from harness.results.record import DETECTED, UNDETECTED, Verdict
from harness.wording import counted


@dataclass(frozen=True)
class Gate:
    """`others_hold_mutants` is for a shard, which may rightly have none to judge: the merge then decides.

    With a baseline, `old` survivors are those that it has too. One that `is_narrowed` by `--since` may have none too.
    An audit that stopped early is incomplete, and has left so many mutants `untested`.
    A sample is `sampled_from` so many mutants.
    """

    counts: Counter[Verdict]
    min_kill_rate: float
    others_hold_mutants: bool = False
    old: int | None = None
    is_narrowed: bool = False
    untested: int | None = None
    sampled_from: int | None = None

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
    def interval(self) -> tuple[float, float] | None:
        """For a sample, Wilson's 95% interval of the kill rate of all the mutants, in percent."""
        if not (self.sampled_from and self.judged):
            return None
        z = NormalDist().inv_cdf(0.975)
        middle = self.detected + z**2 / 2
        spread = z * math.sqrt(self.detected * (self.judged - self.detected) / self.judged + z**2 / 4)
        low, high = (round(100 * bound / (self.judged + z**2), 1) for bound in (middle - spread, middle + spread))
        # Rounding errors could make it -0.0.
        return abs(low), high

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
        if self.old is not None:
            new = counted(self.judged - self.detected - self.old, "new survivor")
            told = f"{new}; {told}" + (f", not counting {counted(self.old, 'old survivor')}" if self.old else "")
        if self.interval:
            low, high = self.interval
            told += f"; that is a sample, and the rate of all {self.sampled_from:,} is {low:g}% to {high:g}%"
            told += " (95% interval)"
        return told
