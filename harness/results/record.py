"""What happened to one mutant: its verdict, and what shows it. A check is a test or an invariant, and goes by name."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from harness.results.explanation import Explanation, Offer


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


@dataclass(frozen=True)
class Panel:
    """A titled table of values, some of them marked as differing."""

    title: str
    rows: tuple[tuple[str, ...], ...]
    marked: frozenset[tuple[int, int]] = frozenset()


@dataclass(frozen=True)
class Witness:
    """Each group of panels belongs side by side. The other pairs each give a check, and a text that belongs to it."""

    example: str
    panels: tuple[tuple[Panel, ...], ...] = ()
    notes: tuple[str, ...] = ()
    evidence: tuple[tuple[str, str], ...] = ()
    messages: tuple[tuple[str, str], ...] = ()
    printed: tuple[tuple[str, str], ...] = ()

    @property
    def has_wrong_cells(self) -> bool:
        return any(panel.marked for panels in self.panels for panel in panels)

    def with_note(self, note: str) -> "Witness":
        return replace(self, notes=(note, *self.notes))


@dataclass(frozen=True)
class Failure:
    """How one check did not pass: on how many steps, and with what evidence from the first of them.

    A Hypothesis test failed on the first of `examples`, and could have had the second.
    """

    verdict: Verdict
    evidence: str
    count: int = 1
    examples: tuple[int, int] | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    """The facts alone: acceptance and the gate come afterwards. A step is a test, or a case for the invariants."""

    mutant_id: str
    verdict: Verdict
    tried: int
    """The steps that could have shown it."""
    shown_on: int = 0
    """The steps behind the verdict or, for a survivor, those on which it differs."""
    failures: dict[str, Failure] = field(default_factory=dict)
    ran: tuple[str, ...] | None = None
    """The checks that it met, of which all but its `failures` passed. None is every check."""
    untried: tuple[str, ...] = ()
    """Checks that it should have met, had it not cost too many processes."""
    needs: tuple[tuple[str, ...], ...] | None = None
    """It is still detected with one check from each group. None means that any check that kills it will do."""
    shown_by: tuple[str, ...] | None = None
    """For a detected mutant, the node ids with which pytest fails, the killer last. With none, the whole suite does."""
    detail: str | None = None
    differs: bool | None = None
    reached: bool | None = None
    witness: Witness | None = None
    explanation: Explanation | None = None
    tried_in_full: bool = True
    """A survivor that a baseline has too may have met only the test files that changed."""
    seconds: float = field(default=0, compare=False)
    """How long its tests took."""
    reused: bool = field(default=False, compare=False)

    @property
    def kills(self) -> dict[str, Failure]:
        if self.verdict is not Verdict.KILLED:
            return {}
        return {check: failure for check, failure in self.failures.items() if failure.verdict is Verdict.KILLED}

    @property
    def smallest(self) -> str | None:
        """The example that shows it."""
        if self.explanation and self.explanation.difference:
            return self.explanation.difference.call
        return self.witness.example if self.witness else None

    @property
    def offers(self) -> list[Offer]:
        """The assert and the test that were written to kill it."""
        return self.explanation.offers if self.explanation else []

    def explained_by(self, explanation: Explanation) -> "Record":
        return replace(self, explanation=explanation, differs=explanation.differs)

    @property
    def is_flaky(self) -> bool:
        """Whether it survived only because a failure did not come again."""
        return self.verdict is Verdict.SURVIVED and bool(self.detail)

    @property
    def has_hung(self) -> bool:
        return any(failure.verdict is Verdict.HUNG for failure in self.failures.values())

    @property
    def needed_groups(self) -> Sequence[Collection[str]]:
        if self.needs is not None:
            return self.needs
        return [kills] if (kills := self.kills) else []
