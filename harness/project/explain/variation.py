"""Scenarios near the recorded ones: at the boundaries that the edit suggests, and drawn by chance."""

import string
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import Any

from harness.project.explain.constants import Constant, numbers_around, words_among
from harness.project.explain.holes import LONGEST, Hole, holes_of, with_values
from harness.project.explain.shrinking import without_a_keyword
from harness.project.plugin.calls.messages import ADVANCE, Scenario

_DRAWN, _AT_BOUNDARIES = 400, 500
_MOST_SEEDS, _SEEDS_OF_A_SHAPE, _MOST_HOLES, _MOST_EDITS = 12, 2, 12, 4
_ALPHABET = string.ascii_lowercase + "ABCZ019 _-.,/:\néß"


def _of_kind(value: object, other: object) -> object:
    """`other`, as far as it can be of the type that `value` has."""
    if isinstance(value, bytes):
        return str(other).encode("latin-1", "replace")
    return float(other) if isinstance(value, float) and isinstance(other, int) else other


def _text_of(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _boundaries(hole: Hole, numbers: Sequence[int | float], words: Sequence[str]) -> Iterator[str]:
    value, lengths = hole.value, [each for each in numbers if isinstance(each, int) and 0 <= each <= LONGEST]
    if hole.kind:
        yield from map(hole.resized, lengths)
    elif isinstance(value, bool):
        yield repr(not value)
    elif isinstance(value, str | bytes):
        text = _text_of(value)
        joined = [each for word in words for each in (text + word, word + text, f"a{word}a")]
        cased = [*map(str.upper, words), *map(str.title, words)]
        yield from (repr(_of_kind(value, each)) for each in (*words, *cased, f"{text}é", f" {text} "))
        yield from map(hole.resized, lengths)
        yield from (repr(_of_kind(value, each)) for each in joined)
    else:
        halves = [each + 0.5 for each in numbers] if isinstance(value, float) else []
        yield from (repr(_of_kind(value, each)) for each in (*numbers, *halves))


def _ranks(seeds: Sequence[Scenario]) -> dict[Scenario, int]:
    """Return for each how many before it have its shape, which is its code without the values."""
    met: Counter[str] = Counter()
    ranks = {}
    for seed in seeds:
        shape = with_values(seed.code, [hole for hole in holes_of(seed.code) if not hole.kind], 0)
        ranks[seed] = met[shape]
        met[shape] += 1
    return ranks


def by_shape(seeds: Sequence[Scenario]) -> list[Scenario]:
    """Return one of each shape, then a second of each, and so on."""
    ranks = _ranks(seeds)
    return sorted(ranks, key=ranks.__getitem__)


def diverse(seeds: Sequence[Scenario]) -> list[Scenario]:
    ranks = _ranks(seeds)
    return sorted((each for each in ranks if ranks[each] < _SEEDS_OF_A_SHAPE), key=ranks.__getitem__)[:_MOST_SEEDS]


def repeated(seeds: Sequence[Scenario]) -> Iterator[Scenario]:
    """With the last call made twice, since the second meets what the first has left."""
    for seed in diverse(seeds):
        *earlier, last = seed.code.split("\n")
        if earlier or seed.copies:
            yield seed._replace(code="\n".join([*earlier, last, last]), test="")


def with_fewer_arguments(seeds: Sequence[Scenario]) -> Iterator[Scenario]:
    for seed in diverse(seeds):
        yield from (seed._replace(code=code, test="") for code in without_a_keyword(seed.code))


def with_time_passing(seed: Scenario) -> Scenario:
    """Return it with a place before its last call where the search can let time pass."""
    *earlier, last = seed.code.split("\n")
    has_place = bool(earlier) and earlier[-1].startswith(ADVANCE)
    return seed._replace(code="\n".join([*earlier, f"{ADVANCE}(0)", last])) if earlier and not has_place else seed


def at_boundaries(seeds: Sequence[Scenario], constants: Sequence[Constant]) -> Iterator[Scenario]:
    """Each with one literal changed. The likeliest values go into every hole before the next do."""
    numbers, words = numbers_around([*constants, 0]), [*words_among(constants, 4), ""]

    def filling(seed: Scenario, hole: Hole) -> Iterator[Scenario]:
        # Two numbers that are compared differ most often where they are equal.
        values = [each.value for each in holes_of(seed.code)[-_MOST_HOLES:] if type(each.value) is type(hole.value)]
        others = [each for each in values if isinstance(each, int | float)]
        for text in _boundaries(hole, list(dict.fromkeys([*numbers[:5], *others, *numbers])), words):
            yield seed._replace(code=hole.filled(seed.code, text), test="")

    streams = [filling(seed, hole) for seed in diverse(seeds) for hole in holes_of(seed.code)[-_MOST_HOLES:]]
    met = set()
    for scenario in filter(None, chain.from_iterable(zip_longest(*streams))):
        if scenario.code not in met:
            met.add(scenario.code)
            yield scenario
        if len(met) == _AT_BOUNDARIES:
            return


class _Near:
    """Draws a value near another."""

    def __init__(self, constants: Sequence[Constant], random: Random) -> None:
        self._numbers, self._words = numbers_around([*constants, 0]), [*words_among(constants, 12), ""]
        # Far larger numbers would mostly make the original itself run out of time or memory.
        self._reach = int(min(max(100, 4 * max(map(abs, self._numbers))), 10**6))
        self._random = random

    def _text(self, text: str) -> str:
        random = self._random
        word = random.choice([random.choice(self._words), "".join(random.choices(_ALPHABET, k=random.randint(1, 6)))])
        start, end = sorted(random.randint(0, len(text)) for _ in range(2))
        ways = [word, text + word, word + text, text[:start] + word + text[end:], text.upper(), text.title(), text * 2]
        return random.choice(ways)[:LONGEST]

    def _number(self, value: int | float) -> int | float:
        random, step = self._random, self._random.randint(-4, 4)
        ways = [
            step,
            value + step,
            value * step,
            random.choice(self._numbers),
            random.randint(-self._reach, self._reach),
        ]
        if isinstance(value, float):
            return random.choice([*ways, random.randint(-40, 400) / 8, round(random.uniform(-2, 2), 3)])
        return round(random.choice(ways))

    def text_for(self, hole: Hole, others: Sequence[Hole]) -> str:
        value: Any = hole.value
        if hole.kind:
            length = self._random.randint(0, min(2 * len(hole.elements), 12))
            return hole.holding(self._random.choices(hole.elements, k=length))
        if isinstance(value, bool):
            return repr(not value)
        if not self._random.randrange(6):
            return repr(self._random.choice([each.value for each in others if type(each.value) is type(value)]))
        other = self._text(_text_of(value)) if isinstance(value, str | bytes) else self._number(value)
        return repr(_of_kind(value, other))


def drawn_near(seeds: Sequence[Scenario], constants: Sequence[Constant], seed: int) -> Iterator[Scenario]:
    if not (varying := [each for each in (*diverse(seeds), *seeds[: 3 * _MOST_SEEDS]) if holes_of(each.code)]):
        return
    near = _Near(constants, random := Random(seed))
    for scenario in random.choices(varying, k=_DRAWN):
        code = scenario.code
        for _ in range(random.randint(1, _MOST_EDITS)):
            if holes := holes_of(code):
                code = (hole := random.choice(holes)).filled(code, near.text_for(hole, holes))
        yield scenario._replace(code=code, test="")
