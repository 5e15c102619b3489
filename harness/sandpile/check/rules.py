"""Known wrong stabilizers, from the classic wrong rules and the registry, and which of them gives the same outputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

from harness.model.result import Cell, Rows, Schedule
from harness.model.stabilizer import NORTH_EAST_SOUTH_WEST
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import turned, turned_back
from harness.sandpile.check.contract import GRIDS, Crash, Reply
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.trial import Trial
from harness.sandpile.reference.loader import LoadedStabilizer

_MOST_SWEEPS = 200
_Shape = tuple[int, int]
_CAP = 20_000
# A rule that ends on hardly any lattice would fit any code that hangs.
_FEWEST_WRONG_ALIKE = 3

_Prediction = Mapping[str, object] | type[IndexError] | None
"""The fields that a wrong stabilizer gives, or what it raises, or None if it does not end."""


def _open(cell: Cell, shape: _Shape) -> list[Cell]:
    around = ((cell[0] + down, cell[1] + right) for down, right in NORTH_EAST_SOUTH_WEST)
    return [(row, column) for row, column in around if 0 <= row < shape[0] and 0 <= column < shape[1]]


def _closed(cell: Cell, shape: _Shape) -> list[Cell]:
    inside = _open(cell, shape)
    return inside + [cell] * (4 - len(inside))


def _torus(cell: Cell, shape: _Shape) -> list[Cell]:
    return [((cell[0] + down) % shape[0], (cell[1] + right) % shape[1]) for down, right in NORTH_EAST_SOUTH_WEST]


def _flat(cell: Cell, shape: _Shape) -> list[Cell]:
    rows, columns = shape
    around = (cell[0] * columns + cell[1] + step for step in (-columns, 1, columns, -1))
    return [divmod(index, columns) for index in around if 0 <= index < rows * columns]


@dataclass(frozen=True)
class Rule:
    """`left` gives what a cell holds after so many topplings. Without `adds_up`, it gains at most once in a sweep."""

    id: str
    description: str
    fix: str
    receivers: Callable[[Cell, _Shape], list[Cell]] = _open
    left: Callable[[int, int], int] = lambda height, times: height - 4 * times
    adds_up: bool = True


_WRONG_RULES = (
    Rule(
        "set-to-zero",
        "a cell that topples is set to 0, so whatever it held above 4 is lost",
        "Subtract 4 instead.",
        left=lambda height, times: 0,
    ),
    Rule(
        "remainder-only",
        "a cell keeps its height modulo 4, but gives each neighbour only one grain",
        "Give each neighbour height // 4.",
        left=lambda height, times: height % 4,
    ),
    Rule(
        "closed-boundary",
        "a cell on the edge keeps the grains that should fall off",
        "Every toppling must take 4 grains from its cell.",
        receivers=_closed,
    ),
    Rule(
        "torus",
        "grains that should fall off one edge arrive on the opposite one, as with np.roll or %",
        "Drop them instead.",
        receivers=_torus,
    ),
    Rule(
        "flat-index-wraps",
        "with flat indices, index + 1 at the end of a row is the start of the next row",
        "Check the column before you step sideways.",
        receivers=_flat,
    ),
    Rule(
        "repeated-indices",
        "a[rows, columns] += 1 adds only once to a cell that is named several times",
        "Use np.add.at, or one += for each direction.",
        adds_up=False,
    ),
)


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
    """Sweep under this rule. `in_place`, a cell sees what earlier ones of the same sweep gave it."""
    rows, columns = shape = len(start), len(start[0])
    heights = {(row, column): start[row][column] for row, column in product(range(rows), range(columns))}
    for _ in range(_MOST_SWEEPS):
        if max(heights.values()) <= 3:
            return {"heights": tuple(tuple(heights[row, column] for column in range(columns)) for row in range(rows))}
        for batch in ([cell] for cell in heights) if in_place else [list(heights)]:
            times = {cell: heights[cell] // 4 if in_bulk else 1 for cell in batch if heights[cell] > 3}
            gains = [(to, count) for cell, count in times.items() for to in rule.receivers(cell, shape)]
            heights.update({cell: rule.left(heights[cell], count) for cell, count in times.items()})
            for cell, count in gains if rule.adds_up else dict(gains).items():
                heights[cell] += count
    return None


class _Known(NamedTuple):
    """`versions` are ways to write it, such as in another order of work."""

    id: str
    description: str
    advice: str
    versions: Sequence[Callable[[Rows], _Prediction]]


def _mutants(turns: Sequence[int], how: str) -> Iterator[_Known]:
    source = reference_source()
    for entry in REGISTRY:
        mutant = LoadedStabilizer(entry.apply(source).text)
        versions = [partial(_by_mutant, mutant, *way) for way in product(Schedule, turns)]
        yield _Known(entry.id, how + entry.description, f"`harness explain {entry.id}` shows that mistake.", versions)


def _rules() -> Iterator[_Known]:
    for rule in _WRONG_RULES:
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
