"""A check in one line, and as JSON. docs/check.md lists the keys."""

from dataclasses import asdict

from harness.results.json_text import json_text
from harness.sandpile.check.outcome import Check
from harness.wording import counted


def summary(check: Check) -> str:
    if failure := check.counterexample:
        return f"on {failure.witness.example} it {failure.problem}"
    if not check.passed:
        return "it reached its time or memory limit on the basic lattices, so nothing is claimed"
    covered = check.covered
    return (
        f"right {', '.join(check.checked)} on {counted(sum(each.lattices for each in covered), 'lattice')} "
        f"of up to {max(each.most_topplings for each in covered):,} topplings"
        + ("; the rest was not reached" if any(each.stopped for each in covered) else "")
    )


def render(check: Check) -> str:
    failure = check.counterexample
    return json_text(
        {
            "subject": check.subject,
            "passed": check.passed,
            "state": check.state,
            "summary": summary(check),
            "command": check.command,
            "covered": list(map(asdict, check.covered)),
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
    )
