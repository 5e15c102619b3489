"""Invariants that compare two runs of one case."""

from collections.abc import Iterable

from harness.model.result import Result
from harness.properties.case import Case, Role, Runs, turned_back
from harness.properties.finding import Finding, fails, holds
from harness.properties.form import told_event

OUTCOME = ("heights", "odometer", "sink_loss", "topplings")
HISTORY = ("pushes", "pops", "peak", "first_events", "last_events")
_MOVES = (
    "left as it is",
    "mirrored",
    "flipped",
    "turned half round",
    "transposed",
    "turned left",
    "turned right",
    "mirrored in its other diagonal",
)


def _contrast(field: str, left: object, right: object) -> str:
    if isinstance(left, tuple) and isinstance(right, tuple):
        for index, (a, b) in enumerate(zip(left, right, strict=False)):
            if a != b and field.endswith("events"):
                if a.cell != b.cell:
                    return f"toppling {a.number} was of cell {a.cell} against {b.cell}"
                return f"in one run {told_event(a)}, and in the other {told_event(b)}"
            if a != b:
                column = next(c for c in range(len(a)) if a[c] != b[c])
                return f"{field} at {index, column}: {a[column]} against {b[column]}"
        return f"{field}: {len(left)} against {len(right)} entries"
    return f"{field.replace('_', ' ')}: {left} against {right}"


def first_difference(left: Result, right: Result, fields: Iterable[str]) -> str | None:
    for field in fields:
        if getattr(left, field) != getattr(right, field):
            return _contrast(field, getattr(left, field), getattr(right, field))
    return None


def schedule_agreement(case: Case, runs: Runs) -> Finding:
    if difference := first_difference(runs[Role.QUEUE], runs[Role.STACK], OUTCOME):
        return fails(f"queue and stack differ in {difference}")
    return holds("queue and stack give equal heights, odometer, sink loss and topplings")


def seed_independence(case: Case, runs: Runs) -> Finding:
    first, second = runs[Role.QUEUE], runs[Role.RESEEDED]
    seeds = f"seeds {case.seed} and {case.other_seed}"
    if (first.seed, second.seed) != (case.seed, case.other_seed):
        return fails(f"{seeds} were recorded as {first.seed} and {second.seed}")
    if difference := first_difference(first, second, (*HISTORY, *OUTCOME)):
        return fails(f"under {seeds}, {difference}")
    return holds(f"{seeds} give the same history")


def symmetry(case: Case, runs: Runs) -> Finding:
    plain, moved, turn = runs[Role.QUEUE], runs[Role.TURNED], case.turn or 0
    moves = _MOVES[turn]
    for field in ("heights", "odometer"):
        expected, found = getattr(plain, field), turned_back(getattr(moved, field), turn)
        if expected != found:
            contrast = _contrast(field, expected, found)
            return fails(f"the lattice was {moves}, but its result was not; once that is undone, {contrast}")
    if difference := first_difference(plain, moved, ("sink_loss", "topplings")):
        return fails(f"the lattice was {moves}, and that changed its {difference}")
    return holds(f"the lattice was {moves}, and so was its result")


def additivity(case: Case, runs: Runs) -> Finding:
    if difference := first_difference(runs[Role.QUEUE], runs[Role.SECOND_STAGE], ("heights",)):
        return fails(f"all at once and in two stages differ in {difference}")
    return holds("all at once and in two stages give the same heights")
