"""The lattices of a check, in families. Each is made as a patch, then fitted to what the stabilizer promises."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, cycle, islice, product
from random import Random
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.drawing import draw
from harness.properties.strategies import Grid, lattices, placed
from harness.sandpile.check.contract import Contract

_DRAWN, _MIXED, _ONE_IN = 300, 40, 10
# The largest takes under a million topplings, the default cap of many a stabilizer.
_SIDES = (4, 5, 7, 9, 12, 16, 21, 28, 37, 48)
# Just past 7, 8, 15 and 16 bits, with steps between to measure speed by. The last overflows a 16-bit count.
_HEIGHTS = (40, 130, 260, 1_100, 4_300, 16_500, 33_000, 66_000, 132_000, 264_000)
_LENGTHS = (8, 16, 33, 70, 140, 300)
# Past 8 bits in a row or a column, and 15 and 16 bits in a cell's flat index.
_SPARSE_SHAPES = ((12, 13), (25, 24), (65, 66), (130, 129), (40, 512), (512, 40), (200, 200), (258, 260), (512, 512))
# A quarter of their cells are unstable: 33,489 in the last, and 66,049 in the deeper one.
_CROWD_SIDES, _DEEPER_CROWD_SIDES = (8, 16, 32, 64, 92, 130, 184, 260, 366), (184, 260, 514)
_WIDE_SIDES = (33, 46, 65, 91, 128, 181, 256, 362, 512)
_GREAT_PILES = (
    *((37, 2_048), (51, 4_096), (71, 8_192), (101, 16_384), (143, 32_768), (201, 65_536)),
    *((283, 131_072), (401, 262_144), (551, 524_288), (729, 1_000_000)),
)
_USUAL_PILE = 201, 65_536


class Family(NamedTuple):
    """Those that are required make up the fixed set. A ladder grows step by step, so that each time foretells the next.

    A ladder's `goal` is the work of a lattice that is worth a wait, because people really use it.
    """

    name: str
    starts: Iterable[Rows]
    is_required: bool = True
    is_ladder: bool = False
    goal: int = 0


def _filled(rows: int, columns: int, fill: int, pile: int | None = None, at: tuple[int, int] = (0, 0)) -> Grid:
    grid = [[fill] * columns for _ in range(rows)]
    grid[at[0]][at[1]] = fill if pile is None else pile
    return grid


def _fitted(
    patches: Iterable[Grid], contract: Contract, anchors: Sequence[tuple[int, int]] = ((0, 0),)
) -> Iterator[Rows]:
    least, most = contract.sides
    seen = set()
    for index, patch in enumerate(patches):
        cut = [[min(height, contract.tallest) for height in row[:most]] for row in patch[:most]]
        shape = max(len(cut), least), max(len(cut[0]), least)
        if least > 1 and len(cut) != len(cut[0]) and shape == (least, least) and most > least:
            # Padding would make every small patch a square, and hide a confusion of rows with columns.
            shape = (least + 1, least) if len(cut) > len(cut[0]) else (least, least + 1)
        if contract.square:
            shape = max(shape), max(shape)
        start = tuple(map(tuple, placed(cut, shape, anchors[index % len(anchors)])))
        if hash(start) not in seen:
            seen.add(hash(start))
            yield start


def _basic() -> Iterator[Grid]:
    for rows, columns in ((1, 1), (1, 2), (2, 1), (2, 2), (3, 3)):
        # The very first topples, so that whatever must be compiled is compiled in the call that has time for it.
        yield _filled(rows, columns, 0, 4)
        yield _filled(rows, columns, 3)
        yield _filled(rows, columns, 0, 4, (-1, -1))
        yield _filled(rows, columns, 3, 4, (-1, -1))
        yield _filled(rows, columns, 0, 8, (rows // 2, columns // 2))
        yield _filled(rows, columns, 5)
    yield _filled(2, 3, 4)
    yield _filled(3, 2, 7)


def _shuffled(grids: list[Grid], seed: int) -> list[Grid]:
    """So that any part of them is a fair sample."""
    Random(seed).shuffle(grids)
    return grids


def _tiny() -> list[Grid]:
    pairs = list(product(range(9), repeat=2))
    return [[[height]] for height in range(17)] + [[[a, b]] for a, b in pairs] + [[[a], [b]] for a, b in pairs]


def _two_by_two() -> list[Grid]:
    return [[[a, b], [c, d]] for a, b, c, d in product((0, 3, 4, 7), repeat=4)]


def _mixed(random: Random) -> Iterator[Grid]:
    """Not from Hypothesis, whose draws change with its version."""
    for heights in islice(cycle([(0, 3, 4), (2, 3, 3, 4), (0, 0, 4, 7, 8), range(9), range(25)]), _MIXED):
        rows, columns = random.randint(2, 6), random.randint(2, 6)
        yield [[random.choice(heights) for _ in range(columns)] for _ in range(rows)]


def _avalanches(random: Random) -> Iterator[Grid]:
    for step, side in enumerate(_SIDES):
        rows, columns = (side - 1, side + 1) if step % 2 else (side + 1, side - 1)
        yield _filled(side, side, 6)
        yield [[random.randrange(8) for _ in range(columns)] for _ in range(rows)]


def _centre_piles(contract: Contract) -> Iterator[Grid]:
    for side in (min(side | 1, contract.sides[1]) for side in _SIDES):
        yield _filled(side, side, 3, 4, (side // 2, side // 2))
        # The largest takes over 1,000 sweeps even in bulk, which is where many a loop gives up.
        yield _filled(side, side, 0, 3 * side * side, (side // 2, side // 2))


def _strips() -> Iterator[Grid]:
    for length in _LENGTHS:
        yield _filled(1, length, 3, 4, (0, -1))
        yield _filled(length, 2, 3, 5, (-1, 0))


def _sparse(contract: Contract) -> Iterator[Grid]:
    """Sand in every corner and on every edge, and at last in each corner alone."""
    for shape in _SPARSE_SHAPES:
        rows, columns = (min(side, contract.sides[1]) for side in shape)
        if contract.square:
            rows = columns = max(rows, columns)
        grid = _filled(rows, columns, 0)
        for row, column in product((0, rows // 2, rows - 1), (0, columns // 2, columns - 1)):
            grid[row][column] = 4 + (row + column) % 2
        yield grid
    for corner in product((0, -1), repeat=2):
        yield _filled(rows, columns, 0, 4, (corner[0], corner[1]))


def _crowds(sides: Sequence[int]) -> Iterator[Grid]:
    """Each unstable cell topples once, and no neighbour would wake one that was forgotten."""
    return ([[4, 0] * (side // 2), [0] * side] * (side // 2) for side in sides)


def _great_piles(contract: Contract) -> Iterator[Grid]:
    for side, grains in ((min(side, contract.sides[1]), grains) for side, grains in _GREAT_PILES):
        yield _filled(side, side, 0, grains, (side // 2, side // 2))


_EVERYWHERE = ((0, 0), (2, 2), (1, 1), (0, 2), (2, 0), (0, 1), (1, 2))


@cache
def _drawn(seed: int) -> list[Grid]:
    return draw(lattices(max_height=24), _DRAWN, seed)


def _lazily_drawn(seed: int) -> Iterator[Grid]:
    yield from _drawn(seed)


def probes(contract: Contract) -> Iterator[Rows]:
    """A sample of the small lattices, made as they are needed."""
    others = [_mixed(Random(contract.seed)), _tiny(), _two_by_two(), _lazily_drawn(contract.seed)]
    return _fitted(chain(_basic(), islice(chain(*others), 0, None, _ONE_IN)), contract, _EVERYWHERE)


def _small_families(contract: Contract) -> list[Family]:
    def family(name: str, patches: Iterable[Grid], *, is_required: bool = True) -> Family:
        return Family(name, _fitted(patches, contract, _EVERYWHERE), is_required)

    return [
        family("basic", _basic()),
        family("mixed", _mixed(Random(contract.seed))),
        family("tiny", _shuffled(_tiny(), contract.seed)),
        family("two by two", _shuffled(_two_by_two(), contract.seed), is_required=False),
        family("Hypothesis", _lazily_drawn(contract.seed), is_required=False),
    ]


def families(contract: Contract) -> list[Family]:
    """In the order to try them. The many tiny lattices end the fixed set, for a slow start costs most there."""

    def ladder(name: str, patches: Iterable[Grid], anchor: tuple[int, int] = (0, 0)) -> Family:
        return Family(name, _fitted(patches, contract, [anchor]), is_ladder=True)

    basic, mixed, *small = _small_families(contract)
    side, grains = max(min(_USUAL_PILE[0], contract.sides[1]), contract.sides[0]), min(_USUAL_PILE[1], contract.tallest)
    deeper = [
        ladder("great crowds", _crowds(_DEEPER_CROWD_SIDES)),
        ladder("great piles", _great_piles(contract), (1, 1))._replace(goal=side * side * (1 + grains)),
        ladder("wide avalanches", (_filled(side, side, 6) for side in _WIDE_SIDES)),
    ]
    return [
        basic,
        mixed,
        ladder("avalanches", _avalanches(Random(contract.seed))),
        ladder("centre piles", _centre_piles(contract), (1, 1)),
        ladder("strips", () if contract.square else _strips()),
        # Two cells, since a lone one keeps its height modulo 4 through any overflow.
        ladder("tall piles", ([[height, 2]] for height in _HEIGHTS)),
        ladder("sparse", _sparse(contract)),
        ladder("crowds", _crowds(_CROWD_SIDES)),
        *small,
        *(family._replace(is_required=False) for family in deeper),
    ]
