"""Results that have passed the certificate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from harness.errors import IncompleteError, UsageError
from harness.model.lattice import Lattice, as_lattice
from harness.progress import Progress, unwatched
from harness.properties.burning import burn
from harness.properties.certificate import Certificate, prove
from harness.sandpile.extras import has_full, require_full
from harness.sandpile.large.forecast import Forecast

# Below this, burning in the interpreter is over before numba has loaded.
_WORTH_COMPILING = 600_000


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


def certify(start: object, final: object) -> Certificate:
    """Prove or refute, from its heights alone, that `final` is what `start` stabilizes to."""
    before, after = as_lattice(start), as_lattice(final)
    if before.shape != after.shape:
        raise UsageError("the start is {}x{} but the final lattice is {}x{}".format(*before.shape, *after.shape))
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
