"""The lattices of a check, in families. Each is made as a patch, then fitted to what the stabilizer promises."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from harness.model.result import Rows
from harness.properties.drawing import draw
from harness.properties.strategies import Grid, lattices, placed
from harness.sandpile.check.contract import Contract

_DRAWN = 300
# The largest takes under a million topplings, the default cap of many a stabilizer.
_SIDES = (4, 5, 7, 9, 12, 16, 21, 28, 37, 48)
# Just past 7, 8, 15 and 16 bits, with steps between to measure speed by. The last overflows a 16-bit count.
_HEIGHTS = (40, 130, 260, 1_100, 4_300, 16_500, 33_000, 66_000, 132_000, 264_000)
_LENGTHS = (8, 16, 33, 70, 140, 300)


class Family(NamedTuple):
    """An `essential` family must be tried in full, however slow the stabilizer is."""

    name: str
    starts: Iterable[Rows]
    essential: bool = False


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
        yield _filled(rows, columns, 3)
        yield _filled(rows, columns, 0, 4)
        yield _filled(rows, columns, 0, 4, (-1, -1))
        yield _filled(rows, columns, 3, 4, (-1, -1))
        yield _filled(rows, columns, 0, 8, (rows // 2, columns // 2))
        yield _filled(rows, columns, 5)
    yield _filled(2, 3, 4)
    yield _filled(3, 2, 7)


def _tiny(random: Random) -> list[Grid]:
    pairs = list(product(range(9), repeat=2))
    grids = [[[height]] for height in range(17)] + [[[a, b]] for a, b in pairs] + [[[a], [b]] for a, b in pairs]
    grids += [[[a, b], [c, d]] for a, b, c, d in product((0, 3, 4, 7), repeat=4)]
    # A slow stabilizer meets only the first of them, which should be a fair sample.
    random.shuffle(grids)
    return grids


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


_EVERYWHERE = ((0, 0), (2, 2), (1, 1), (0, 2), (2, 0), (0, 1), (1, 2))


@cache
def _drawn(seed: int) -> list[Grid]:
    return draw(lattices(max_height=24), _DRAWN, seed)


def small_families(contract: Contract) -> list[Family]:
    return [
        Family("basic", _fitted(_basic(), contract, _EVERYWHERE), essential=True),
        Family("tiny", _fitted(_tiny(Random(contract.seed)), contract, _EVERYWHERE)),
        Family("Hypothesis", _fitted(_drawn(contract.seed), contract, _EVERYWHERE)),
    ]


def large_families(contract: Contract) -> list[Family]:
    """Each grows step by step, so that the time of one lattice foretells that of the next."""
    return [
        Family("avalanches", _fitted(_avalanches(Random(contract.seed)), contract)),
        Family("centre piles", _fitted(_centre_piles(contract), contract, [(1, 1)])),
        Family("strips", _fitted(() if contract.square else _strips(), contract)),
        # Two cells, since a lone one keeps its height modulo 4 through any overflow.
        Family("tall piles", _fitted(([[height, 2]] for height in _HEIGHTS), contract)),
    ]
