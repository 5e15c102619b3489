"""The classic wrong rules of toppling, and a plain stabilizer that follows any of them on a small lattice."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from harness.model.result import Cell, Rows
from harness.model.stabilizer import NORTH_EAST_SOUTH_WEST

_MOST_SWEEPS = 200
_Shape = tuple[int, int]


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


_RIGHT_RULE = Rule("right", "", "")
WRONG_RULES = (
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


def _sweeps(heights: dict[Cell, int], shape: _Shape, rule: Rule, in_place: bool, in_bulk: bool) -> Iterator[None]:
    """Yield after each sweep that toppled something. `in_place`, a cell sees what earlier ones of the sweep gave it."""
    while max(heights.values()) > 3:
        for batch in ([cell] for cell in heights) if in_place else [list(heights)]:
            times = {cell: heights[cell] // 4 if in_bulk else 1 for cell in batch if heights[cell] > 3}
            gains = [(to, count) for cell, count in times.items() for to in rule.receivers(cell, shape)]
            heights.update({cell: rule.left(heights[cell], count) for cell, count in times.items()})
            for cell, count in gains if rule.adds_up else dict(gains).items():
                heights[cell] += count
        yield


def _by_cell(start: Rows) -> tuple[dict[Cell, int], _Shape]:
    shape = len(start), len(start[0])
    return {(row, column): start[row][column] for row, column in product(*map(range, shape))}, shape


def sweeps_of(start: Rows, in_place: bool, in_bulk: bool) -> int:
    return sum(1 for _ in _sweeps(*_by_cell(start), _RIGHT_RULE, in_place, in_bulk))


def heights_under(rule: Rule, in_place: bool, in_bulk: bool, start: Rows) -> Rows | None:
    """Return None if it does not seem to end."""
    heights, shape = _by_cell(start)
    if sum(1 for _ in islice(_sweeps(heights, shape, rule, in_place, in_bulk), _MOST_SWEEPS)) == _MOST_SWEEPS:
        return None
    return tuple(tuple(heights[row, column] for column in range(shape[1])) for row in range(shape[0]))
