"""An audit as JSON, for programs. docs/reports.md lists the keys."""

from statistics import median
from typing import Any

from harness.reports.wording import account
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.baseline import Entry
from harness.results.explanation import Explanation
from harness.results.json_text import json_text
from harness.results.record import UNDETECTED, Verdict
from harness.results.store import encode_shard


def _explanation(explanation: Explanation, text: str) -> dict[str, Any]:
    return {
        "answer": explanation.answer,
        "text": text,
        "seen": explanation.seen and vars(explanation.seen),
        "found": explanation.found and vars(explanation.found),
        "calls": explanation.calls,
        "obstacle": explanation.obstacle,
        "test_folder": explanation.pin and explanation.pin.folder,
        "assertion": explanation.assertion and vars(explanation.assertion),
    }


def _mutant(audit: Audit, outcome: Outcome) -> dict[str, Any]:
    mutant, explanation = outcome.mutant, outcome.record.explanation
    return {
        "id": mutant.id,
        "origin": mutant.origin,
        "verdict": outcome.verdict,
        "killed_by": audit.matrix.killed_by(outcome.record),
        "shown_by": outcome.record.shown_by,
        "differs": outcome.record.differs,
        "reached": outcome.record.reached,
        "new": audit.is_new(outcome),
        "baseline": Entry.of(mutant).line if outcome.verdict in UNDETECTED else None,
        "reused": outcome.record.reused,
        "tried_in_full": outcome.record.tried_in_full,
        "description": mutant.description,
        "file": mutant.source.path,
        "line": mutant.line,
        "diff": mutant.diff(),
        "tried": outcome.record.tried,
        "shown_on": outcome.record.shown_on,
        "kills": {
            name: {"count": kill.count, "evidence": kill.evidence, "examples": kill.examples and kill.examples[0]}
            for name, kill in outcome.record.kills.items()
        },
        "detail": outcome.record.detail,
        "reason": outcome.reason,
        "late": audit.matrix.is_late(outcome.record),
        "smallest": outcome.record.smallest,
        "explanation": explanation and _explanation(explanation, account(audit, outcome)),
        "test": explanation.pin.text if explanation and explanation.pin else None,
    }


def render(audit: Audit) -> str:
    return json_text(
        {
            "subject": audit.scope.subject,
            "passed": audit.gate.passed,
            "kill_rate": float(audit.gate.kill_rate),
            "kill_rate_interval": audit.gate.interval,
            "sampled_from": audit.scope.sampled_from,
            "min_kill_rate": audit.min_kill_rate,
            "counts": {verdict: audit.gate.counts[verdict] for verdict in Verdict},
            "command": audit.command,
            "notes": (*audit.scope.notes, *audit.scope.details),
            "invariants": audit.matrix.checks,
            "minimal_set": audit.matrix.minimal_set.checks,
            "minimal_set_exact": audit.matrix.minimal_set.exact,
            "minimal_set_supporting": audit.matrix.advice.supporting,
            "sole_kills": {check: ids for check, ids in audit.matrix.sole_kills.items() if ids},
            "kill_nothing": audit.matrix.idle,
            "median_examples": {check: median(counts) for check, counts in audit.matrix.examples_to_kill.items()},
            "first_kill": audit.first_kill,
            "partial": audit.is_partial,
            "untested": audit.untested,
            "left_out": audit.left_out,
            "passed_over": audit.scope.passed_over,
            "mended": audit.comparison and audit.comparison.fixed,
            "stale_accepted": audit.stale,
            "unmutated_functions": audit.unmutated,
            "findings": [[each.mutant.id for each in finding] for finding in audit.findings],
            "mutants": [_mutant(audit, outcome) for outcome in audit.outcomes],
            "shard": audit.shard and encode_shard(audit, audit.shard),
        }
    )
