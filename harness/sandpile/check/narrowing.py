"""From the lattice that failed first to the smallest that fails, confirmed in a fresh process."""

import time
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.shrinking import pare, smallest
from harness.runtime.budget import Budget
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Trial

_SECONDS = 12


class Narrowed(NamedTuple):
    trial: Trial
    notes: tuple[str, ...]


def narrow(search: Search, found: Trial) -> Narrowed:
    examiner, deadline = search.examiner, time.monotonic() + _SECONDS
    short, extra = search.pace.short_budget, 0 if found.hit_limit else 3 * found.seconds
    budget = Budget(short.cpu + extra, short.wall + extra, short.memory)
    known: dict[Rows, bool] = {found.start: True}

    def is_fault(trial: Trial) -> bool:
        return not trial.passed and (found.hit_limit or not trial.hit_limit)

    def fails(start: Rows) -> bool:
        if start not in known and time.monotonic() < deadline and examiner.contract.allow(start):
            known[start] = is_fault(examiner.try_on(start, budget))
        return known.get(start, False)

    # Paring first: it is what makes a large lattice small, so it must not be what runs out of time.
    least = smallest(pare(found.start, fails), fails, examiner.contract.seed)
    is_cut_short = time.monotonic() > deadline
    notes = ("Shrinking ran out of time, so a smaller lattice may fail too.",) if is_cut_short else ()
    for start in dict.fromkeys((least, found.start)):
        if start == found.start and found.hit_limit:
            return Narrowed(found, notes)
        examiner.caller.close()
        if is_fault(trial := examiner.try_on(start, search.pace.budget)):
            return Narrowed(trial, notes)
    note = (
        "In a fresh process this lattice passes. The stabilizer keeps state from one call to the next, "
        "or depends on chance, so the test below may need other calls before it."
    )
    return Narrowed(found, (note,))
