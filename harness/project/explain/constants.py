"""The numbers and strings in some code, and the inputs that they suggest."""

import ast
import math
import operator
import re
import signal
import string
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from harness.runtime.budget import CpuTimer, OverBudget, on_cpu_timer

Constant = int | float | str | bytes
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_LONGEST, _LARGEST_EXPONENT, _MATCHES = 200, 400, 6
_REGEX_SIGNS = re.compile(r"[\\\[(^$|*+?]")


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
        if (number := number_of(node)) is not None:
            yield from [number] if abs(number) < 1e300 else []
        elif isinstance(node, ast.Constant):
            yield from [node.value] if isinstance(node.value, str | bytes) and len(node.value) <= _LONGEST else []
        # Neither a docstring nor the wording of an error is a likely input.
        elif not isinstance(node, ast.Raise) and not (
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ):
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


def words_among(constants: Iterable[Constant], most_patterns: int) -> list[str]:
    """The strings, and for the first that may be regular expressions, some that they match."""
    texts = [
        each.decode("latin-1") if isinstance(each, bytes) else each
        for each in constants
        if isinstance(each, str | bytes)
    ]
    patterns = [text for text in texts if len(text) > 1 and _REGEX_SIGNS.search(text)][:most_patterns]
    return list(dict.fromkeys([*(word for pattern in patterns for word in _matches(pattern)), *texts]))
