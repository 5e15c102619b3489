"""Guess, topple, untopple: from the smallest scale up."""

from collections.abc import Callable
from functools import partial

import numpy as np

from harness.model.engine import guess
from harness.model.engine.pile import Pile
from harness.model.lattice import Lattice

# No cell of a lattice this narrow is far from the sink, so plain toppling is quick and halving misleads.
_NARROW = 32
# Plain toppling takes about height × side² / 30 sweeps. Below this product a guess would cost more.
_WORTH_A_GUESS = 12_000
# Untoppling gets one pass for this many cells of side: about the cost of toppling again from lower down.
_SIDE_PER_PASS = 12


def solve(start: Lattice, on_round: Callable[[int, int], None] = lambda rows, columns: None) -> tuple[Lattice, Lattice]:
    """Final heights and odometer, not yet certified. `on_round` hears which scale is being worked on."""
    # Rows are what is vectorised, so they should be the long side.
    if start.shape[0] > start.shape[1]:
        heights, odometer = solve(np.ascontiguousarray(start.T), lambda rows, columns: on_round(columns, rows))
        return np.ascontiguousarray(heights.T), np.ascontiguousarray(odometer.T)
    pile = _solved(start, on_round)
    return pile.heights.astype(np.int64), pile.odometer.copy()


def _first_guess(start: Lattice, on_round: Callable[[int, int], None]) -> Lattice | None:
    side, highest = len(start), int(start.max())
    if highest < 4 or highest * side * side < _WORTH_A_GUESS:
        return None
    if side <= _NARROW:
        return guess.lower_bound(start)
    half = guess.halved(start)
    return guess.from_half(start, half, _solved(half, on_round))


def _solved(start: Lattice, on_round: Callable[[int, int], None]) -> Pile:
    tick = partial(on_round, *start.shape)
    odometer = _first_guess(start, on_round)
    retreat = 4 / len(start)
    while True:
        pile, guessed, odometer = Pile(start, odometer), odometer is not None, None
        pile.topple(tick)
        too_far = pile.untopple(max(len(start) // _SIDE_PER_PASS, 16), tick) if guessed else None
        if too_far is None:
            return pile
        # The guess was far too high, and untoppling takes back one toppling a pass. So take back many,
        # twice as many each time, and topple again.
        odometer = np.maximum(np.subtract(pile.odometer, guess.counts_that_remove(retreat * too_far)), 0)
        retreat *= 2
        del pile
