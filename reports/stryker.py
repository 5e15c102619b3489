"""An audit in the Stryker project's report format, which its HTML viewer and dashboard read."""

import json
import math
from typing import Any

from harness.mutants.mutant import Origin, Position, Source
from harness.reports.wording import with_others
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Verdict

# Stryker leaves its own RuntimeError out of the score. A crash counts here, so it goes as Killed, by no test.
_STATUS = {
    Verdict.KILLED: "Killed",
    Verdict.CRASHED: "Killed",
    Verdict.HUNG: "Timeout",
    Verdict.BLOCKED: "Survived",
    Verdict.SURVIVED: "Survived",
    Verdict.ACCEPTED: "Ignored",
}


def _position(source: Source, position: Position) -> dict[str, int]:
    # The viewer is JavaScript, so it counts columns in UTF-16 units.
    line_start = source.line_offsets[position.line - 1]
    before = source.text[line_start : line_start + position.column - 1]
    return {"line": position.line, "column": len(before.encode("utf-16-le")) // 2 + 1}


def _mutant(audit: Audit, outcome: Outcome) -> dict[str, Any]:
    mutant, status = outcome.mutant, _STATUS[outcome.verdict]
    start, end = (_position(mutant.source, position) for position in mutant.span)
    return {
        "id": mutant.id,
        "mutatorName": mutant.id if mutant.origin is Origin.REGISTRY else mutant.description,
        "description": mutant.description,
        "location": {"start": start, "end": end},
        "replacement": mutant.replacement,
        "status": "NoCoverage" if status == "Survived" and outcome.record.reached is False else status,
        "statusReason": f"{outcome.verdict}: {outcome.reason or with_others(audit, outcome)}",
        "coveredBy": audit.scope.checks if outcome.record.ran is None else outcome.record.ran,
        "killedBy": audit.matrix.killed_by(outcome.record),
        "testsCompleted": outcome.record.tried,
    }


def render(audit: Audit) -> str:
    files: dict[str, dict[str, Any]] = {}
    for outcome in audit.outcomes:
        source = outcome.mutant.source
        file = files.setdefault(source.path, {"language": "python", "source": source.text, "mutants": []})
        file["mutants"].append(_mutant(audit, outcome))
    test_files: dict[str, dict[str, list[dict[str, str]]]] = {}
    for check in audit.matrix.checks:
        path, _, name = check.partition("::") if "::" in check else ("", "", check)
        test_files.setdefault(path, {"tests": []})["tests"].append({"id": check, "name": name})
    gate = math.ceil(audit.min_kill_rate)
    report = {
        "schemaVersion": "2",
        "framework": {"name": "Topple by Proof"},
        "thresholds": {"high": gate, "low": gate},
        "files": files,
        "testFiles": test_files,
    }
    return json.dumps(report) + "\n"
