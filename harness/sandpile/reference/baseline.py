"""A case with the unmutated code's answer to it, and what is seen of a mutant beside that answer."""

import marshal
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

from harness.errors import describe
from harness.model.result import Event, Result, Schedule
from harness.properties.case import Case, Role, Runs
from harness.properties.drafts import MOST_TOPPLINGS, Draft
from harness.properties.finding import State
from harness.properties.invariants import EVERY_READING, Invariant, Reading, judge
from harness.results.record import Verdict
from harness.runtime.budget import CpuTimer, OverBudget
from harness.runtime.supervision import WorkerLost
from harness.sandpile.reference.loader import LoadedStabilizer

FIELDS = tuple(field.name for field in fields(Result))
_values = attrgetter(*FIELDS)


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


def _exactly(value: object) -> bytes:
    """Bytes that are equal only for equal values of equal types: to `==`, 4.0 is 4 and True is 1."""
    if type(value) is tuple and value and type(value[0]) is Event:
        value = [type(event) is Event and (*event,) for event in value]
    try:
        return marshal.dumps(value, 2)  # type: ignore[arg-type]
    except ValueError:
        return b""


@dataclass(frozen=True)
class Baseline:
    case: Case
    runs: Runs
    work: int
    cpu: float
    expected: Mapping[Role, tuple[list[Reading], tuple[object, ...], list[bytes]]]
    """`runs` again, laid out once for comparison with every mutant."""

    @classmethod
    def of(cls, draft: Draft, original: LoadedStabilizer) -> "Baseline":
        began = time.process_time()
        original.limit(1_000 * MOST_TOPPLINGS + 20 * draft.case.cap)
        case = draft.capped(original(draft.case.start, Schedule.QUEUE, draft.case.cap, 0).topplings)
        runs, work = original.measure(lambda: case.run(original.begin))
        expected = {
            role: ([(role, name) for name in FIELDS], _values(result), list(map(_exactly, _values(result))))
            for role, result in runs.items()
        }
        return cls(case, runs, work, time.process_time() - began, expected)

    def run(self, stabilizer: LoadedStabilizer, cpu: float) -> Runs | Crash:
        # A mutant may rightly do more than the original: up to the cap, in each of its runs.
        stabilizer.limit(4 * self.work + 60 * self.case.cap + 200)
        try:
            with CpuTimer(cpu):
                return self.case.run(stabilizer.begin)
        except BaseException as error:
            return Crash.of(error)

    def changes(self, runs: Runs) -> frozenset[Reading]:
        """Every field of every run that is not what the original gave."""
        changed = []
        for role, (readings, values, exact_values) in self.expected.items():
            if role not in runs:
                changed += readings
                continue
            for reading, expected, exactly, found in zip(
                readings, values, exact_values, _values(runs[role]), strict=True
            ):
                if found is not expected and (found != expected or _exactly(found) != exactly):
                    changed.append(reading)
        return frozenset(changed)

    def failures(
        self, runs: Runs, invariants: Iterable[Invariant], changed: frozenset[Reading] = EVERY_READING
    ) -> dict[str, str]:
        """Return the evidence of each invariant that is false."""
        findings = judge(self.case, runs, invariants, changed)
        return {name: found.evidence for name, found in findings.items() if found.state is State.MISMATCH}
