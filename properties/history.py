"""Invariants of how one run got there: its counters, and its samples of the first and last topplings."""

from collections import deque
from itertools import accumulate

from harness.model.result import Result
from harness.properties.case import SAMPLE_SIZE, Case, total
from harness.properties.finding import Finding, fails, holds, listed
from harness.properties.state import first_cell_outside

_PUSH_RANK = {(-1, 0): 0, (0, 1): 1, (1, 0): 2, (0, -1): 3, (0, 0): 4}


def legality(case: Case, result: Result) -> Finding:
    for number, cell, height, _ in result.first_events + result.last_events:
        if height < 4:
            return fails(f"toppling {number} was of cell {cell}, which held only {height}")
    if found := first_cell_outside(result.heights, 0, float("inf")):
        return fails(f"cell {found[0]} has a negative height, {found[1]}")
    return holds("every sampled toppling was of an unstable cell, and no height is negative")


def queue_order(case: Case, result: Result) -> Finding:
    return _order(case, result, 0, "oldest")


def stack_order(case: Case, result: Result) -> Finding:
    return _order(case, result, -1, "newest")


def _order(case: Case, result: Result, end: int, age: str) -> Finding:
    # This follows the pushes that the run reports. It tracks no height, so it is no second stabilizer.
    waiting, is_waiting = deque(case.unstable_at_start), set(case.unstable_at_start)
    for number, cell, _, pushed in result.first_events:
        if not waiting:
            return fails(f"toppling {number} took cell {cell}, but no cell was waiting")
        if cell != waiting[end]:
            return fails(f"toppling {number} took cell {cell}, but the {age} waiting was {waiting[end]}")
        del waiting[end]
        is_waiting.remove(cell)
        previous = -1
        for row, column in pushed:
            rank = _PUSH_RANK.get((row - cell[0], column - cell[1]), -1)
            if rank <= previous:
                return fails(
                    f"toppling {number}, of cell {cell}, pushed {listed(list(pushed))}: "
                    "not in the order north, east, south, west, itself"
                )
            if (row, column) in is_waiting:
                return fails(f"toppling {number} pushed cell {row, column}, which was already waiting")
            previous = rank
        waiting += pushed
        is_waiting.update(pushed)
    return holds(f"each of the first {len(result.first_events)} topplings took the {age} waiting cell")


def ledger(case: Case, result: Result) -> Finding:
    problem = _counters(result) or _samples(result) or _worklist_sizes(case, result)
    if problem:
        return fails(problem)
    return holds(f"{result.topplings:,} topplings fit the odometer, the worklist and the samples")


def _counters(result: Result) -> str | None:
    counted, left = total(result.odometer), result.pushes - result.pops
    if result.topplings != counted:
        return f"{result.topplings:,} topplings are reported, but the odometer sums to {counted:,}"
    if result.pops != result.topplings:
        return f"{result.pops:,} pops are reported for {result.topplings:,} topplings"
    if left < 0 or result.complete != (left == 0):
        state = "complete" if result.complete else "incomplete"
        return f"the run is {state} after {result.pushes:,} pushes and {result.pops:,} pops"
    return None


def _samples(result: Result) -> str | None:
    first, last, topplings = result.first_events, result.last_events, result.topplings
    size = min(topplings, SAMPLE_SIZE)
    for name, sample, begin in (("first", first, 1), ("last", last, topplings - size + 1)):
        if len(sample) != size:
            return f"the {name} sample holds {len(sample)} of {topplings:,} topplings, not {size}"
        for expected, (number, (row, column), _, _) in enumerate(sample, begin):
            if number != expected:
                return f"the {name} sample holds toppling {number} in the place of toppling {expected}"
            if result.odometer[row][column] < 1:
                return f"toppling {number} was of cell {row, column}, whose count is not positive"
    overlap = first[topplings - size :]
    if overlap != last[: len(overlap)]:
        return "the first and last samples tell the same toppling differently"
    return None


def _worklist_sizes(case: Case, result: Result) -> str | None:
    # Each toppling takes one cell and adds those it pushed: forwards from the start, backwards from the end.
    opening = [len(case.unstable_at_start)]
    for event in result.first_events:
        opening.append(opening[-1] - 1 + len(event.pushed))
    closing = [result.pushes - result.pops]
    for event in reversed(result.last_events):
        closing.append(closing[-1] + 1 - len(event.pushed))
    least = max(opening + closing)
    most = min(result.pushes, case.shape[0] * case.shape[1])
    if result.topplings <= 2 * SAMPLE_SIZE:
        most = least
        ahead, behind = opening[-1], closing[result.topplings - len(result.first_events)]
        if ahead != behind:
            return f"the samples leave {ahead} cells waiting where pushes and pops leave {behind}"
    if not least <= result.peak <= most:
        return f"the peak worklist is {result.peak}, but must be from {least} to {most}"
    return None


def cap(case: Case, result: Result) -> Finding:
    done = f"{result.topplings:,} topplings under a cap of {case.cap:,}"
    if result.topplings > case.cap:
        return fails(done)
    unstable = max(map(max, result.heights)) > 3
    state = "complete" if result.complete else "incomplete"
    evidence = f"{state} after {done}, with {'an' if unstable else 'no'} unstable cell left"
    stopped_by_cap = result.topplings == case.cap and unstable
    return fails(evidence) if result.complete == stopped_by_cap else holds(evidence)


def pause(case: Case, paused: Result, whole: Result) -> Finding:
    expected = min(sum(case.pauses), whole.topplings)
    evidence = f"advancing by {' and '.join(map(str, case.pauses))} gave {paused.topplings:,} topplings"
    return holds(evidence) if paused.topplings == expected else fails(f"{evidence}, not {expected:,}")


def whole_history(case: Case, followed: Result, whole: Result) -> Finding:
    """`followed` has every toppling in its first sample, so the counters can be told exactly."""
    events = followed.first_events
    for expected, event in enumerate(events, 1):
        if event.number != expected:
            return fails(f"the history holds toppling {event.number} in the place of toppling {expected}")
    sizes = list(accumulate((len(event.pushed) - 1 for event in events), initial=len(case.unstable_at_start)))
    counters = {"topplings": len(events), "pushes": sizes[-1] + len(events), "peak": max(sizes)}
    for name, counted in counters.items():
        if getattr(whole, name) != counted:
            return fails(f"{name} is reported as {getattr(whole, name):,}, but the history gives {counted:,}")
    if whole.last_events != events[-SAMPLE_SIZE:]:
        return fails("the last sample is not the end of the history")
    return holds("the counters fit the whole history")
