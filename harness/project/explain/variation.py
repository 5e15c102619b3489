"""The scenarios that a search tries: seeds from the tests and from type hints, and then variations of those."""

import ast
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from random import Random
from typing import Any

from harness.project.explain.comparison import Tally, names_in
from harness.project.explain.literals import (
    LONGEST,
    Constant,
    Hole,
    holes_of,
    numbers_around,
    text_of,
    without_a_keyword,
    words_among,
)
from harness.project.explain.request import Focus, Request
from harness.project.explain.search import Search
from harness.project.explain.versions import Version
from harness.project.plugin.calls.messages import (
    ADVANCE,
    CUT,
    RESULT,
    SCENARIOS,
    SCENARIOS_ON_FIXTURES,
    Observed,
    Scenario,
)

_MOST_GATHERED, _MOST_LOSSES, _SECONDS_TO_CARVE, _SECONDS_FOR_SEEDS, _LONGEST_KEPT = 300, 4, 0.6, 0.6, 24
_DRAWN, _AT_BOUNDARIES, _LIKELIEST_BOUNDARIES = 400, 500, 100
_MOST_SEEDS, _SEEDS_OF_A_SHAPE, _MOST_HOLES, _MOST_EDITS = 12, 2, 12, 4
_ALPHABET = string.ascii_lowercase + "ABCZ019 _-.,/:\néß"
_BISECTED_SEEDS, _BISECTED_HOLES, _MOST_TURNS, _SLOW_SECONDS = 4, 6, 8, 0.03
_STEPS = (1, 10, 100, 10**3, 10**4, 10**6, 10**9)


def _of_kind(value: object, other: object) -> object:
    """`other`, as far as it can be of the type that `value` has."""
    if isinstance(value, bytes):
        return str(other).encode("latin-1", "replace")
    return float(other) if isinstance(value, float) and isinstance(other, int) else other


def _boundaries(hole: Hole, numbers: Sequence[int | float], words: Sequence[str]) -> Iterator[str]:
    value, lengths = hole.value, [each for each in numbers if isinstance(each, int) and 0 <= each <= LONGEST]
    if hole.kind:
        yield from map(hole.resized, lengths)
    elif isinstance(value, bool):
        yield repr(not value)
    elif isinstance(value, str | bytes):
        text = text_of(value)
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
        shape = seed.code
        for hole in reversed(holes_of(seed.code)):
            shape = shape if hole.kind else hole.filled(shape, "0")
        ranks[seed] = met[shape]
        met[shape] += 1
    return ranks


def _diverse(seeds: Sequence[Scenario]) -> list[Scenario]:
    ranks = _ranks(seeds)
    return sorted((each for each in ranks if ranks[each] < _SEEDS_OF_A_SHAPE), key=ranks.__getitem__)[:_MOST_SEEDS]


def _repeated(seeds: Sequence[Scenario]) -> Iterator[Scenario]:
    """With the last call made twice, since the second meets what the first has left."""
    for seed in _diverse(seeds):
        *earlier, last = seed.code.split("\n")
        if earlier or seed.copies:
            yield seed.varied("\n".join([*earlier, last, last]))


def _with_time_passing(seed: Scenario) -> Scenario:
    """Return it with a place before its last call where the search can let time pass."""
    earlier = seed.code.split("\n")[:-1]
    return seed.with_pause(0) if earlier and not earlier[-1].startswith(ADVANCE) else seed


def _at_boundaries(seeds: Sequence[Scenario], constants: Sequence[Constant]) -> Iterator[Scenario]:
    """Each with one literal changed. The likeliest values go into every hole before the next do."""
    numbers, words = numbers_around([*constants, 0]), [*words_among(constants, 4), ""]

    def filling(seed: Scenario, hole: Hole) -> Iterator[Scenario]:
        # Two numbers that are compared differ most often where they are equal.
        values = [each.value for each in holes_of(seed.code)[-_MOST_HOLES:] if type(each.value) is type(hole.value)]
        others = [each for each in values if isinstance(each, int | float)]
        for text in _boundaries(hole, list(dict.fromkeys([*numbers[:5], *others, *numbers])), words):
            yield seed.varied(hole.filled(seed.code, text))

    streams = [filling(seed, hole) for seed in _diverse(seeds) for hole in holes_of(seed.code)[-_MOST_HOLES:]]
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
        constant, far = random.choice(self._numbers), random.randint(-self._reach, self._reach)
        ways = [step, value + step, value * step, constant, far]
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
        other = self._text(text_of(value)) if isinstance(value, str | bytes) else self._number(value)
        return repr(_of_kind(value, other))


