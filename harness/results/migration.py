"""Shards as earlier releases wrote them, brought to today's form."""

import shlex
from typing import Any


def _record_from_1(entry: dict[str, Any], caught_by: list[str]) -> dict[str, Any]:
    verdict = "survived" if entry["verdict"] == "accepted" else entry["verdict"]
    failures = {check: {"verdict": "killed", **kill} for check, kill in entry["kills"].items()}
    failures |= {test: {"verdict": verdict, "evidence": entry["detail"]} for test in caught_by}
    return {
        **{key: entry[key] for key in ("tried", "shown_on", "detail", "differs", "reached")},
        "mutant_id": entry["id"],
        "verdict": verdict,
        "failures": failures,
        "needs": [caught_by[:1]] if caught_by else None,
        "witness": {"example": entry["smallest"]} if entry["smallest"] else None,
    }


def _from_1(report: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept most facts only in the report around it, and gave tests by their positions."""
    shard, checks = report["shard"], report["invariants"]
    check_noun, step_noun = shard["nouns"]
    mutants = []
    for entry, edit in zip(report["mutants"], shard["mutants"], strict=True):
        is_caught_by_tests = step_noun == check_noun and entry["detail"]
        caught_by = [checks[step] for step in edit["shown_by"]] if is_caught_by_tests else []
        mutants.append({**entry, **edit, "record": _record_from_1(entry, caught_by)})
    return {
        **shard,
        "version": 2,
        "scope": {**report, "checks": checks, "check_noun": check_noun, "step_noun": step_noun},
        "first_kill": report["first_kill"],
        "is_selection": not {"--since", "--only"}.isdisjoint(shlex.split(report["command"])),
        "accepted": {entry["id"]: entry["reason"] for entry in report["mutants"] if entry["reason"]},
        "stale": report["stale_accepted"],
        "unmutated": report["unmutated_functions"],
        "left_out": {},
        "mutants": mutants,
    }


def _needing(tests: list[str], mutant: dict[str, Any]) -> dict[str, Any]:
    """Some shards name the `tests` that leave state behind. Any of their failures may have needed that state."""
    record = mutant["record"]
    kills = [test for test, each in record["failures"].items() if each["verdict"] == record["verdict"] == "killed"]
    needs = [kills] if record["needs"] is None and kills else record["needs"]
    return {**mutant, "record": {**record, "needs": needs and [*needs, *([test] for test in tests)]}}


def _with_what_was_tried(mutant: dict[str, Any]) -> dict[str, Any]:
    """Some explanations say in two flags what today's say in words."""
    if not (old := mutant["record"].get("explanation")) or "tried" in old:
        return mutant
    values = {True: "(the edited expression had another value)", False: "(the edited expression kept its value)"}
    words = ["that reached the edit" * old.get("is_metered", False), values.get(old.get("has_other_value"), "")]
    return {**mutant, "record": {**mutant["record"], "explanation": {**old, "tried": " ".join(words).strip()}}}


def migrated(report: dict[str, Any]) -> Any:
    """What today's release keeps under `shard`."""
    shard = report["shard"] if "version" in report["shard"] else _from_1(report)
    if leaking := shard["scope"].get("leaking"):
        shard = {**shard, "mutants": [_needing(leaking, each) for each in shard["mutants"]]}
    shard = {**shard, "mutants": list(map(_with_what_was_tried, shard["mutants"]))}
    # Before a scope said so, it had no checks where `--since` found nothing to mutate.
    return {**shard, "scope": {"is_narrowed": not shard["scope"]["checks"], **shard["scope"]}}
