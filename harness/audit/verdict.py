"""What was seen of a mutant at each step, and the verdict that follows."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from harness.runtime.supervision import WorkerLost


class Verdict(StrEnum):
    KILLED = "killed"
    CRASHED = "crashed"
    HUNG = "hung"
    BLOCKED = "blocked"
    SURVIVED = "survived"
    ACCEPTED = "accepted"


DETECTED = (Verdict.KILLED, Verdict.CRASHED, Verdict.HUNG)
UNDETECTED = (Verdict.BLOCKED, Verdict.SURVIVED)


class Trouble(NamedTuple):
    """A crash or a hang. It is never credited to a check."""

    verdict: Verdict
    detail: str

    @classmethod
    def of(cls, lost: WorkerLost) -> "Trouble":
        return cls(Verdict.HUNG if lost.is_hang else Verdict.CRASHED, lost.detail)


class Observation(NamedTuple):
    """One step, which is a case or a test. `failures` pairs each failed check with its evidence."""

    step: int
    failures: tuple[tuple[str, str], ...] = ()
    trouble: Trouble | None = None
    differs: bool | None = None

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return Verdict.KILLED
        return self.trouble.verdict if self.trouble else Verdict.SURVIVED


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    """After a refusal nothing shows what the mutant would have done, so that comes before a kill."""
    seen = set(verdicts)
    return next((verdict for verdict in (Verdict.BLOCKED, *DETECTED) if verdict in seen), Verdict.SURVIVED)
