"""An audit as JSON, for programs. docs/reports.md lists the keys."""

from dataclasses import asdict
from typing import Any

from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.verdict import Verdict
from harness.reports.facts import json_text


def _mutant(audit: Audit, outcome: MutantOutcome) -> dict[str, Any]:
    mutant = outcome.mutant
    return {
        "id": mutant.id,
        "origin": mutant.origin,
        "verdict": outcome.verdict,
        "killed_by": audit.killed_by(outcome),
        "differs": outcome.differs,
        "reached": outcome.reached,
        "description": mutant.description,
        "file": mutant.source.path,
        "line": mutant.line,
        "diff": mutant.diff(),
        "tried": outcome.tried,
        "shown_on": outcome.shown_on,
        "kills": {name: {"count": kill.count, "evidence": kill.evidence} for name, kill in outcome.kills.items()},
        "detail": outcome.detail,
        "reason": outcome.reason,
        "smallest": outcome.witness.example if outcome.witness else None,
    }


def _shard(audit: Audit) -> dict[str, Any] | None:
    """What else `--merge` needs to give every report."""
    if not audit.shard:
        return None
    return {
        **asdict(audit.shard),
        "checks": audit.scope.checks,
        "passed_over": audit.scope.passed_over,
        "dependent": audit.scope.dependent,
        "is_selection": audit.is_selection,
        "nouns": [audit.scope.check_noun, audit.scope.step_noun],
        "sources": {outcome.mutant.source.path: outcome.mutant.source.text for outcome in audit.outcomes},
        "mutants": [
            {
                **{key: getattr(each.mutant, key) for key in ("start", "end", "replacement")},
                "may_catch": each.may_catch,
                "needs": each.needs,
            }
            for each in audit.outcomes
        ],
    }


def render(audit: Audit) -> str:
    return json_text(
        {
            "subject": audit.scope.subject,
            "passed": audit.gate.passed,
            "kill_rate": float(audit.gate.kill_rate),
            "min_kill_rate": audit.min_kill_rate,
            "counts": {verdict: audit.gate.counts[verdict] for verdict in Verdict},
            "command": audit.command,
            "notes": audit.scope.notes,
            "invariants": audit.checks,
            "minimal_set": audit.minimal_set.checks,
            "minimal_set_exact": audit.minimal_set.exact,
            "sole_kills": {check: ids for check, ids in audit.sole_kills.items() if ids},
            "kill_nothing": audit.idle_checks,
            "first_kill": audit.first_kill,
            "partial": audit.is_partial,
            "passed_over": audit.scope.passed_over,
            "stale_accepted": audit.stale,
            "unmutated_functions": audit.unmutated,
            "mutants": [_mutant(audit, outcome) for outcome in audit.outcomes],
            "shard": _shard(audit),
        }
    )
