"""The smallest lattice on which a mutant shows, with the right and the wrong result side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from harness.model.result import Event, Result, Rows
from harness.properties.case import Role, Runs, turned
from harness.properties.drafts import Draft, plain
from harness.properties.form import flaw, is_grid, told_event, told_value
from harness.properties.shrinking import smallest, written
from harness.results.record import Panel, Verdict, Witness
from harness.sandpile.reference.baseline import FIELDS, Baseline, Crash, Observation
from harness.sandpile.reference.judge import Judge
from harness.sandpile.reference.loader import LoadedStabilizer

_CPU_SECONDS, _SHRINKING_SECONDS = 1, 10


def panel(title: str, rows: Rows, against: Rows | None = None) -> Panel:
    marked = frozenset(
        (r, c) for r, row in enumerate(against or ()) for c, value in enumerate(row) if value != rows[r][c]
    )
    return Panel(title, tuple(tuple(map(str, row)) for row in rows), marked)


def right_and_wrong(name: str, right: Rows, wrong: Rows) -> tuple[Panel, Panel]:
    return panel(f"right {name}", right, wrong), panel(f"wrong {name}", wrong, right)


def _unturned(draft: Draft) -> Draft:
    return replace(draft, case=replace(draft.case, turn=None))


def _drafts_on(start: Rows, known: Draft) -> tuple[Draft, ...]:
    # Some faults need the known case's cap or seeds; most need nothing but the lattice.
    # A run on the turned lattice may crash, and so hide what the others show.
    usual = plain(start)
    return usual, known if start == known.case.start else known.on(start), _unturned(usual)


def smallest_breach(judge: Judge, known: Draft, seed: int) -> tuple[Rows, dict[str, str]]:
    """Return the smallest lattice on which the unmutated code breaks one of the user's invariants, and the evidence."""

    @cache
    def failures(start: Rows) -> dict[str, str]:
        baselines = (Baseline.of(draft, judge.original) for draft in _drafts_on(start, known))
        return next(filter(None, map(judge.broken_by_original, baselines)), {})

    start = smallest(known.case.start, lambda start: bool(failures(start)), seed)
    return start, failures(start)


def find_witness(judge: Judge, text: str, verdict: Verdict, candidates: Sequence[Draft], seed: int) -> Witness | None:
    """Shrink the first of the `candidates` on which the mutant has this verdict or, as a survivor, differs."""
    mutant, is_crash = LoadedStabilizer(text), verdict in (Verdict.CRASHED, Verdict.HUNG)

    def showing_on(draft: Draft) -> tuple[Baseline, Runs | Crash, Observation] | None:
        baseline = Baseline.of(_unturned(draft) if is_crash else draft, judge.original)
        runs = baseline.run(mutant, _CPU_SECONDS + 10 * baseline.cpu)
        seen = judge.observe(0, baseline, mutant, runs, _SHRINKING_SECONDS)
        shows = seen.differs if verdict is Verdict.SURVIVED else seen.verdict is verdict
        return (baseline, runs, seen) if shows else None

    if is_crash:
        # It must crash on the lattice that is drawn, and not only once that is turned.
        candidates = [*candidates, *(each.on(turned(each.case.start, each.case.turn or 0)) for each in candidates)]
    if not (known := next(filter(showing_on, candidates), None)):
        return None

    @cache
    def showing(start: Rows) -> tuple[Baseline, Runs | Crash, Observation] | None:
        return next(filter(None, map(showing_on, _drafts_on(start, known))), None)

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
    if not (changed := baseline.changes(runs)):
        note = "Its result for this lattice is right. For one that a relation made from it, it is not."
        return Witness(example, ((panel("start", case.start),),), (note,), seen.failures)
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
    notes += _other_differences(names, right, wrong, case.shape_of(role))
    return Witness(example, tuple(panels), tuple(notes), seen.failures)


def _compared(name: str, right: Result, wrong: Result) -> tuple[Panel, Panel]:
    expected, found = getattr(right, name), getattr(wrong, name)
    if not is_grid(found, (len(expected), len(expected[0]))):
        return panel(f"right {name}", expected), Panel(f"wrong {name}", ((told_value(found),),))
    if found == expected:
        return panel(f"right {name}", expected), panel(f"mutant's {name}", found)
    return right_and_wrong(name, expected, found)


def _first_other_event(right: Sequence[Event], wrong: Sequence[Event], sample: str) -> list[str]:
    for expected, found in zip(right, wrong, strict=False):
        if expected != found:
            return [f"right: {told_event(expected)}", f"wrong: {told_event(found)}"]
    return [f"{sample}: right {len(right)}, wrong {len(wrong)}"]


def _other_differences(names: Sequence[str], right: Result, wrong: Result, shape: tuple[int, int]) -> list[str]:
    notes = []
    for name in names:
        if name in ("heights", "odometer") or (name == "last_events" and "first_events" in names):
            continue
        expected, found, label = getattr(right, name), getattr(wrong, name), name.replace("_", " ")
        if not name.endswith("events"):
            notes.append(f"{label}: right {expected}, wrong {told_value(found)}")
        elif problem := flaw(name, found, shape):
            notes.append(problem)
        else:
            notes += _first_other_event(expected, found, label)
    return notes
