"""An audit from start to end: choose the mutants, try the original, try each mutant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from logging import getLogger

from harness.audit.catalogue import catalogue
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import StoppedError
from harness.mutants.mutant import Mutant, Source
from harness.progress import Progress, unwatched
from harness.results.acceptance import Outcome, stale_entries, standing_reasons
from harness.results.audit import Audit
from harness.results.digests import digest, digest_of_mutants
from harness.results.matrix import Advice
from harness.results.record import Record
from harness.results.scope import Scope, Shard
from harness.runtime.pool import in_background
from harness.wording import counted

_log = getLogger(__name__)


def _shard_of(
    settings: Settings, scope: Scope, sources: Iterable[Source], mutants: Sequence[Mutant], reasons: Mapping[str, str]
) -> Shard:
    """Its marks show which shards belong together."""
    assert settings.shard
    checks = f"{scope.check_noun}s" + " or lattices" * bool(scope.strategy)
    marks = {
        "source code": digest([(source.path, source.text) for source in sources]),
        checks: digest([sorted(scope.checks), scope.checks_digest]),
        "options": digest([settings.seed, settings.examples, settings.first_kill, sorted(reasons.items())]),
        "mutants": digest_of_mutants(mutants),
    }
    return Shard(*settings.shard, len(mutants), marks)


def audit(subject: Subject, settings: Settings, command: str, progress: Progress = unwatched) -> Audit:
    """`command` is the one that repeats it."""
    _log.info("Generating mutants of %s, and trying the unmutated code", counted(len(subject.sources), "file"))
    with in_background(partial(catalogue, subject, settings)) as listed:
        scope = subject.prepare(progress)
        progress("generating mutants", 0, len(subject.sources))
        mutants = listed()
    scope = replace(scope, sampled_from=mutants.sampled_from)
    reasons = {**subject.accepted, **standing_reasons(settings.accepted, mutants.chosen)}
    shard = _shard_of(settings, scope, subject.sources, mutants.chosen, reasons) if settings.shard else None
    chosen = shard.share(mutants.chosen) if shard else mutants.chosen
    records: dict[str, Record] = {}

    def append(record: Record) -> None:
        records[record.mutant_id] = record
        _log.info("  %s: %s", record.mutant_id, record.verdict)

    _log.info("Trying %s against %s", counted(len(chosen), "mutant"), counted(len(scope.checks), scope.check_noun))
    stopped = None
    try:
        subject.judge(chosen, append, progress)
    except StoppedError as error:
        stopped = str(error)
        scope = replace(scope, notes=(*scope.notes, f"The audit stopped, since {stopped}"))
    judged = [mutant for mutant in chosen if not stopped or mutant.id in records]
    outcomes = tuple(Outcome.of(mutant, records[mutant.id], reasons) for mutant in judged)
    result = Audit(
        scope=scope,
        outcomes=outcomes,
        min_kill_rate=settings.min_kill_rate,
        command=command,
        stale=stale_entries([*subject.accepted, *settings.accepted], mutants.existing, mutants.left_out, outcomes),
        unmutated=mutants.unmutated,
        left_out=mutants.left_out_counts,
        first_kill=settings.first_kill,
        is_selection=subject.is_narrowed or bool(settings.only or scope.sampled_from),
        shard=shard,
        stopped=stopped,
        untested=len(chosen) - len(judged),
    )
    if not (result.is_whole and outcomes):
        return result
    try:
        return replace(result, advice=subject.advice(outcomes, progress))
    except StoppedError as error:
        return replace(result, advice=Advice(), stopped=str(error))
