"""What confirming a verdict needs from whatever runs the tests."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from harness.mutants.mutant import Mutant
from harness.results.verdict import Verdict, gravest

Tests = tuple[str, ...] | None
"""Test ids, in the order to run them. None is the whole suite."""


class Unsuited(Exception):
    """This runner might not give the mutant's true verdict."""


class Result(NamedTuple):
    """Of one test or, with no `test`, of the session around the tests. A `stalled` one ran out the wall clock.

    A property failed on the first of `examples`, and could have had the second.
    """

    test: str | None
    verdict: Verdict
    evidence: str = ""
    message: str = ""
    printed: str = ""
    stalled: bool = False
    examples: tuple[int, int] | None = None


class Trial(NamedTuple):
    """One process's results. `untried` tests came after it was lost, and `uncollected` ones failed to load.

    `is_as_usual` says that the tests that ran, and those that were skipped, are the same as for the original.
    """

    results: tuple[Result, ...]
    untried: tuple[str, ...] = ()
    uncollected: tuple[str, ...] = ()
    has_started: bool = True
    is_as_usual: bool = True
    seconds: float = 0

    @property
    def verdict(self) -> Verdict:
        return gravest(result.verdict for result in self.results)

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.verdict is not Verdict.SURVIVED]


class Runner(Protocol):
    def run(
        self,
        mutants: Sequence[Mutant],
        tests: Tests,
        *,
        first_kill: bool,
        detected_as: Verdict | None = None,
        shortcuts: bool = False,
    ) -> Trial:
        """In one new process, with all of these mutants at once. With none, that is the original.

        A mutant that is `detected_as` something already is not waited for as long. What a run with `shortcuts`
        finds must be found again without them.
        """

    def spare(self, test: str) -> None:
        """Take no more shortcuts in this test."""

    def restart(self) -> None:
        """Drop whatever state the runs so far have shared."""