def _drawn_near(seeds: Sequence[Scenario], constants: Sequence[Constant], seed: int) -> Iterator[Scenario]:
    if not (varying := [each for each in (*_diverse(seeds), *seeds[: 3 * _MOST_SEEDS]) if holes_of(each.code)]):
        return
    near = _Near(constants, random := Random(seed))
    for scenario in random.choices(varying, k=_DRAWN):
        code = scenario.code
        for _ in range(random.randint(1, _MOST_EDITS)):
            if holes := holes_of(code):
                code = (hole := random.choice(holes)).filled(code, near.text_for(hole, holes))
        yield scenario.varied(code)


def turns(course_at: Callable[[int], object], start: int, direction: int) -> Iterator[int]:
    """Yield the numbers on both sides of each change, going out from `start`. A course of None ends the way."""
    near, found = start, 0
    for far in (start + direction * step for step in _STEPS):
        while course_at(far) is not None and course_at(near) != course_at(far) and found < _MOST_TURNS:
            beyond = far
            while abs(beyond - near) > 1:
                middle = (near + beyond) // 2
                near, beyond = (middle, beyond) if course_at(middle) == course_at(near) else (near, middle)
            yield from (near, beyond)
            near, found = beyond, found + 1
        if course_at(far) is None or found == _MOST_TURNS:
            return
        near = far


def _size(hole: Hole) -> int | None:
    """Return what can be moved about it: a number itself, or else a length."""
    if isinstance(hole.value, bool) or hole.kind in (ast.Dict, ast.Set):
        return None
    if isinstance(hole.value, str | bytes):
        return len(hole.value)
    return int(hole.value) if isinstance(hole.value, int | float) else len(hole.elements)


def _with_size(seed: Scenario, hole: Hole, size: int) -> Scenario:
    is_number = isinstance(hole.value, int | float)
    text = repr(type(hole.value)(size)) if is_number else hole.resized(min(max(size, 0), LONGEST))  # type: ignore[call-arg]
    return seed.varied(hole.filled(seed.code, text))


def _course(observe: Callable[[Scenario], Observed], resized: Callable[[int], Scenario], size: int) -> object:
    """Return which way the original went, or None if it could not go, or may take far longer with a larger size."""
    seen = observe(resized(size))
    if seen.obstacle or not seen.is_sensible or seen.cpu > _SLOW_SECONDS:
        return None
    result = seen.facts.get(RESULT, "")
    return seen.lines, seen.error, result in ("True", "=np.True_"), result == "None"


def _at_turns(seeds: Sequence[Scenario], observe: Callable[[Scenario], Observed]) -> Iterator[Scenario]:
    """Each has one literal bisected to where the original changes its course. `observe` runs the original."""
    for seed in _diverse([each for each in seeds if holes_of(each.code)])[:_BISECTED_SEEDS]:
        for hole in holes_of(seed.code)[::-1][:_BISECTED_HOLES]:
            if (size := _size(hole)) is not None:
                resized = partial(_with_size, seed, hole)
                for direction in (1, -1):
                    yield from map(resized, turns(partial(_course, observe, resized), size, direction))


