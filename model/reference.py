"""The front door of the reference stabilizer: validation and defaults."""

from harness.model.errors import ModelError
from harness.model.lattice import as_lattice, as_rows, whole_number
from harness.model.result import Result, Schedule
from harness.model.stabilizer import Run

DEFAULT_CAP = 1_000_000


def begin(lattice: object, *, schedule: str = "queue", cap: int = DEFAULT_CAP, seed: int = 0) -> Run:
    """A run that has not toppled yet."""
    if schedule not in tuple(Schedule):
        raise ModelError(f"the schedule must be queue or stack, not {schedule!r}")
    start = as_rows(as_lattice(lattice))
    return Run(start, Schedule(schedule), whole_number(cap, "the cap"), whole_number(seed, "the seed"))


def stabilize(lattice: object, *, schedule: str = "queue", cap: int = DEFAULT_CAP, seed: int = 0) -> Result:
    """Topple until the lattice is stable or the cap is reached; `Result.complete` tells which."""
    run = begin(lattice, schedule=schedule, cap=cap, seed=seed)
    run.advance(run.cap)
    return run.result()
