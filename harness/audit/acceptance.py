"""Written reasons why a survivor is harmless, and the entries that no longer apply."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from harness.audit.outcome import MutantOutcome
from harness.audit.verdict import UNDETECTED, Verdict


def accept(outcome: MutantOutcome, reasons: Mapping[str, str]) -> MutantOutcome:
    if outcome.verdict in UNDETECTED and outcome.mutant.id in reasons:
        return replace(outcome, verdict=Verdict.ACCEPTED, reason=reasons[outcome.mutant.id])
    return outcome


def stale_entries(
    reasons: Mapping[str, str], existing: Collection[str] | None, outcomes: Sequence[MutantOutcome]
) -> dict[str, str]:
    """Why each needless entry is needless. `existing` is None where not all mutants were listed."""
    stale = {id: "no such mutant any more" for id in reasons if existing is not None and id not in existing}
    for outcome in outcomes:
        if outcome.mutant.id in reasons and outcome.verdict is not Verdict.ACCEPTED:
            stale[outcome.mutant.id] = f"now {outcome.verdict}"
    return stale
