"""An audit from start to end: choose the mutants, try the original, try each mutant."""

from dataclasses import replace
from functools import partial

from harness.audit.acceptance import accept, stale_entries
from harness.audit.catalogue import catalogue
from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.settings import Settings
from harness.audit.shards import shard_of
from harness.audit.subject import Subject
from harness.progress import Progress, unwatched
from harness.runtime.pool import in_background


def audit(subject: Subject, settings: Settings, progress: Progress = unwatched) -> Audit:
    with in_background(partial(catalogue, subject, settings)) as listed:
        scope = subject.prepare(progress)
        progress("generating mutants", 0, len(subject.sources))
        mutants = listed()
    reasons = {**subject.accepted, **settings.accepted}
    shard = shard_of(settings, scope, subject.sources, mutants.chosen, reasons) if settings.shard else None
    chosen = shard.share(mutants.chosen) if shard else mutants.chosen
    outcomes: dict[str, MutantOutcome] = {}

    def collect(outcome: MutantOutcome) -> None:
        outcomes[outcome.mutant.id] = outcome
        progress("mutants", len(outcomes), len(chosen))

    progress("mutants", 0, len(chosen))
    subject.judge(chosen, collect)
    in_order = tuple(accept(replace(outcomes[mutant.id], mutant=mutant), reasons) for mutant in chosen)
    return Audit(
        scope,
        in_order,
        settings.min_kill_rate,
        settings.command(),
        stale_entries(reasons, mutants.existing, in_order),
        mutants.unmutated,
        settings.first_kill,
        shard,
        is_selection=bool(settings.since or settings.only),
    )