def _gathered(original: Version, focus: Focus) -> list[Scenario]:
    """The tests' own first, and of those the ones that use their fixtures and the shortest."""
    scenarios = []
    for wanted in (SCENARIOS_ON_FIXTURES, SCENARIOS) if focus.tests else ():
        scenarios += [each for own in original.watch(focus.tests, wanted, _SECONDS_TO_CARVE).values() for each in own]
    scenarios += original.made_up_calls()
    distinct: dict[object, Scenario] = {}
    for each in sorted(scenarios, key=lambda each: not each.test):
        distinct.setdefault((each.code, each.copies, each.fixtures), each)
    ranked = sorted(distinct.values(), key=lambda each: (bool(each.copies), not each.fixtures, each.code.count("\n")))
    recorded = [each for each in ranked if each.test]
    # What the tests pass is a better guide than a guess, which the function was perhaps never meant for.
    others = [each for each in ranked if not each.test and not (recorded and each.is_guess)]
    return recorded[:_MOST_GATHERED] + others[:_MOST_GATHERED]


def _observed(seeds: Sequence[Scenario], original: Version) -> dict[Scenario, Observed]:
    """As many as there is time for, of all shapes. Those that raise or cannot be compared in full come last."""
    ranks, found = _ranks(sorted(seeds, key=lambda each: (bool(each.copies), len(each.code)))), {}
    for each in sorted(ranks, key=ranks.__getitem__):
        if original.losses < _MOST_LOSSES and original.spent < _SECONDS_FOR_SEEDS:
            found[each] = original.observe(each)
    pairs = ((each, found[each]) for each in seeds if each in found)
    return dict(sorted(pairs, key=lambda pair: (pair[1].is_accident, CUT in pair[1].facts, bool(pair[1].error))))


def _by_promise(seeds: Sequence[Scenario], request: Request, search: Search) -> list[Scenario]:
    mutant, tests = request.mutant, set(request.tests)
    edited = names_in(mutant.source.text[mutant.start : mutant.end]) - names_in(mutant.replacement)

    def promise(seed: Scenario) -> tuple[bool, ...]:
        passes_edited = any(f"{name}=" in seed.code.rpartition("\n")[2] for name in edited)
        return search.reaches(seed), passes_edited, seed.test in tests

    # A call of the function itself is the easiest to steer, but the tests' own make the better test.
    shortest = sorted(seeds, key=lambda each: len(each.code))
    ranked = (sorted(each, key=promise, reverse=True) for each in (seeds, shortest))
    return list(dict.fromkeys(chain.from_iterable(zip(*ranked, strict=True))))


class Seeds:
    """The scenarios that the survivors of one focus start from. What the original did on each is added to `known`."""

    def __init__(self, original: Version, focus: Focus, known: dict[Scenario, Observed]) -> None:
        known.update(observed := _observed(_gathered(original, focus), original))
        self._random_seed = original.seed
        self._obstacles = [seen.obstacle for seen in observed.values() if seen.obstacle]
        self._usable = [
            _with_time_passing(each) if seen.readings else each
            for each, seen in observed.items()
            if seen.is_sensible and not seen.obstacle and (seen.lines or focus.is_at_import)
        ]
        # The tests' own values say more to a reader than the least that would do, so they are not shrunk.
        values = (hole.value for seed in self._usable for hole in holes_of(seed.code) if not hole.kind)
        self.kept = {each for each in values if len(str(each)) <= _LONGEST_KEPT}

    def scenarios(self, request: Request, search: Search, tally: Tally) -> Iterator[Scenario]:
        """Yield all that are worth trying for one survivor, the likeliest first."""
        tally.obstacles.update(self._obstacles)
        yield from self._usable
        # A call that goes through the whole program may cost as much as a hundred of the function itself.
        seconds = {each: search.of_original(each).cpu for each in self._usable}
        limit = 0.001 + 10 * min(seconds.values(), default=0)
        for is_quick in (True, False):
            seeds = _by_promise([each for each in seconds if (seconds[each] <= limit) is is_quick], request, search)
            reaching = list(filter(search.reaches, seeds)) or seeds
            yield from _repeated(seeds)
            yield from (seed.varied(code) for seed in _diverse(seeds) for code in without_a_keyword(seed.code))
            near_constants = _at_boundaries(reaching, request.constants)
            yield from islice(near_constants, _LIKELIEST_BOUNDARIES)
            yield from _at_turns(reaching, search.of_original)
            yield from near_constants
            yield from _drawn_near(seeds, request.focus.constants, self._random_seed)
