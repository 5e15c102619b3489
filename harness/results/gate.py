"""The kill rate, and whether it is enough."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from harness.results.verdict import DETECTED, UNDETECTED, Verdict


@dataclass(frozen=True)
class Gate:
    """`others_hold_mutants` is for a shard, which may rightly have none to judge: the merge then decides."""

    counts: Counter[Verdict]
    min_kill_rate: float
    others_hold_mutants: bool = False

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
        if not self.judged:
            return self.others_hold_mutants
        return self.kill_rate >= Fraction(str(self.min_kill_rate))

    @property
    def state(self) -> str:
        return "pass" if self.passed else "mismatch"

    @property
    def summary(self) -> str:
        if not self.judged:
            return "this shard has no mutant to judge" if self.passed else "no mutant was judged, so nothing was shown"
        # Rounded down, so that a survivor among thousands never reads as 100%.
        rate = math.floor(self.kill_rate * 10) / 10
        parts = " + ".join(f"{self.counts[verdict]} {verdict}" for verdict in DETECTED)
        return f"kill rate {rate:g}% ({parts} of {self.judged}), gate {self.min_kill_rate:g}%"
