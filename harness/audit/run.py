"""An audit from start to end: choose the mutants, try the original, try each mutant."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from harness.audit.acceptance import accept, stale_entries
from harness.audit.catalogue import catalogue
from harness.audit.lanes import in_background, in_parallel
from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.audit.trial import Bench
from harness.mutants.mutant import Mutant, Origin
from harness.progress import Progress, unwatched

_MOST_TO_A_BENCH = 6


def _groups(subject: Subject, mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Mutants in order, in groups that may share a worker."""
    groups: list[list[Mutant]] = []
    for mutant in mutants:
        fits = groups and len(groups[-1]) < _MOST_TO_A_BENCH
        if fits and subject.is_self_contained(mutant) and subject.is_self_contained(groups[-1][0]):
            groups[-1].append(mutant)
        else:
            groups.append([mutant])
    return groups


def _judge(subject: Subject, reasons: Mapping[str, str], explain: bool, group: Sequence[Mutant]) -> list[MutantOutcome]:
    with Bench(subject) as bench:
        outcomes = [accept(bench.judge(mutant), reasons) for mutant in group]
    # Shrinking costs more than judging, so it is kept for the mutants that the report shows in full.
    return [
        replace(outcome, witness=subject.witness(outcome))
        if outcome.shown_by and (explain or outcome.differs or outcome.mutant.origin is Origin.REGISTRY)
        else outcome
        for outcome in outcomes
    ]


def audit(subject: Subject, settings: Settings, progress: Progress = unwatched, *, explain: bool = False) -> Audit:
    with in_background(partial(catalogue, subject, settings)) as listed:
        scope = subject.prepare(progress)
        progress("generating mutants", 0, len(subject.sources))
        mutants = listed()
    reasons = {**subject.accepted, **settings.accepted}
    outcomes: dict[str, MutantOutcome] = {}

    def collect(judged: list[MutantOutcome]) -> None:
        outcomes.update((outcome.mutant.id, outcome) for outcome in judged)
        progress("mutants", len(outcomes), len(mutants.chosen))

    in_parallel(partial(_judge, subject, reasons, explain), _groups(subject, mutants.chosen), settings.jobs, collect)
    in_order = tuple(replace(outcomes[mutant.id], mutant=mutant) for mutant in mutants.chosen)
    stale = stale_entries(reasons, mutants.existing, in_order)
    return Audit(scope, in_order, settings.min_kill_rate, settings.command(), stale, mutants.unmutated)
