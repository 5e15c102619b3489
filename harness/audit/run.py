"""An audit from start to end: choose the mutants, try the original, try each mutant."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from harness.audit.acceptance import stale_entries
from harness.audit.catalogue import catalogue
from harness.audit.judging import Judge
from harness.audit.lanes import in_background, in_parallel
from harness.audit.outcome import Audit, MutantOutcome
from harness.audit.settings import Settings
from harness.audit.shards import shard_of
from harness.audit.subject import Subject, Way
from harness.mutants.mutant import Mutant
from harness.progress import Progress, unwatched

_MOST_TO_A_BENCH = 6


def _groups(way: Way, mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Mutants in order, in groups that may share a worker."""
    groups: list[list[Mutant]] = []
    for mutant in mutants:
        fits = groups and len(groups[-1]) < _MOST_TO_A_BENCH
        if fits and way.is_self_contained(mutant) and way.is_self_contained(groups[-1][0]):
            groups[-1].append(mutant)
        else:
            groups.append([mutant])
    return groups


def audit(subject: Subject, settings: Settings, progress: Progress = unwatched, *, explain: bool = False) -> Audit:
    with in_background(partial(catalogue, subject, settings)) as listed:
        scope = subject.prepare(progress)
        progress("generating mutants", 0, len(subject.sources))
        mutants = listed()
    reasons = {**subject.accepted, **settings.accepted}
    shard = shard_of(settings, scope, subject.sources, mutants.chosen, reasons) if settings.shard else None
    chosen = shard.share(mutants.chosen) if shard else mutants.chosen
    outcomes: dict[str, MutantOutcome] = {}

    def collect(judged: list[MutantOutcome]) -> None:
        outcomes.update((outcome.mutant.id, outcome) for outcome in judged)
        progress("mutants", len(outcomes), len(chosen))

    ways = subject.ways()
    for way in ways:
        judge = Judge(way, reasons, settings.first_kill, explain, is_last=way is ways[-1])
        waiting = [mutant for mutant in chosen if mutant.id not in outcomes and way.suits(mutant)]
        in_parallel(judge, _groups(way, waiting), settings.jobs, collect, way.host)
    in_order = tuple(replace(outcomes[mutant.id], mutant=mutant) for mutant in chosen)
    stale = stale_entries(reasons, mutants.existing, in_order)
    return Audit(
        scope,
        in_order,
        settings.min_kill_rate,
        settings.command(),
        stale,
        mutants.unmutated,
        settings.first_kill,
        shard,
    )
