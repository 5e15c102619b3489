"""What is wrong with a stabilizer, as far as its outputs bear out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from harness.model.lattice import Lattice, as_rows
from harness.model.limits import MAX_GRAINS
from harness.sandpile.check import pasting
from harness.sandpile.check.contract import COUNTS, Contract, Crash, Reply
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.rules import likenesses
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Trial, sweep, truth_of, truth_so_far

_WIDEN = "Let the window grow whenever a cell on its edge topples."
# The probes are no larger, and so say nothing of a fault that needs more.
_MOST_SMALL_SIDE, _MOST_SMALL_HEIGHT = 6, 24
_MEANINGS = {"topplings": "the number of topplings", "area": "the area, which is how many cells toppled at all"}


def _bounds(cells: Lattice, margin: int = 0) -> tuple[slice, slice]:
    (top, left), (bottom, right) = np.argwhere(cells).min(axis=0), np.argwhere(cells).max(axis=0)
    rows, columns = cells.shape
    return (
        slice(max(top - margin, 0), min(bottom + margin + 1, rows)),
        slice(max(left - margin, 0), min(right + margin + 1, columns)),
    )


def _named(window: tuple[slice, slice]) -> str:
    rows, columns = window
    return f"rows {rows.start}-{rows.stop - 1} and columns {columns.start}-{columns.stop - 1}"


def _window_as_sink(start: Lattice, heights: Lattice) -> Iterator[Diagnosis]:
    # The window's outermost cells may happen to end as they began.
    for window in (_bounds(start - heights, margin) for margin in (0, 1, 2)):
        part = start[window]
        if part.size < start.size and np.array_equal(truth_of(as_rows(part)).heights, heights[window]):
            yield Diagnosis(
                "window",
                f"It works in too small a window. Its result is what {_named(window)} give alone, "
                f"as if grains that leave them fell off the lattice. {_WIDEN}",
            )
            return


def _sweeps_to(start: Lattice, heights: Lattice, topplings: int) -> int | None:
    """Return after how many sweeps of all cells at once the lattice looks so, if it ever does."""
    for in_bulk in (True, False):
        now, done, sweeps = start.copy(), 0, 0
        while done < topplings and (more := int(sweep(now, in_bulk=in_bulk).sum())):
            done, sweeps = done + more, sweeps + 1
        if np.array_equal(now, heights):
            return sweeps
    return None


def _stopped(start: Lattice, heights: Lattice, odometer: Lattice) -> Diagnosis:
    topplings, window = int(odometer.sum()), _bounds(odometer)
    sweeps = _sweeps_to(start, heights, topplings)
    is_round = sweeps is not None and any(each % 10 == 0 or each.bit_count() == 1 for each in (sweeps, sweeps - 1))
    if heights[window].max() < 4 and not is_round:
        return Diagnosis(
            "window",
            f"It works in too small a window. It topples rightly within {_named(window)}, "
            f"and leaves unstable cells outside them. {_WIDEN}",
        )
    after = f"exactly {sweeps:,} sweeps" if sweeps else f"{topplings:,} topplings"
    return Diagnosis(
        "sweep-limit" if sweeps else "stops-early",
        f"Every toppling that it did was right, but it stopped after {after}, as a loop with a limit would. "
        "Loop until the lattice is stable or, if the limit is meant, return `complete=False` beside `heights`.",
    )


def _causes(failed: Trial) -> list[Diagnosis]:
    """Return the causes that one wrong result on a large lattice shows by itself."""
    if not failed.heights or failed.is_capped or "heights" not in failed.wrong_fields:
        return []
    if max(abs(each) for row in failed.heights for each in row) > MAX_GRAINS:
        return []
    start, heights = np.array(failed.start), np.array(failed.heights)
    if np.array_equal(start, heights):
        row, column = np.argwhere(start > 3)[0]
        told = f"It never looks at cell ({row},{column}), as if it worked in too small a window. Look at every cell."
        return [Diagnosis("window", told)]
    if heights.max() > 3 and (so_far := truth_so_far(failed.start, failed.heights)):
        return [_stopped(start, heights, np.array(so_far.odometer))]
    return list(_window_as_sink(start, heights))


def _other_reading(probing: Probing, *, is_python: bool, try_squares: bool) -> tuple[dict[str, Any], int] | None:
    """The fewest changes to the contract under which every probe passes, and how many probes that is."""
    contract = probing.contract
    changes: dict[str, Any] = {"heights_from": 1 - contract.heights_from}
    if is_python:
        changes["lists"] = not contract.lists
    if contract.max_side > 2:
        changes["ring"] = True
    if try_squares and not contract.square:
        changes["square"] = True
    for count in range(1, len(changes) + 1):
        for names in combinations(changes, count):
            chosen = {name: changes[name] for name in names}
            if replace(contract, **chosen).tallest > 3 and (passed := probing.passes(**chosen)):
                return chosen, passed
    return None


def _conventions(
    changes: Mapping[str, Any], passed: int, contract: Contract, access: Mapping[str, str], callee: str | None
) -> Diagnosis:
    readings = {
        "heights_from": ("with heights counted 0-3", "drop --heights-from")
        if contract.heights_from
        else ("under the physicists' convention of heights 1-4", "add --heights-from 1"),
        "lists": ("when it is given an array", "drop --lists")
        if contract.lists
        else ("when it is given lists of lists", "add --lists"),
        "ring": (
            "once the outer ring is read as the sink",
            "check this wrapper" if callee else "have it add that ring itself, and print only what is inside",
        ),
        "square": ("on squares only", "add --square"),
    }
    whens, fixes = zip(*(readings[name] for name in changes), strict=True)
    text = (
        f"It is right {' and '.join(whens)}: read so, it passes all {passed} small lattices that were tried. "
        f"If that is what it promises, {' and '.join(fixes)}."
    )
    code = pasting.ring_wrapper(callee, access, replace(contract, **changes)) if "ring" in changes and callee else ""
    return Diagnosis("+".join(name.replace("_", "-") for name in changes), text, code)


def _beyond_the_passed(search: Search, failed: Trial) -> Iterator[Diagnosis]:
    if isinstance(failed.answer, Crash) and failed.answer.raised is RecursionError:
        text = "It is right on small lattices, but a long avalanche takes it past Python's recursion limit."
        yield Diagnosis("recursion", f"{text} Keep the waiting cells in a list, and loop until it is empty.")
        return
    yield from _causes(failed)
    start, covered = search.examiner.contract.outward(failed.start), search.covered.values()
    for kind, what, reached, passed in (
        ("max-side", "side", max(len(start), len(start[0])), max(each.longest_side for each in covered)),
        ("max-height", "height", max(map(max, start)), max(each.tallest for each in covered)),
    ):
        if reached > passed:
            text = f"No lattice failed until a {what} went past {passed:,}. If it promises no more, add"
            yield Diagnosis(kind, f"{text} --{kind} {passed}.")


def _wrong_counts(probing: Probing, wrong: set[str], compared: int) -> Iterator[Diagnosis]:
    text = f"Its heights are right on all {compared} lattices that were compared. Only this is wrong: "
    yield Diagnosis("counts-only", text + ", ".join(sorted(wrong)) + ".")
    for other in set(COUNTS) - wrong if wrong == {probing.contract.count} else ():
        if passed := probing.passes(count=other):
            text = f"On all {passed} small lattices that were tried, its number is {_MEANINGS[other]}."
            yield Diagnosis("count", f"{text} If that is what it promises, give --count {other}.")


def _comes_closer(trial: Trial) -> bool:
    """Return whether all of its topplings were right, and it did some if there were any to do."""
    so_far = truth_so_far(trial.start, trial.heights) if trial.heights else None
    return so_far is not None and (so_far.topplings > 0 or not trial.truth.topplings)


def _other_use(probing: Probing, reply: Reply, callee: str) -> Iterator[Diagnosis]:
    if not reply.in_place and probing.passes(ignores_result=True):
        yield Diagnosis("returned", "It leaves the right heights in the lattice that it is given, but returns others.")
    elif probing.failed.is_unstable and (trials := probing.trials()) and all(map(_comes_closer, trials)):
        text = (
            f"Its topplings were right on all {len(trials)} small lattices that were tried, but it stops before the "
            f"lattice is stable. Remove any limit on its sweeps, or wrap it in this loop. {pasting.ADD_UP}"
        )
        yield Diagnosis("one-sweep", text, pasting.sweep_wrapper(callee, reply.access, probing.contract))


def _is_small(failed: Trial, contract: Contract) -> bool:
    side = max(_MOST_SMALL_SIDE, contract.min_side + 1)
    return max(len(failed.start), len(failed.start[0])) <= side and max(map(max, failed.start)) <= _MOST_SMALL_HEIGHT


def diagnose(search: Search, failed: Trial) -> list[Diagnosis]:
    contract, probing, diagnoses = search.examiner.contract, Probing(search, failed), list[Diagnosis]()
    is_too_deep = (
        isinstance(failed.answer, Crash) and failed.answer.raised is RecursionError and failed.truth.topplings > 50
    )
    if is_too_deep or not _is_small(failed, contract):
        return list(_beyond_the_passed(search, failed))
    reply, callee = failed.answer, search.examiner.caller.stabilizer.callee
    if probing.trial(failed.start).passed:
        # What fails only now and then would seem to be fixed by anything.
        return []
    diagnoses += likenesses(probing)
    if trials := probing.trials():
        wrong = {field for trial in trials for field in trial.wrong_fields}
        if "heights" not in wrong:
            return [*diagnoses, *_wrong_counts(probing, wrong, len(trials))]
    if callee and isinstance(reply, Reply) and not diagnoses:
        diagnoses += _other_use(probing, reply, callee)
    oblongs = [trial.passed for trial in trials if len(trial.start) != len(trial.start[0])]
    # One that is right on nearly every rectangle has some other fault, even if no square shows it.
    nearly_always_right = sum(oblongs) > 0.9 * len(oblongs)
    if reading := _other_reading(probing, is_python=bool(callee), try_squares=not nearly_always_right):
        diagnoses.append(_conventions(*reading, contract, search.examiner.access, callee))
    # On a lattice of a few cells, many a mistake would look like a window.
    return diagnoses or (_causes(failed) if max(np.shape(failed.start)) > 3 else [])
