"""Advice is tried before it is given: the unmutated code must still pass once the redundant checks are gone."""

from dataclasses import replace
from logging import getLogger

from harness.audit.subject import Subject
from harness.results.audit import Audit

_MOST_ROUNDS = 3
_log = getLogger(__name__)


def _first_failure(audit: Audit, subject: Subject) -> str | None:
    checks, idle = audit.matrix.checks, set(audit.matrix.idle)
    for kept in dict.fromkeys([audit.matrix.minimal_set.checks, tuple(each for each in checks if each not in idle)]):
        if 0 < len(kept) < len(checks) and (failure := subject.first_failure(kept)):
            return failure
    return None


def with_advice_tried(audit: Audit, subject: Subject) -> Audit:
    """A check that fails there counts as dependent, which keeps those before it. If that never ends, all stay."""
    for _ in range(_MOST_ROUNDS):
        if not (failure := _first_failure(audit, subject)):
            return audit
        _log.info("%s needs some of the tests before it", failure)
        audit = replace(audit, scope=replace(audit.scope, dependent=(*audit.scope.dependent, failure)))
    return replace(audit, scope=replace(audit.scope, leaking=audit.scope.checks))
