"""Invariants of the state that one run reached. They restate the rule, and take nothing from the model."""

from operator import add

from harness.model.result import Cell, Result, Rows
from harness.properties.burning import burn
from harness.properties.case import Case, total
from harness.properties.finding import Finding, fails, holds, listed


def first_cell_outside(rows: Rows, least: int, most: float) -> tuple[Cell, int] | None:
    for r, row in enumerate(rows):
        if min(row) < least or max(row) > most:
            return next(((r, c), value) for c, value in enumerate(row) if not least <= value <= most)
    return None


def stability(case: Case, result: Result) -> Finding:
    if found := first_cell_outside(result.heights, 0, 3):
        return fails(f"cell {found[0]} ends with {found[1]} grains, outside 0-3")
    if found := first_cell_outside(result.odometer, 0, float("inf")):
        return fails(f"cell {found[0]} has a negative count, {found[1]}")
    return holds("every height is 0-3 and no count is negative")


def conservation(case: Case, result: Result) -> Finding:
    (initial, added), final, lost = case.totals, total(result.heights), result.sink_loss
    left, right = f"{initial:,} initial + {added:,} added", f"{final:,} final + {lost:,} sink loss"
    if initial + added == final + lost:
        return holds(f"{left} = {right}")
    return fails(f"{left} = {initial + added:,}, but {right} = {final + lost:,}")


def boundary_loss(counts: Rows) -> int:
    """The grains that these topplings send to the sink."""
    return sum(counts[0]) + sum(counts[-1]) + sum(row[0] + row[-1] for row in counts)


def _event_heights(case: Case, result: Result) -> str | None:
    """The same equation, with the counts of the topplings before each. The run itself says which those were."""
    counts: dict[Cell, int] = {}
    count = counts.get
    for number, cell, height, _ in result.first_events:
        r, c = cell
        gained = count((r - 1, c), 0) + count((r + 1, c), 0) + count((r, c - 1), 0) + count((r, c + 1), 0)
        if height != (expected := case.start[r][c] - 4 * count(cell, 0) + gained):
            return f"toppling {number} is told as from {height} grains, but the topplings before it give {expected}"
        counts[cell] = count(cell, 0) + 1
    return None


def odometer(case: Case, result: Result) -> Finding:
    counts = result.odometer
    outside = (0,) * case.shape[1]
    for r, (start, heights, own, above, below) in enumerate(
        zip(case.start, result.heights, counts, (outside, *counts), (*counts[1:], outside), strict=False)
    ):
        if own == above == below == outside and start == heights:
            continue
        received = map(add, map(add, above, below), map(add, (0, *own), (*own[1:], 0)))
        for c, (before, after, count, gained) in enumerate(zip(start, heights, own, received, strict=True)):
            if after != before - 4 * count + gained:
                return fails(
                    f"cell {r, c} ends with {after}, but its counts give "
                    f"{before} - 4*{count} + {gained} = {before - 4 * count + gained}"
                )
    spilled = boundary_loss(counts)
    if spilled != result.sink_loss:
        return fails(f"the sink loss is {result.sink_loss:,}, but the boundary's counts give {spilled:,}")
    if problem := _event_heights(case, result):
        return fails(problem)
    return holds(f"the counts give every height, and a sink loss of {spilled:,}")


def least_action(case: Case, result: Result) -> Finding:
    width = case.shape[1] + 1
    heights, unburnt = [0] * width, [0] * width
    for row, counts in zip(result.heights, result.odometer, strict=True):
        heights += (*row, 0)
        unburnt += [count > 0 for count in counts]
        unburnt.append(0)
    unburnt += [0] * width
    burn(heights, unburnt, width, [0] * len(unburnt))
    if any(unburnt):
        cells = [divmod(index - width, width) for index, flag in enumerate(unburnt) if flag]
        return fails(f"these cells do not burn, so they toppled too often: {listed(cells)}")
    return holds("every cell that toppled burns")
