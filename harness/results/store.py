"""The one codec, and a shard as it is stored under `shard` in its JSON report."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.migration import migrated
from harness.results.record import Record
from harness.results.scope import Scope, Shard


@dataclass(frozen=True)
class _StoredMutant:
    origin: Origin
    description: str
    file: str
    start: int
    end: int
    replacement: str
    record: Record
    intended: tuple[str, ...] = ()


@dataclass(frozen=True)
class _StoredShard(Shard):
    version: Literal[2]
    scope: Scope
    first_kill: bool
    is_selection: bool
    accepted: dict[str, str]
    stale: dict[str, str]
    unmutated: tuple[str, ...]
    left_out: dict[str, int]
    sources: dict[str, str]
    mutants: tuple[_StoredMutant, ...]
    subject_options: tuple[str, ...] = ()


def _stored(outcome: Outcome) -> _StoredMutant:
    mutant = outcome.mutant
    edit = mutant.source.path, mutant.start, mutant.end, mutant.replacement
    return _StoredMutant(mutant.origin, mutant.description, *edit, outcome.record, mutant.intended)


def encode_shard(audit: Audit, shard: Shard) -> Any:
    """As plain lists and dictionaries."""
    stored = _StoredShard(
        **vars(shard),
        version=2,
        scope=audit.scope,
        first_kill=audit.first_kill,
        is_selection=audit.is_selection,
        accepted={each.mutant.id: each.reason for each in audit.outcomes if each.reason},
        stale=dict(audit.stale),
        unmutated=audit.unmutated,
        left_out=dict(audit.left_out),
        sources={each.mutant.source.path: each.mutant.source.text for each in audit.outcomes},
        mutants=tuple(map(_stored, audit.outcomes)),
        subject_options=audit.subject_options,
    )
    return msgspec.to_builtins(stored)


def decode_shard(report: dict[str, Any]) -> Audit:
    """From a shard's whole JSON report. Raises ValueError, LookupError or TypeError if it is none."""
    stored = msgspec.convert(migrated(report), _StoredShard)
    sources = {path: Source(path, text) for path, text in stored.sources.items()}

    def outcome(each: _StoredMutant) -> Outcome:
        edit = sources[each.file], each.start, each.end, each.replacement, each.intended
        return Outcome.of(
            Mutant(each.record.mutant_id, each.origin, each.description, *edit), each.record, stored.accepted
        )

    return Audit(
        scope=stored.scope,
        outcomes=tuple(map(outcome, stored.mutants)),
        min_kill_rate=report["min_kill_rate"],
        command=report["command"],
        stale=stored.stale,
        unmutated=stored.unmutated,
        left_out=stored.left_out,
        first_kill=stored.first_kill,
        is_selection=stored.is_selection,
        shard=Shard(stored.index, stored.count, stored.total, stored.marks),
        subject_options=stored.subject_options,
    )
