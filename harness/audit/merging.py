"""The JSON reports of an audit's shards, read back and joined into the whole audit."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from harness.audit.outcome import Audit, Kill, MutantOutcome, Scope, Shard, Witness
from harness.audit.settings import Settings
from harness.audit.shards import digest_of_mutants
from harness.audit.verdict import Verdict
from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin, Source


def _outcome(entry: Mapping[str, Any], extra: Mapping[str, Any], sources: Mapping[str, Source]) -> MutantOutcome:
    edit = int(extra["start"]), int(extra["end"]), str(extra["replacement"])
    return MutantOutcome(
        Mutant(entry["id"], Origin(entry["origin"]), entry["description"], sources[entry["file"]], *edit),
        Verdict(entry["verdict"]),
        kills={check: Kill(**kill) for check, kill in entry["kills"].items()},
        tried=int(entry["tried"]),
        shown_on=int(entry["shown_on"]),
        may_catch=tuple(extra["may_catch"]),
        needs=None if extra["needs"] is None else tuple(map(tuple, extra["needs"])),
        detail=entry["detail"],
        differs=entry["differs"],
        reached=entry["reached"],
        reason=entry["reason"],
        witness=Witness(entry["smallest"]) if entry["smallest"] else None,
    )


def _add_advice_keys(report: Mapping[str, Any]) -> None:
    """Release 0.1.0 wrote the steps behind a verdict as positions, and did not say whether a run was partial."""
    part, checks = report["shard"], report["invariants"]
    is_selection = not {"--since", "--only"}.isdisjoint(shlex.split(report["command"]))
    part.update(checks=checks, passed_over=[], dependent=[], is_selection=is_selection)
    for entry, extra in zip(report["mutants"], part["mutants"], strict=True):
        by_tests = part["nouns"][1] == "test" and entry["verdict"] in ("crashed", "hung")
        catching = [checks[step] for step in extra["shown_by"]] if by_tests else []
        extra.update(may_catch=catching, needs=[catching[:1]] if catching else None)


def _audit(report: Mapping[str, Any]) -> tuple[Shard, Audit]:
    part = report["shard"]
    if "checks" not in part:
        _add_advice_keys(report)
    sources = {path: Source(path, text) for path, text in part["sources"].items()}
    outcomes = tuple(_outcome(*pair, sources) for pair in zip(report["mutants"], part["mutants"], strict=True))
    check_noun, step_noun = part["nouns"]
    checks, notes, passed_over, dependent = map(
        tuple, (part["checks"], report["notes"], part["passed_over"], part["dependent"])
    )
    scope = Scope(report["subject"], checks, check_noun, step_noun, notes, "", passed_over, dependent)
    stale, unmutated = dict(report["stale_accepted"]), tuple(report["unmutated_functions"])
    shard = Shard(int(part["index"]), int(part["count"]), int(part["total"]), dict(part["marks"]))
    return shard, Audit(scope, outcomes, 100, "", stale, unmutated, report["first_kill"], None, part["is_selection"])


def _read(path: Path) -> tuple[Shard, Audit]:
    try:
        report = json.loads(path.read_bytes())
        if report["format"] != 1:
            raise ValueError(f"its format is {report['format']!r}")
        if report["shard"] is not None:
            return _audit(report)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{path} is not the whole JSON report of a shard: {problem}") from None
    raise UsageError(f"{path} is the report of a whole audit; write each shard's with --shard K/N --json FILE")


def merge(paths: Sequence[Path], settings: Settings) -> Audit:
    """The gate is that of `settings`, whatever the shards' own was."""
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
    if len(parts) < first.count:
        missing = next(index for index in range(1, first.count + 1) if index not in parts)
        raise UsageError(f"shard {missing}/{first.count} is missing: {len(parts)} of {first.count} were given")
    audits = [audit for _, (_, audit) in sorted(parts.items())]
    outcomes = tuple(filter(None, chain.from_iterable(zip_longest(*(audit.outcomes for audit in audits)))))
    if digest_of_mutants(outcome.mutant for outcome in outcomes) != first.marks.get("mutants"):
        raise UsageError("together the shards do not hold exactly the audit's mutants; run them again")
    return replace(
        whole,
        outcomes=outcomes,
        min_kill_rate=settings.min_kill_rate,
        command=f"python -m harness audit {shlex.join([*settings.gate_words(), '--merge', *map(str, paths)])}",
        stale={id: why for audit in audits for id, why in audit.stale.items()},
    )
