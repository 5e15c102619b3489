"""The verdicts, and which of them prevails."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    KILLED = "killed"
    CRASHED = "crashed"
    HUNG = "hung"
    BLOCKED = "blocked"
    SURVIVED = "survived"
    ACCEPTED = "accepted"


DETECTED = (Verdict.KILLED, Verdict.CRASHED, Verdict.HUNG)
UNDETECTED = (Verdict.BLOCKED, Verdict.SURVIVED)


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    """After a refusal nothing shows what the mutant would have done, so that comes before a kill."""
    seen = set(verdicts)
    return next((verdict for verdict in (Verdict.BLOCKED, *DETECTED) if verdict in seen), Verdict.SURVIVED)
