"""Inputs on either side of a place where the original changes its course, found by bisection."""

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from harness.project.explain.holes import LONGEST, Hole, holes_of
from harness.project.explain.variation import diverse
from harness.project.plugin.calls.messages import RESULT, Observed, Scenario

_MOST_SEEDS, _MOST_HOLES, _MOST_TURNS, _SLOW_SECONDS = 4, 6, 8, 0.03
_STEPS = (1, 10, 100, 10**3, 10**4, 10**6, 10**9)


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
    return seed._replace(code=hole.filled(seed.code, text), test="")


def _course(observe: Callable[[Scenario], Observed], resized: Callable[[int], Scenario], size: int) -> object:
    """Return which way the original went, or None if it could not go, or may take far longer with a larger size."""
    seen = observe(resized(size))
    if seen.obstacle or not seen.is_sensible or seen.cpu > _SLOW_SECONDS:
        return None
    result = seen.facts.get(RESULT, "")
    return seen.lines, seen.error, result in ("True", "=np.True_"), result == "None"


def at_turns(seeds: Sequence[Scenario], observe: Callable[[Scenario], Observed]) -> Iterator[Scenario]:
    """Each has one literal changed. `observe` runs the original, and remembers what it did."""
    for seed in diverse([each for each in seeds if holes_of(each.code)])[:_MOST_SEEDS]:
        for hole in holes_of(seed.code)[::-1][:_MOST_HOLES]:
            if (size := _size(hole)) is not None:
                resized = partial(_with_size, seed, hole)
                for direction in (1, -1):
                    yield from map(resized, turns(partial(_course, observe, resized), size, direction))
