"""Written reasons why a survivor is harmless, and the entries that no longer apply."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from harness.mutants.code_digest import code_digest
from harness.mutants.mutant import Mutant
from harness.results.record import UNDETECTED, Record, Verdict

LAPSED = "expired: its function has changed since it was accepted; if it is still harmless, accept it again"


@dataclass(frozen=True)
class Acceptance:
    """With a `code_digest`, it holds only while the code around the mutant is as it was."""

    reason: str
    code_digest: str | None = None


def standing_reasons(accepted: Mapping[str, Acceptance], mutants: Iterable[Mutant]) -> dict[str, str]:
    """By id, without those that have expired."""
    reasons = {id: each.reason for id, each in accepted.items()}
    for mutant in mutants:
        then = accepted[mutant.id].code_digest if mutant.id in accepted else None
        if then and then != code_digest(mutant):
            del reasons[mutant.id]
    return reasons


@dataclass(frozen=True)
class Outcome:
    """A mutant with its record and, if it is accepted, the reason."""

    mutant: Mutant
    record: Record
    reason: str | None = None

    @classmethod
    def of(cls, mutant: Mutant, record: Record, reasons: Mapping[str, str]) -> "Outcome":
        return cls(mutant, record, reasons.get(mutant.id) if record.verdict in UNDETECTED else None)

    @property
    def verdict(self) -> Verdict:
        return Verdict.ACCEPTED if self.reason else self.record.verdict


def stale_entries(
    reasons: Collection[str],
    existing: Collection[str] | None,
    left_out: Mapping[str, str],
    outcomes: Iterable[Outcome],
) -> dict[str, str]:
    """Why each entry that does nothing does nothing. `existing` is None where not all mutants were listed."""
    stale = {id: "no such mutant any more" for id in reasons if existing is not None and id not in existing}
    stale |= {id: f"now left out ({left_out[id]})" for id in reasons if id in left_out}
    for outcome in outcomes:
        if outcome.mutant.id in reasons and outcome.verdict is not Verdict.ACCEPTED:
            stale[outcome.mutant.id] = LAPSED if outcome.verdict in UNDETECTED else f"now {outcome.verdict}"
    return stale
