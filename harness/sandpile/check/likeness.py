"""Which known wrong stabilizers give the very outputs that this one gave: the registry's, or the classic rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from harness.model.result import Rows, Schedule
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import turned, turned_back
from harness.sandpile.check.answer import GRIDS, Crash, Reply
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.rules import WRONG_RULES, Rule, heights_under
from harness.sandpile.check.trial import Trial
from harness.sandpile.reference.loader import LoadedStabilizer

_CAP = 20_000
# A rule that ends on hardly any lattice would fit any code that hangs.
_FEWEST_WRONG_ALIKE = 3

_Prediction = Mapping[str, object] | type[IndexError] | None
"""The fields that a wrong stabilizer gives, or what it raises, or None if it does not end."""


class _Known(NamedTuple):
    """`versions` are ways to write it, such as in another order of work."""

    id: str
    description: str
    advice: str
    versions: Sequence[Callable[[Rows], _Prediction]]


def _by_mutant(mutant: LoadedStabilizer, schedule: Schedule, turn: int, start: Rows) -> _Prediction:
    try:
        result = mutant(turned(start, turn), schedule, _CAP, 0)
    except IndexError:
        return IndexError
    if not result.complete:
        return None
    area = sum(count > 0 for row in result.odometer for count in row)
    grids = {field: turned_back(getattr(result, field), turn) for field in GRIDS}
    return {**grids, "sink_loss": result.sink_loss, "topplings": result.topplings, "area": area}


def _by_rule(rule: Rule, in_place: bool, in_bulk: bool, start: Rows) -> _Prediction:
    heights = heights_under(rule, in_place, in_bulk, start)
    return {"heights": heights} if heights else None


def _mutants(turns: Sequence[int], how: str) -> Iterator[_Known]:
    source = reference_source()
    for entry in REGISTRY:
        mutant = LoadedStabilizer(entry.apply(source).text)
        versions = [partial(_by_mutant, mutant, *way) for way in product(Schedule, turns)]
        yield _Known(entry.id, how + entry.description, f"`harness explain {entry.id}` shows that mistake.", versions)


def _rules() -> Iterator[_Known]:
    for rule in WRONG_RULES:
        versions = [partial(_by_rule, rule, *way) for way in product((False, True), (False, True))]
        yield _Known(rule.id, rule.description, rule.fix, versions)


def _agrees(predicted: _Prediction, trial: Trial) -> bool:
    answer = trial.answer
    if predicted is None:
        # A loop with a limit on its rounds gives up, and returns a lattice that is not stable.
        return trial.hit_limit or trial.is_unstable
    if isinstance(predicted, type):
        return isinstance(answer, Crash) and answer.raised is predicted
    if not isinstance(answer, Reply) or answer.flaws:
        return False
    return all(predicted.get(field, value) == value for field, value in answer.values.items())


def _lattices_alike(predict: Callable[[Rows], _Prediction], probing: Probing) -> int:
    """Return on how many they were compared, or 0 if they differ on one."""
    if not _agrees(predict(probing.failed.start), probing.failed):
        return 0
    alike = wrong_alike = 0
    for start in probing.cheap_starts:
        if (predicted := predict(start)) is not None:
            if not _agrees(predicted, trial := probing.trial(start)):
                return 0
            alike += 1
            wrong_alike += isinstance(predicted, type) or any(field in predicted for field in trial.wrong_fields)
    return alike if wrong_alike >= _FEWEST_WRONG_ALIKE else 0


def likenesses(probing: Probing) -> list[Diagnosis]:
    # The same mistake may be made at another edge. That is looked for only if nothing agrees as it stands.
    for table in (_mutants([0], ""), _rules(), _mutants(range(1, 8), "turned or mirrored, ")):
        counts = ((known, max(_lattices_alike(each, probing) for each in known.versions)) for known in table)
        alike = [
            Diagnosis(
                known.id,
                f"It behaves like `{known.id}`: {known.description}. Their outputs are equal on all {count} lattices "
                f"that were compared. {known.advice}",
            )
            for known, count in counts
            if count
        ]
        if alike:
            return alike
    return []
