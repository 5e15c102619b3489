"""Results that have passed the certificate, and how long the engine will take to reach one."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from harness.errors import IncompleteError, UsageError
from harness.model.lattice import Lattice, as_lattice
from harness.progress import Progress, unwatched
from harness.properties.burning import burn
from harness.properties.certificate import Certificate, prove
from harness.sandpile.extras import has_full, require_full

# A scale takes so many times as long as the one of half its side, and that factor rises from scale to scale.
_LEAST_GROWTH, _MOST_GROWTH, _RISE = 8, 18, 1.5
# A quicker scale is mostly overhead, and says too little. In a smaller one the engine may have been compiled.
_TELLING_SECONDS, _TELLING_SIDE = 0.1, 256
# Below this, burning in the interpreter is over before numba has loaded.
_WORTH_COMPILING = 600_000


class Forecast:
    """How long the engine will still take, from what its smaller scales took. `side` is the lattice's shorter side."""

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


@dataclass(frozen=True, eq=False)
class Stabilization:
    """The true result of stabilizing a lattice. The arrays are int64."""

    heights: Lattice
    odometer: Lattice
    topplings: int
    sink_loss: int


@cache
def compiled_burn() -> Callable[..., None]:
    from harness.model.engine.compiled import compiled

    return compiled(burn)


def other_shape(start: Lattice, final: Lattice) -> UsageError:
    return UsageError("the start is {}x{} but the final lattice is {}x{}".format(*start.shape, *final.shape))


def certify(start: object, final: object) -> Certificate:
    """Prove or refute, from its heights alone, that `final` is what `start` stabilizes to."""
    before, after = as_lattice(start), as_lattice(final)
    if before.shape != after.shape:
        raise other_shape(before, after)
    return prove(before, after, burner=compiled_burn() if before.size > _WORTH_COMPILING and has_full() else burn)


def stabilize(lattice: object, *, progress: Progress = unwatched) -> Stabilization:
    """Stabilize with the fast engine, and certify the result. `lattice` is left as it is."""
    require_full("stabilize")
    from harness.model.engine.solve import solve

    start = as_lattice(lattice)
    scales, forecast = min(start.shape).bit_length() + 1, Forecast(min(start.shape))

    def on_round(rows: int, columns: int) -> None:
        side = min(rows, columns)
        progress(
            f"toppling at {rows}x{columns}, scale", side.bit_length(), scales, seconds_left=forecast.seconds_left(side)
        )

    heights, odometer = solve(start, on_round)
    progress("certifying", scales - 1, scales)
    return certified(start, heights, odometer)


def certified(start: Lattice, heights: Lattice, odometer: Lattice) -> Stabilization:
    """The engine's answer, provided that it is true."""
    certificate = prove(start, heights, odometer, compiled_burn())
    if certificate.topplings is None or certificate.sink_loss is None:
        raise IncompleteError(f"the engine's result failed its certificate, which is a bug: {certificate.reason}")
    return Stabilization(heights, odometer, certificate.topplings, certificate.sink_loss)
