"""The literals in code: those of the source suggest inputs, and those of a scenario can be replaced or shrunk."""

import ast
import math
import operator
import re
import signal
import string
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate, cycle, islice
from typing import Any, NamedTuple, TypeVar

from harness.runtime.budget import CpuTimer, OverBudget, on_cpu_timer

Constant = int | float | str | bytes
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_LONGEST_CONSTANT, _LARGEST_EXPONENT, _MATCHES = 200, 400, 6
_REGEX_SIGNS = re.compile(r"[\\\[(^$|*+?]")
LONGEST = 300
"""The most characters or elements that a hole is given."""
_BRACKETS = {ast.List: "[{}]", ast.Tuple: "({},)", ast.Set: "{{{}}}", ast.Dict: "{{{}}}"}
_EMPTY = {ast.List: "[]", ast.Tuple: "()", ast.Set: "set()", ast.Dict: "{}"}
_MOST_TRIES = 400
S = TypeVar("S", bound=Sequence[Any])


def number_of(node: ast.AST) -> int | float | None:
    """With simple sums worked out, as in `64 * 1024`."""
    match node:
        case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(ast.USub(), operand) if (inner := number_of(operand)) is not None:
            return -inner
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            one, other = number_of(left), number_of(right)
            is_small = not isinstance(sign, ast.Pow | ast.LShift) or abs(other or 0) <= _LARGEST_EXPONENT
            with suppress(ArithmeticError, TypeError, ValueError):
                if is_small and abs(result := _ARITHMETIC[type(sign)](one, other)) < 1e300:
                    return result if isinstance(result, int | float) else None
    return None


def constants_in(*nodes: ast.AST) -> Iterator[Constant]:
    for node in nodes:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if (number := number_of(node)) is not None:
            yield from [number] if abs(number) < 1e300 else []
        elif isinstance(node, ast.Constant):
            yield from (
                [node.value] if isinstance(node.value, str | bytes) and len(node.value) <= _LONGEST_CONSTANT else []
            )
        # Neither a docstring nor the wording of an error is a likely input.
        elif not (is_docstring or isinstance(node, ast.Raise)):
            yield from constants_in(*ast.iter_child_nodes(node))


def numbers_around(constants: Iterable[Constant]) -> list[int | float]:
    found: list[int | float] = []
    for each in constants:
        if isinstance(each, int | float):
            whole = math.floor(each)
            found += [whole if whole == each else each, whole + 1, whole - 1, whole, -whole]
    return list(dict.fromkeys(found))


@cache
def _matches(pattern: str) -> list[str]:
    from hypothesis import strategies

    from harness.properties.drawing import draw, scratch_storage

    alphabet = "".join(sorted({*string.ascii_letters, *string.digits, *string.punctuation, " ", "\n", *pattern}))
    signal.signal(signal.SIGPROF, on_cpu_timer)
    # It may be no regular expression at all, or one that takes for ever.
    with suppress(Exception, OverBudget), CpuTimer(5), scratch_storage(), warnings.catch_warnings(action="ignore"):
        return draw(strategies.from_regex(pattern, fullmatch=True, alphabet=alphabet), _MATCHES, 0)
    return []


def text_of(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def words_among(constants: Iterable[Constant], most_patterns: int) -> list[str]:
    """The strings, and for the first that may be regular expressions, some that they match."""
    texts = [text_of(each) for each in constants if isinstance(each, str | bytes)]
    patterns = [text for text in texts if len(text) > 1 and _REGEX_SIGNS.search(text)][:most_patterns]
    return list(dict.fromkeys([*(word for pattern in patterns for word in _matches(pattern)), *texts]))


class Hole(NamedTuple):
    """It holds a plain `value`, or a container of the `kind` with the texts of its elements. Offsets are in bytes."""

    start: int
    end: int
    value: object = None
    kind: type | None = None
    elements: tuple[str, ...] = ()

    def holding(self, elements: Sequence[str]) -> str:
        assert self.kind
        return _BRACKETS[self.kind].format(", ".join(elements)) if elements else _EMPTY[self.kind]

    def resized(self, length: int) -> str:
        """Return the text of a string or a container like its own, of this length."""
        if isinstance(self.value, str | bytes):
            filling = self.value or ("a" if isinstance(self.value, str) else b"a")
            return repr((filling * length)[:length])
        if self.kind in (ast.Dict, ast.Set):
            return self.holding(self.elements[:length])
        return self.holding(list(islice(cycle(self.elements), length)))

    def filled(self, code: str, text: str) -> str:
        encoded = code.encode()
        return (encoded[: self.start] + text.encode() + encoded[self.end :]).decode()


def _elements(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [f"{ast.unparse(key)}: {ast.unparse(part)}" for key, part in pairs if key]
    return [ast.unparse(each) for each in getattr(node, "elts", ())]


@lru_cache(4096)
def holes_of(code: str) -> tuple[Hole, ...]:
    """In the order of the text, a container before what it holds."""
    starts = [0, *accumulate(len(line) + 1 for line in code.encode().split(b"\n"))]

    def visit(node: ast.AST) -> Iterator[Hole]:
        if isinstance(node, ast.expr) and node.end_col_offset is not None:
            span = starts[node.lineno - 1] + node.col_offset, starts[node.lineno - 1] + node.end_col_offset
            if (number := number_of(node)) is not None:
                yield Hole(*span, number)
                return
            if isinstance(node, ast.Constant) and isinstance(node.value, bool | str | bytes):
                yield Hole(*span, node.value)
            elif type(node) in _BRACKETS:
                yield Hole(*span, kind=type(node), elements=tuple(_elements(node)))
        if not isinstance(node, ast.Lambda):
            for child in ast.iter_child_nodes(node):
                yield from visit(child)

    return tuple(sorted(visit(ast.parse(code)), key=lambda hole: hole.start))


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
    candidates = _smaller(code, kept)
    while len(tried) <= _MOST_TRIES and (candidate := next(candidates, None)):
        if candidate not in tried and still_shows(candidate):
            code, candidates = candidate, _smaller(candidate, kept)
        tried.add(candidate)
    return code
