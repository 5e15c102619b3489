"""A trial: one run of some tests on a mutant or on the original, and what came of it."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from harness.results.verdict import Verdict

Tests = tuple[str, ...] | None
"""Test ids, in pytest's order. None is the whole suite, and the end of the session too."""


class Purpose(Enum):
    SEARCH = auto()
    """Find the tests that fail. Those that cannot matter are skipped."""
    CONTINUE = auto()
    """Go on with a search whose process was lost."""
    IN_ORDER = auto()
    """Show the first failure with no test skipped."""
    REPEAT = auto()
    """Run the test that failed once more, in the same process."""
    RECHECK = auto()
    """Run the tests that may have changed since an earlier audit, and its first killer."""
    CONTROL = auto()
    """Run the same tests on the original."""


class Request(NamedTuple):
    """A trial that is wanted. `killer` is the test that is expected to fail, and `hung` says how."""

    purpose: Purpose
    tests: Tests
    killer: str | None = None
    hung: bool = False
    needs_new_process: bool = False


class Result(NamedTuple):
    """How one test ended or, with no `test`, the session around the tests. A `stalled` one ran out the wall clock.

    It `leaks` if it may have left state behind. A Hypothesis test failed on the first of `examples`, and
    could have had the second.
    """

    test: str | None
    verdict: Verdict
    evidence: str = ""
    message: str = ""
    stalled: bool = False
    leaks: bool = False
    examples: tuple[int, int] | None = None
    in_teardown: bool = False


@dataclass(frozen=True)
class Trial:
    """`untried` tests came after its process was lost, and `uncollected` ones failed to load.

    It `is_in_order` if, up to the first failure, no test was skipped and it is known which have left state behind.
    `process` tells its process from others. That `was_new` if it had run no trial before, and `is_reusable`
    if it may run another mutant. It `may_spoil` if that process has used a server or an allowed path.
    """

    purpose: Purpose
    results: tuple[Result, ...]
    untried: tuple[str, ...] = ()
    uncollected: tuple[str, ...] = ()
    is_in_order: bool = True
    process: int = 0
    was_new: bool = True
    is_alive: bool = False
    is_reusable: bool = False
    seconds: float = 0
    may_spoil: bool = False

    @cached_property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.verdict is not Verdict.SURVIVED]

    @cached_property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(result.test for result in self.results if result.test))
