"""A failed trial laid out for the user: right beside wrong, and the invariants that it breaks."""

import re
from collections.abc import Iterator, Sequence
from operator import le

import numpy as np

from harness.model.result import Result, Rows
from harness.properties import state
from harness.properties.case import Case, total
from harness.properties.certificate import prove
from harness.properties.finding import State
from harness.properties.shrinking import written
from harness.results.record import Panel, Witness
from harness.sandpile.check.contract import COUNTS, GRIDS, Contract, Reply
from harness.sandpile.check.trial import Trial, proof_so_far
from harness.sandpile.reference.witness import panel, right_and_wrong
from harness.wording import counted

_READ_BY = {
    "heights": "stability",
    "odometer": "odometer",
    "sink_loss": "conservation",
    "topplings": "ledger",
    "area": "ledger",
}
_WINDOW = 8, 6
_MOST_SHOWN = 12, 9
_CELL = re.compile(r"\((\d+), ?(\d+)\)")


def _claim(heights: Rows, odometer: Rows, sink_loss: int | None) -> Result:
    """A result for the invariants of state, which read no history."""
    history = dict.fromkeys(("seed", "topplings", "pushes", "pops", "peak"), 0)
    lost = state.boundary_loss(odometer) if sink_loss is None else sink_loss
    return Result(
        heights=heights, odometer=odometer, sink_loss=lost, complete=True, first_events=(), last_events=(), **history
    )


def _broken(trial: Trial, reply: Reply) -> Iterator[tuple[str, str]]:
    for field, flaw in reply.flaws.items():
        yield _READ_BY[field], f"{field}: {flaw}"
    if (heights := reply.values.get("heights")) is None:
        return
    odometer, sink_loss, topplings = map(reply.values.get, ("odometer", "sink_loss", "topplings"))
    nothing = tuple((0,) * len(row) for row in heights)
    case, claim = Case(trial.start, nothing, cap=0), _claim(heights, odometer or nothing, sink_loss)
    stable = state.first_cell_outside(heights, 0, 3) is None
    for name, applies, invariant in (
        ("stability", not trial.is_capped, state.stability),
        ("conservation", sink_loss is not None, state.conservation),
        ("odometer", odometer is not None, state.odometer),
        ("least-action", odometer is not None and stable, state.least_action),
    ):
        if applies and (finding := invariant(case, claim)).state is State.MISMATCH:
            yield name, finding.evidence
    if negative := state.first_cell_outside(heights, 0, float("inf")):
        yield "legality", f"cell {negative[0]} ends below empty, so it gave away grains that it did not hold"
    if sink_loss is None and total(heights) > total(trial.start):
        yield "conservation", f"{total(trial.start):,} grains became {total(heights):,}"
    if odometer is None and stable and (proof := prove(np.array(trial.start), np.array(heights))).fault:
        yield proof.fault.value, proof.reason
    if trial.is_capped and (so_far := proof_so_far(trial.start, heights)) is not None and so_far.fault:
        yield so_far.fault.value, so_far.reason
    if trial.is_capped and "heights" in trial.wrong_fields:
        return
    if topplings is not None and topplings != (in_all := total(odometer or trial.truth.odometer)):
        yield "ledger", f"it reports {topplings:,} topplings, but the cells toppled {in_all:,} in all"
    if (area := reply.values.get("area", trial.truth.area)) != trial.truth.area:
        yield "ledger", f"it reports an area of {area:,}, but {trial.truth.area:,} cells toppled"


def problem(trial: Trial) -> str:
    if trial.is_capped and "heights" in trial.wrong_fields:
        return "calls its result incomplete, but no right run passes through those heights"
    if isinstance(trial.answer, Reply):
        return "gives the wrong " + " and ".join(field.replace("_", " ") for field in trial.wrong_fields)
    return trial.answer.detail


def _centre(trial: Trial) -> tuple[int, int]:
    """The first cell that differs or, failing that, the tallest."""
    values = trial.answer.values if isinstance(trial.answer, Reply) else {}
    differing = (np.array(values[field]) != getattr(trial.truth, field) for field in GRIDS if field in values)
    telling = next((each for each in differing if each.any()), np.array(trial.start))
    return divmod(int(telling.argmax()), len(trial.start[0]))


def _cut(whole: Panel, down: range, across: range) -> Panel:
    rows = tuple(whole.rows[row][across.start : across.stop] for row in down)
    marked = frozenset((r - down.start, c - across.start) for r, c in whole.marked if r in down and c in across)
    return Panel(whole.title, rows, marked)


def _windowed(
    panels: Sequence[tuple[Panel, ...]], trial: Trial, evidence: Sequence[tuple[str, str]] = ()
) -> tuple[list[tuple[Panel, ...]], list[str]]:
    """Cut them to what fits side by side, around the first cell that each line of evidence names. Say where that is."""
    shape = len(trial.start), len(trial.start[0])
    if all(map(le, shape, _MOST_SHOWN)):
        return list(panels), []
    named = [(int(cell[1]), int(cell[2])) for _, text in evidence if (cell := _CELL.search(text))]
    windows: list[tuple[range, range]] = []
    for row, column in named or [_centre(trial)]:
        if not any(row in down and column in across for down, across in windows):
            down, across = (
                range(side)[max(min(at - most // 2, side - most), 0) :][:most]
                for at, most, side in zip((row, column), _WINDOW, shape, strict=True)
            )
            windows.append((down, across))
    places = ", and below them ".join(
        f"rows {down[0]}-{down[-1]} and columns {across[0]}-{across[-1]}" for down, across in windows
    )
    where, marked = f"Shown are {places}, counted from 0.", max(len(each.marked) for group in panels for each in group)
    shown = [tuple(_cut(each, *window) for each in group) for window in windows for group in panels]
    return shown, [
        f"{where} In all, {counted(marked, 'cell')} {'differs' if marked == 1 else 'differ'}." if marked else where
    ]


def witness(trial: Trial, contract: Contract, notes: Sequence[str]) -> Witness:
    start, right, reply = contract.outward(trial.start), contract.outward(trial.truth.heights), trial.answer
    first: tuple[Panel, ...] = (panel("start", start), panel("right heights", right))
    if not isinstance(reply, Reply):
        panels, where = _windowed([first], trial)
        return Witness(written(start), tuple(panels), (*where, *notes))
    told, wrong, more = [], trial.wrong_fields, []
    if "heights" in wrong and "heights" in reply.values:
        first = (first[0], *right_and_wrong("heights", right, contract.outward(reply.values["heights"])))
        if reply.in_place and reply.values["heights"] == trial.start:
            told.append("It returned no heights, and left the lattice that it was given unchanged.")
    if "odometer" in wrong and "odometer" in reply.values:
        more.append(right_and_wrong("odometer", trial.truth.odometer, reply.values["odometer"]))
    for field in ("sink_loss", *COUNTS):
        if field in wrong and field in reply.values:
            told.append(f"{field}: right {getattr(trial.truth, field):,}, wrong {reply.values[field]:,}")
    if contract.heights_from:
        told.append("The evidence counts heights from 0, one lower than these.")
    if reply.access.get("odometer") in ("result", "result[1]") and wrong == ["odometer"]:
        told.append("That lattice was read as the odometer. If it means something else, return only the heights.")
    evidence = tuple(_broken(trial, reply))
    panels, where = _windowed([first, *more], trial, evidence)
    return Witness(written(start), tuple(panels), (*where, *told, *notes), evidence)
