"""An audit as JSON, for programs. docs/reports.md lists the keys."""

from typing import Any

from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.json_text import json_text
from harness.results.store import encode_shard
from harness.results.verdict import Verdict


def _mutant(audit: Audit, outcome: Outcome) -> dict[str, Any]:
    mutant = outcome.mutant
    return {
        "id": mutant.id,
        "origin": mutant.origin,
        "verdict": outcome.verdict,
        "killed_by": audit.matrix.killed_by(outcome.record),
        "differs": outcome.record.differs,
        "reached": outcome.record.reached,
        "new": audit.is_new(outcome),
        "reused": outcome.record.reused,
        "description": mutant.description,
        "file": mutant.source.path,
        "line": mutant.line,
        "diff": mutant.diff(),
        "tried": outcome.record.tried,
        "shown_on": outcome.record.shown_on,
        "kills": {
            name: {"count": kill.count, "evidence": kill.evidence} for name, kill in outcome.record.kills.items()
        },
        "detail": outcome.record.detail,
        "reason": outcome.reason,
        "smallest": outcome.record.witness.example if outcome.record.witness else None,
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
            "invariants": audit.matrix.checks,
            "minimal_set": audit.matrix.minimal_set.checks,
            "minimal_set_exact": audit.matrix.minimal_set.exact,
            "sole_kills": {check: ids for check, ids in audit.matrix.sole_kills.items() if ids},
            "kill_nothing": audit.matrix.idle,
            "first_kill": audit.first_kill,
            "partial": audit.is_partial,
            "left_out": audit.left_out,
            "passed_over": audit.scope.passed_over,
            "mended": audit.comparison and [each.id for each in audit.comparison.mended],
            "stale_accepted": audit.stale,
            "unmutated_functions": audit.unmutated,
            "mutants": [_mutant(audit, outcome) for outcome in audit.outcomes],
            "shard": audit.shard and encode_shard(audit, audit.shard),
        }
    )
