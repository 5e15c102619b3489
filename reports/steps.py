"""What the reader should do next, about one finding and about the whole audit."""

import shlex
from itertools import takewhile
from typing import NamedTuple

from harness.mutants.ids import name_of
from harness.mutants.mutant import Origin
from harness.results.audit import Age, Audit
from harness.results.record import Verdict
from harness.results.triage import Finding


class Step(NamedTuple):
    """`purpose` completes "Next, ..."."""

    purpose: str
    command: str


def _command(audit: Audit, *words: str) -> str:
    return shlex.join(["harness", *words, *audit.subject_options])


def _accepting(audit: Audit, finding: Finding) -> Step:
    """Its empty reason is refused until someone writes one."""
    options = shlex.join(takewhile("--".__ne__, audit.subject_options))
    return Step(
        "read the edit. If it cannot change anything that matters, put your reason between the quotes, "
        "and it no longer counts against the kill rate",
        f'harness accept {shlex.join(each.mutant.id for each in finding)} "" {options}'.rstrip(),
    )


def step_for(audit: Audit, finding: Finding, *, is_explained: bool = False) -> Step:
    """If it `is_explained`, the reader has just run `explain`."""
    mutant, record, has_tests = finding[0].mutant, finding[0].record, audit.scope.steps_are_checks
    of_function = f"{name_of(mutant.id)}-*" if mutant.origin is Origin.GENERATED else mutant.id
    again = _command(audit, "audit", "--only", of_function)
    if all(each.record.differs is False for each in finding):
        if audit.scope.strategy and (record.witness or not is_explained):
            return Step("have your strategy draw lattices that show it, and try again", again)
        return _accepting(audit, finding)
    if record.offers:
        kind = "assert" if record.explanation and record.explanation.assertion else "test"
        return Step(f"add the offered {kind} if what it checks is right, and try these mutants again", again)
    if record.verdict is Verdict.BLOCKED and has_tests:
        return Step("see what it is refused", _command(audit, "run", mutant.id))
    if not (record.explanation or is_explained or audit.scope.is_command):
        return Step("compare it with the original", _command(audit, "explain", mutant.id))
    if has_tests:
        return Step("write a test for it, and run that on the mutant", _command(audit, "run", mutant.id))
    return Step("add an invariant that notices it, and try again", again)


def next_step(audit: Audit) -> Step | None:
    survivors = [each for each in audit.survivors if audit.age_of(each) is not Age.OLD]
    if not survivors:
        return None
    if audit.scope.is_command:
        return Step("add a test for each survivor, and audit again", audit.command)
    first = audit.findings[0][0]
    if first.record.explanation:
        return Step("add the tests that are right, and audit again", audit.command)
    if first.record.differs is False and not first.record.witness:
        return step_for(audit, audit.findings[0])
    more = "; `audit --explain` does so for all" if audit.scope.steps_are_checks and survivors[1:] else ""
    return Step(f"compare a survivor with the original{more}", _command(audit, "explain", first.mutant.id))
