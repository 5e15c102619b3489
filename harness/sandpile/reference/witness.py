"""The smallest lattice on which a mutant shows, with the right and the wrong result side by side."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from harness.model.result import Result, Rows
from harness.mutants.mutant import Source
from harness.properties.case import Role, Runs
from harness.properties.drafts import Draft, plain
from harness.properties.form import is_grid
from harness.properties.invariants import Invariant
from harness.properties.shrinking import is_large_and_even, size, smallest
from harness.results.verdict import Verdict
from harness.results.witness import Panel, Witness
from harness.sandpile.reference.baseline import FIELDS, Baseline
from harness.sandpile.reference.loader import LoadedStabilizer
from harness.sandpile.reference.observation import Crash, Observation

_CPU_SECONDS, _SHRINKING_SECONDS = 1, 10
_MOST_CELLS_WRITTEN = 25


def written(rows: Rows) -> str:
    cells, grains = size(rows)
    if is_large_and_even(rows):
        return f"{len(rows)}x{len(rows[0])} cells of {rows[0][0]:,} grains each"
    if cells > _MOST_CELLS_WRITTEN:
        return f"{len(rows)}x{len(rows[0])} cells with {grains:,} grains in all"
    return json.dumps(rows, separators=(",", ":"))


def panel(title: str, rows: Rows, against: Rows | None = None) -> Panel:
    marked = frozenset(
        (r, c) for r, row in enumerate(against or ()) for c, value in enumerate(row) if value != rows[r][c]
    )
    return Panel(title, tuple(tuple(map(str, row)) for row in rows), marked)


def right_and_wrong(name: str, right: Rows, wrong: Rows) -> tuple[Panel, Panel]:
    return panel(f"right {name}", right, wrong), panel(f"wrong {name}", wrong, right)


def _drafts_on(start: Rows, known: Draft) -> tuple[Draft, ...]:
    # Some faults need the known case's cap or seeds; most need nothing but the lattice.
    # A run on the turned lattice may crash, and so hide what the others show.
    usual = plain(start)
    unturned = replace(usual, case=replace(usual.case, turn=None))
    return usual, known if start == known.case.start else known.on(start), unturned


def smallest_breach(
    source: Source, known: Draft, invariants: Sequence[Invariant], seed: int
) -> tuple[Rows, dict[str, str]]:
    """Return the smallest lattice on which the unmutated code breaks one of these, and their evidence there."""
    original = LoadedStabilizer(source.text)

    @cache
    def failures(start: Rows) -> dict[str, str]:
        baselines = (Baseline.of(draft, original) for draft in _drafts_on(start, known))
        return next(filter(None, (each.failures(each.runs, invariants) for each in baselines)), {})

    start = smallest(known.case.start, lambda start: bool(failures(start)), seed)
    return start, failures(start)


def find_witness(
    source: Source, text: str, verdict: Verdict, known: Draft, invariants: Sequence[Invariant], seed: int
) -> Witness:
    original = LoadedStabilizer(source.text)
    mutant = LoadedStabilizer(text)
    survivor = verdict is Verdict.SURVIVED

    @cache
    def showing(start: Rows) -> tuple[Baseline, Runs | Crash, Observation] | None:
        for draft in _drafts_on(start, known):
            baseline = Baseline.of(draft, original)
            runs = baseline.run(mutant, _CPU_SECONDS)
            seen = baseline.observe(0, runs, invariants, _SHRINKING_SECONDS)
            if seen.differs if survivor else seen.verdict is verdict:
                return baseline, runs, seen
        return None

    start = smallest(known.case.start, lambda start: showing(start) is not None, seed)
    shown = showing(start)
    return _present(*shown) if shown else Witness(written(start))


def _present(baseline: Baseline, runs: Runs | Crash, seen: Observation) -> Witness:
    case = baseline.case
    example = written(case.start)
    if case.cap <= baseline.runs[Role.QUEUE].topplings:
        example += f" under a cap of {case.cap}"
    if isinstance(runs, Crash):
        lattices = panel("start", case.start), panel("right heights", baseline.runs[Role.QUEUE].heights)
        return Witness(example, (lattices,), (f"The mutant {runs.detail}.",))
    changed = baseline.changes(runs)
    differing = [role for role in runs if any(role is changed_role for changed_role, _ in changed)]
    # Evidence about one run begins with its name, and that is the run to draw.
    named = {evidence.partition(":")[0] for _, evidence in seen.failures}
    role = min(differing, key=lambda role: role not in named)
    names = [name for name in FIELDS if (role, name) in changed]
    right, wrong = baseline.runs[role], runs[role]
    panels: list[tuple[Panel, ...]] = [(panel("start", case.start), *_compared("heights", right, wrong))]
    if (own_start := case.start_of(role, baseline.runs)) != case.start:
        panels = [panels[0][:1], (panel(f"{role} start", own_start), *panels[0][1:])]
    if "odometer" in names:
        panels.append(_compared("odometer", right, wrong))
    notes = [f"From the {role} run" + ("." if "heights" in names else ", whose heights are right.")]
    notes += _other_differences(names, right, wrong)
    return Witness(example, tuple(panels), tuple(notes), seen.failures)


def _compared(name: str, right: Result, wrong: Result) -> tuple[Panel, Panel]:
    expected, found = getattr(right, name), getattr(wrong, name)
    if not is_grid(found, (len(expected), len(expected[0]))):
        return panel(f"right {name}", expected), Panel(f"wrong {name}", ((f"{found!r:.40}",),))
    if found == expected:
        return panel(f"right {name}", expected), panel(f"mutant's {name}", found)
    return right_and_wrong(name, expected, found)


def _told(value: object, cells_only: bool) -> str:
    if isinstance(value, tuple) and all(isinstance(event, tuple) for event in value):
        return " ".join(str(event[1] if cells_only else tuple(event)) for event in value) or "none"
    return repr(value)


def _other_differences(names: Sequence[str], right: Result, wrong: Result) -> list[str]:
    notes = []
    for name in names:
        if name in ("heights", "odometer") or (name == "last_events" and "first_events" in names):
            continue
        expected, found = getattr(right, name), getattr(wrong, name)
        cells_only = _told(expected, True) != _told(found, True)
        label = name.replace("_", " ").replace("events", "cells toppled" if cells_only else "events")
        notes.append(f"{label}: right {_told(expected, cells_only):.200}, wrong {_told(found, cells_only):.200}")
    return notes
