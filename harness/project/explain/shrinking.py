"""A scenario made as small as it can be while it still shows something."""

import ast
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any, TypeVar

from harness.project.explain.holes import Hole, holes_of

_MOST_TRIES = 400
S = TypeVar("S", bound=Sequence[Any])


def _shorter(whole: S) -> Iterator[S]:
    """Without all of it, then without each half, and so on down to each element."""
    size = len(whole)
    while size:
        for start in range(0, len(whole), size):
            yield whole[:start] + whole[start + size :]  # type: ignore[operator]
        size //= 2


def _nearer_zero(number: int) -> Iterator[int]:
    yield from [1] if abs(number) > 1 else []
    yield from [-number] if number < 0 else []
    step = abs(number) // 2
    while step:
        yield number - step if number > 0 else number + step
        step //= 2


def _simpler(hole: Hole) -> Iterator[str]:
    """Nothing is made empty or zero, since a test of that shows little."""
    value = hole.value
    if hole.kind:
        yield from map(hole.holding, filter(None, _shorter(hole.elements)))
    elif isinstance(value, str | bytes):
        yield from map(repr, filter(None, _shorter(value)))
        if isinstance(value, str) and value.lower() != value:
            yield repr(value.lower())
    elif isinstance(value, float) and not value.is_integer():
        rounded = (round(value, digits) for digits in range(7))
        yield from (repr(each) for each in (1.0, 0.5, *rounded) if each and len(repr(each)) < len(repr(value)))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield from (repr(type(value)(each)) for each in _nearer_zero(int(value)))


def without_a_keyword(code: str) -> Iterator[str]:
    tree = ast.parse(code)
    for call in [node for node in ast.walk(tree) if isinstance(node, ast.Call)]:
        keywords = call.keywords
        for index in range(len(keywords)):
            call.keywords = keywords[:index] + keywords[index + 1 :]
            yield ast.unparse(tree)
        call.keywords = keywords


def _smaller(code: str, kept: Container[object]) -> Iterator[str]:
    *earlier, last = code.split("\n")
    yield from ("\n".join([*kept, last]) for kept in _shorter(earlier))
    yield from without_a_keyword(code)
    for hole in (each for each in holes_of(code) if each.value not in kept):
        yield from (hole.filled(code, text) for text in _simpler(hole))


def shrunk(code: str, still_shows: Callable[[str], bool], kept: Container[object] = ()) -> str:
    """The `kept` literals stay as they are."""
    tried = {code}
    while True:
        for candidate in _smaller(code, kept):
            if len(tried) > _MOST_TRIES:
                return code
            if candidate not in tried:
                tried.add(candidate)
                if still_shows(candidate):
                    code = candidate
                    break
        else:
            return code
