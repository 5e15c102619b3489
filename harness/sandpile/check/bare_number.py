"""What a number that a stabilizer returns without a name may mean."""

from itertools import product

from harness.model.result import Rows
from harness.properties.shrinking import size
from harness.sandpile.check.rules import sweeps_of
from harness.sandpile.check.truth import Truth
from harness.wording import counted

_EXACT = ("topplings", "area", "sink_loss")
_MOST_CELLS, _MOST_GRAINS = 36, 300


class BareNumber:
    """It keeps the meanings that have fitted every number so far. `example` is the first that was not the topplings."""

    def __init__(self) -> None:
        self.is_returned = False
        self._exact = set(_EXACT)
        # In place or all at once; in bulk or singly; and whether the last sweep, which topples nothing, counts.
        self._sweeps = set(product((False, True), (False, True), (0, 1)))
        self.example = ""

    def note(self, number: object, start: Rows, truth: Truth) -> None:
        self.is_returned = True
        self._exact = {name for name in self._exact if getattr(truth, name) == number}
        cells, grains = size(start)
        if cells <= _MOST_CELLS and grains <= _MOST_GRAINS:
            self._sweeps = {way for way in self._sweeps if sweeps_of(start, *way[:2]) + way[2] == number}
        elif not (isinstance(number, int) and (truth.topplings > 0) <= number <= truth.topplings + 1):
            self._sweeps = set()
        if number != truth.topplings and not self.example:
            lattice = f"{len(start)}x{len(start[0])} lattice"
            self.example = f"it gave {number} for a {lattice} that takes {counted(truth.topplings, 'toppling')}"

    @property
    def meaning(self) -> str | None:
        return next((name for name in _EXACT if name in self._exact), "sweeps" if self._sweeps else None)
