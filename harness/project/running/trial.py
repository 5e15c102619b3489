"""A trial: one run of some tests on a mutant or on the original, and what came of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.results.record import Verdict

Tests = tuple[str, ...] | None
"""Test ids, in the order in which to run them. None is the whole suite, and the end of the session too."""


class Result(NamedTuple):
    """How one test ended or, with no `test`, the session around the tests.

    A Hypothesis test failed on the first of `examples`, and could have had the second. With `has_died`, its process
    ended by itself.
    """

    test: str | None
    verdict: Verdict
    evidence: str = ""
    message: str = ""
    examples: tuple[int, int] | None = None
    in_teardown: bool = False
    has_died: bool = False


@dataclass(frozen=True)
class Trial:
    """`untried` tests were not come to, and `uncollected` ones failed to load.

    pytest knows the `renamed` ones by other ids than ours, so they can only be named by their functions.
    """

    results: tuple[Result, ...]
    untried: tuple[str, ...] = ()
    uncollected: tuple[str, ...] = ()
    renamed: frozenset[str] = frozenset()
    seconds: float = 0

    @cached_property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.verdict is not Verdict.SURVIVED]

    @property
    def failure(self) -> Result | None:
        return next(iter(self.failures), None)

    @cached_property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(result.test for result in self.results if result.test))
