"""An audit from start to end: choose the mutants, try the original, try each mutant."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.audit.lanes import in_parallel
from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.audit.trial import try_mutant
from harness.errors import require_known
from harness.mutants.mutant import Mutant, Origin
from harness.progress import Progress, unwatched


def _chosen(mutants: Sequence[Mutant], only: Sequence[str]) -> list[Mutant]:
    for name in only:
        require_known(name, [*map(str, Origin), *(mutant.id for mutant in mutants)], "mutant")
    return [mutant for mutant in mutants if not only or mutant.id in only or mutant.origin in only]


def _judge(subject: Subject, mutant: Mutant) -> MutantOutcome:
    outcome = try_mutant(subject, mutant)
    return replace(outcome, witness=subject.witness(outcome)) if outcome.shown_by else outcome


def audit(subject: Subject, settings: Settings, progress: Progress = unwatched) -> Audit:
    mutants = _chosen(subject.deliberate, settings.only)
    scope = subject.prepare(progress)
    outcomes = in_parallel(
        partial(_judge, subject), mutants, settings.jobs, lambda done: progress("mutants", done, len(mutants))
    )
    return Audit(scope, tuple(outcomes), settings.min_kill_rate, settings.command())
