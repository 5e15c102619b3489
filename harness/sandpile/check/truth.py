"""The true result of a lattice. The toppling here only proposes it: the certificate is the proof."""

from typing import NamedTuple

import numpy as np

from harness.errors import IncompleteError
from harness.model.lattice import as_rows
from harness.model.result import Rows
from harness.properties.certificate import prove


class Truth(NamedTuple):
    heights: Rows
    odometer: Rows
    sink_loss: int
    topplings: int


def truth_of(start: Rows) -> Truth:
    lattice = np.array(start, dtype=np.int64)
    heights, odometer = lattice.copy(), np.zeros_like(lattice)
    # In bulk, because the reference would take longer than most of the code that is checked.
    while (topplings := heights >> 2).any():
        odometer += topplings
        heights &= 3
        heights[1:] += topplings[:-1]
        heights[:-1] += topplings[1:]
        heights[:, 1:] += topplings[:, :-1]
        heights[:, :-1] += topplings[:, 1:]
    proof = prove(lattice, heights, odometer)
    if proof.sink_loss is None or proof.topplings is None:
        raise IncompleteError(f"the expected result failed its certificate, which is a bug: {proof.reason}")
    return Truth(as_rows(heights), as_rows(odometer), proof.sink_loss, proof.topplings)
