"""A shard as it is stored under `shard` in its JSON report, and shards read back and merged into the whole audit."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Literal

import msgspec

from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.digests import digest_of_mutants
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


def _read(path: Path) -> tuple[Shard, Audit]:
    try:
        report = json.loads(path.read_bytes())
        if report["format"] != 1:
            raise ValueError(f"its format is {report['format']!r}")
        audit = None if report["shard"] is None else decode_shard(report)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{path} is not the whole JSON report of a shard: {problem}") from None
    if not audit or not audit.shard:
        raise UsageError(f"{path} is the report of a whole audit; write each shard's with --shard K/N --json FILE")
    return audit.shard, audit


def merge(paths: Sequence[Path], min_kill_rate: float, command: str) -> Audit:
    """Under this gate, whatever the shards' own was."""
    read = [(path, *_read(path)) for path in paths]
    first_path, first, whole = read[0]
    parts: dict[int, tuple[Path, Audit]] = {}
    for path, shard, audit in read:
        differing = [name for name, mark in first.marks.items() if shard.marks.get(name) != mark]
        if differing or shard.count != first.count:
            what = " and ".join(differing) or "number of shards"
            raise UsageError(f"{first_path} and {path} are not shards of one audit: they differ in their {what}")
        if shard.index in parts:
            raise UsageError(f"{parts[shard.index][0]} and {path} are both shard {shard}; give each shard once")
        parts[shard.index] = path, audit
    if missing := set(range(1, first.count + 1)).difference(parts):
        raise UsageError(f"shard {min(missing)}/{first.count} is missing: {len(parts)} of {first.count} were given")
    audits = [audit for _, (_, audit) in sorted(parts.items())]
    outcomes = tuple(filter(None, chain.from_iterable(zip_longest(*(audit.outcomes for audit in audits)))))
    if digest_of_mutants(outcome.mutant for outcome in outcomes) != first.marks.get("mutants"):
        raise UsageError("together the shards do not hold exactly the audit's mutants; run them again")
    stale = {id: why for audit in audits for id, why in audit.stale.items()}
    return replace(whole, outcomes=outcomes, min_kill_rate=min_kill_rate, command=command, stale=stale, shard=None)
