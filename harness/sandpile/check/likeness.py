"""Which of the registry's mutants give the very outputs that a stabilizer gave."""

from collections.abc import Sequence
from itertools import product

from harness.model.result import Schedule
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import turned
from harness.sandpile.check.answer import GRIDS, Crash, Reply
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.trial import Trial
from harness.sandpile.reference.loader import LoadedStabilizer

_CAP = 20_000


def _agrees(mutant: LoadedStabilizer, schedule: Schedule, turn: int, trial: Trial) -> bool:
    answer = trial.answer
    try:
        result = mutant(turned(trial.start, turn), schedule, _CAP, 0)
    except IndexError:
        return isinstance(answer, Crash) and answer.raised is IndexError
    if not result.complete:
        return trial.hit_limit
    if not isinstance(answer, Reply) or answer.flaws:
        return False
    area = sum(count > 0 for row in result.odometer for count in row)
    return all(
        getattr(result, field, area) == (turned(value, turn) if field in GRIDS else value)
        for field, value in answer.values.items()
    )


def likenesses(trials: Sequence[Trial]) -> list[Diagnosis]:
    """`trials` must include a failed one, or every harmless mutant would agree."""
    source = reference_source()
    mutants = [(entry, LoadedStabilizer(entry.apply(source).text)) for entry in REGISTRY]
    # The same slip may be made at another edge. That is looked for only if nothing agrees as it stands.
    for turns, how in (([0], ""), (range(1, 8), ", turned or mirrored")):
        alike = [
            Diagnosis(
                entry.id,
                f"It behaves like `{entry.id}`{how}: {entry.description}. Their outputs are equal on all "
                f"{len(trials)} lattices that were compared. `harness explain {entry.id}` shows the slip.",
            )
            for entry, mutant in mutants
            if any(all(_agrees(mutant, *reading, trial) for trial in trials) for reading in product(Schedule, turns))
        ]
        if alike:
            return alike
    return []
