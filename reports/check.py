"""A check in one line, and as JSON. docs/check.md lists the keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from harness.results.json_text import json_text
from harness.sandpile.check.outcome import Check, Checks, Unchecked
from harness.wording import counted


def summary(check: Check) -> str:
    if failure := check.counterexample:
        return f"on {failure.witness.example} it {failure.problem}"
    if check.shortfall:
        return f"nothing is claimed: {check.shortfall}"
    covered = check.covered
    return (
        f"right {', '.join(check.checked)} on {counted(sum(each.lattices for each in covered), 'lattice')}, "
        f"up to side {max(each.longest_side for each in covered):,} "
        f"and {max(each.most_topplings for each in covered):,} topplings"
    ) + (f"; {check.cap}" if check.cap else "")


def tally(results: Sequence[Check | Unchecked]) -> str:
    counts = Counter(result.state for result in results)
    return ", ".join(
        f"{counts[state]} {state}" for state in ("pass", "mismatch", "incomplete", "error") if counts[state]
    )


def _facts(check: Check | Unchecked) -> dict[str, Any]:
    if isinstance(check, Unchecked):
        return {
            "subject": check.subject,
            "passed": False,
            "state": check.state,
            "summary": check.message,
            "diagnoses": [],
        }
    failure = check.counterexample
    return {
        "subject": check.subject,
        "passed": check.passed,
        "state": check.state,
        "summary": summary(check),
        "command": check.command,
        "covered": list(map(asdict, check.covered)),
        "cap": check.cap,
        "checked": check.checked if check.passed else [],
        "not_checked": check.not_checked,
        "counterexample": failure and failure.start,
        "right": failure and failure.right,
        "wrong": failure and failure.wrong,
        "broken": list(dict(failure.witness.evidence)) if failure else [],
        "trace": failure and failure.trace,
        "diagnoses": list(map(asdict, failure.diagnoses)) if failure else [],
        "test": failure and failure.test,
    }


def render(check: Check) -> str:
    return json_text(_facts(check))


def render_several(checks: Checks) -> str:
    results = list(map(_facts, checks.results))
    passed = all(each["passed"] for each in results)
    return json_text({"passed": passed, "state": checks.state, "summary": tally(checks.results), "results": results})
