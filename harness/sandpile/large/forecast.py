"""How long the engine will still take, from what its smaller scales took."""

import time
from collections.abc import Callable

# A scale takes so many times as long as the one of half its side, and that factor rises from scale to scale.
_LEAST_GROWTH, _MOST_GROWTH, _RISE = 8, 18, 1.5
# A quicker scale is mostly overhead, and says too little. In a smaller one the engine may have been compiled.
_TELLING_SECONDS, _TELLING_SIDE = 0.1, 256


class Forecast:
    """`side` is the lattice's shorter side."""

    def __init__(self, side: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._side, self._clock = side, clock
        self._current, self._began = 0, 0.0
        self._took: list[float] = []

    def seconds_left(self, side: int) -> float | None:
        """Call it often, with the shorter side of the scale that is being worked on."""
        now = self._clock()
        if side != self._current:
            self._took += [now - self._began] if self._current else []
            self._current, self._began = side, now
        if side < _TELLING_SIDE or len(self._took) < 2 or self._took[-1] < _TELLING_SECONDS:
            return None
        growth = min(max(_RISE * self._took[-1] / self._took[-2], _LEAST_GROWTH), _MOST_GROWTH)
        spent = now - self._began
        # A scale that has outrun its forecast is taken to be four fifths done.
        whole = max(self._took[-1] * growth, spent * 1.25)
        larger = round(self._side / side).bit_length() - 1
        return whole - spent + sum(whole * growth**step for step in range(1, larger + 1))
