"""The JSON reports of an audit's shards, read back and joined into the whole audit."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from harness.errors import UsageError
from harness.results.audit import Audit
from harness.results.digests import digest_of_mutants
from harness.results.scope import Shard
from harness.results.store import decode_shard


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
