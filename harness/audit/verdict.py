"""What was seen of a mutant at each step, and the verdict that follows."""

import signal
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    KILLED = "killed"
    CRASHED = "crashed"
    HUNG = "hung"
    SURVIVED = "survived"
    ACCEPTED = "accepted"


class Trouble(NamedTuple):
    """A crash or a hang. It is never credited to a check."""

    verdict: Verdict
    detail: str
    stalled: bool = False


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


def verdict_of(observations: Sequence[Observation]) -> Verdict:
    seen = {observation.verdict for observation in observations}
    return next((verdict for verdict in Verdict if verdict in seen), Verdict.SURVIVED)


def describe(error: BaseException) -> str:
    message = str(error).strip().partition("\n")[0][:200]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def describe_signal(number: int) -> str:
    return f"was killed by signal {number} ({signal.strsignal(number)})"
