"""The true result of a lattice. The toppling here only proposes it: the certificate is the proof."""

from itertools import count, islice
from typing import NamedTuple

import numpy as np

from harness.errors import IncompleteError
from harness.model.lattice import Lattice, as_rows
from harness.model.result import Rows
from harness.properties.certificate import Certificate, prove, prove_so_far
from harness.sandpile.extras import has_full
from harness.sandpile.large.proven import stabilize

# Recovering an odometer from heights costs about as much as this many sweeps do.
_FEW_SWEEPS = 30
_WORTH_THE_ENGINE = 5 * 10**9


class Truth(NamedTuple):
    heights: Rows
    odometer: Rows
    sink_loss: int
    topplings: int
    area: int


def _proved(heights: Lattice, proof: Certificate) -> Truth | None:
    if proof.odometer is None or proof.sink_loss is None or proof.topplings is None:
        return None
    area = int(np.count_nonzero(proof.odometer))
    return Truth(as_rows(heights), as_rows(proof.odometer), proof.sink_loss, proof.topplings, area)


def sweep(heights: Lattice, *, in_bulk: bool = True) -> Lattice:
    """Topple every unstable cell in place, once or `in_bulk` as often as it can. Return how often each did."""
    topplings = heights >> 2 if in_bulk else (heights > 3).astype(np.int64)
    heights -= topplings << 2
    heights[1:] += topplings[:-1]
    heights[:-1] += topplings[1:]
    heights[:, 1:] += topplings[:, :-1]
    heights[:, :-1] += topplings[:, 1:]
    return topplings


def _toppled(start: Lattice, most_sweeps: int | None = None) -> tuple[Lattice, Lattice] | None:
    """In bulk, because the reference would take longer than most of the code that is checked."""
    heights, odometer = start.copy(), np.zeros_like(start)
    for _ in islice(count(), most_sweeps):
        if not (topplings := sweep(heights)).any():
            return heights, odometer
        odometer += topplings
    return None


def truth_of(start: Rows) -> Truth:
    lattice = np.array(start, dtype=np.int64)
    if lattice.size * int(lattice.sum()) > _WORTH_THE_ENGINE and has_full():
        result = stabilize(lattice)
        proposal: tuple[Lattice, Lattice] | None = result.heights, result.odometer
    else:
        proposal = _toppled(lattice)
    if not (truth := proposal and _proved(proposal[0], prove(lattice, *proposal))):
        raise IncompleteError("the expected result failed its certificate, which is a bug")
    return truth


def truth_with(start: Rows, heights: Rows) -> Truth | None:
    """The truth, if these are its heights. That is quick to tell, however long they took to find."""
    if min(map(min, heights)) < 0 or max(map(max, heights)) > 3:
        return None
    lattice, claimed = np.array(start, dtype=np.int64), np.array(heights, dtype=np.int64)
    own = _toppled(lattice, _FEW_SWEEPS)
    return _proved(claimed, prove(lattice, claimed, own[1] if own else None))


def proof_so_far(start: Rows, heights: Rows) -> Certificate | None:
    """Return None for heights that no lattice can have."""
    if min(map(min, heights)) < 0 or max(map(max, heights)) > sum(map(sum, start)):
        return None
    return prove_so_far(np.array(start, dtype=np.int64), np.array(heights, dtype=np.int64))


def truth_so_far(start: Rows, heights: Rows) -> Truth | None:
    """Return the counts of an unfinished run, if a right one can have come to these heights."""
    proof = proof_so_far(start, heights)
    return _proved(np.array(heights), proof) if proof else None
