"""What was seen of a mutant on one case."""

from typing import NamedTuple

from harness.errors import describe
from harness.results.record import Verdict
from harness.runtime.budget import OverBudget
from harness.runtime.supervision import WorkerLost


class Crash(NamedTuple):
    """It raised, died or hung. That is never credited to an invariant."""

    verdict: Verdict
    detail: str

    @classmethod
    def of(cls, error: BaseException) -> "Crash":
        if isinstance(error, WorkerLost):
            return cls(Verdict.HUNG if error.is_hang else Verdict.CRASHED, error.detail)
        if isinstance(error, OverBudget):
            return cls(Verdict.HUNG, str(error))
        return cls(Verdict.CRASHED, f"raised {describe(error)}")


class Observation(NamedTuple):
    """`failures` pairs each invariant that was false with its evidence.

    An `erratic` invariant is one of those that was then false on the original too, which it had passed before.
    A `stuck` one did not finish.
    """

    case: int
    failures: tuple[tuple[str, str], ...] = ()
    crash: Crash | None = None
    differs: bool | None = None
    erratic: str | None = None
    stuck: str | None = None

    @property
    def verdict(self) -> Verdict:
        if self.failures:
            return Verdict.KILLED
        return self.crash.verdict if self.crash else Verdict.SURVIVED
