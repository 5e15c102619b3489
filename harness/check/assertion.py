"""The check as one assertion in a test suite."""

from collections.abc import Callable
from functools import partial
from typing import Any

from harness.check.function import Function
from harness.check.run import check
from harness.check.terms import Terms
from harness.errors import UsageError
from harness.reports.terminal.check import as_text
from harness.runtime.pool import in_background


def assert_stabilizer(
    function: Callable[[Any], object],
    *,
    lists: bool = False,
    count: str | None = None,
    square: bool = False,
    min_side: int = 1,
    max_side: int = Terms.max_side,
    max_height: int = Terms.max_height,
    heights_from: int = 0,
    seed: int = 0,
) -> None:
    """Check `function` as `harness check` does, with the same options.

    Raises AssertionError, with the report, unless it passes. A pass prints what was covered.
    Raises ValueError for a bad option, or a return value that could mean two things.
    """
    __tracebackhide__ = True
    if not callable(function):
        raise UsageError(f"assert_stabilizer takes the function itself, not {function!r:.60}")
    terms = Terms(
        lists=lists,
        count=count,
        square=square,
        min_side=min_side,
        max_side=max_side,
        max_height=max_height,
        heights_from=heights_from,
        seed=seed,
    )
    terms.check()
    # In a process of its own, so that the suite's Hypothesis settings and ours never meet.
    with in_background(partial(check, Function.of(function), terms)) as finished:
        result = finished()
    if not result.passed:
        raise AssertionError(as_text(result))
    print(as_text(result))
