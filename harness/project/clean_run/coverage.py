"""Which tests could tell a mutant from the original."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin
from harness.project.clean_run.outline import site_of
from harness.project.plugin.messages import Lines, unpacked

_Line = tuple[str, int]


class Stage(IntEnum):
    """How far the unmutated session has come when a mutant's process is forked from it."""

    START = auto()
    """Not at all, so the mutant runs as under plain pytest."""
    IMPORT = auto()
    """It is about to import the mutated file."""
    COLLECTED = auto()
    """It has collected the tests, and run none. The mutant's functions are swapped in."""


class Candidate(NamedTuple):
    """A mutant, the latest `stage` from which it can start, and the `tests` that reach it. None is the whole suite.

    It matters only where one of its `lines` runs.
    `lines` is None if its work may be kept for later use, as by a cache or a shared fixture.
    """

    mutant: Mutant
    stage: Stage
    tests: tuple[str, ...] | None = None
    lines: tuple[_Line, ...] | None = None

    def at_import(self) -> "Candidate":
        """Return it as one that is imported, and that any test may reach."""
        return Candidate(self.mutant, min(self.stage, Stage.IMPORT))


@dataclass(frozen=True)
class Traces:
    """The lines that each test ran, in pytest's order and backwards, and those that ran outside any test.

    `unseen` tests may have run more. `shared_lines` ran in a fixture that tests share. `may_compile` says that a
    library is loaded which can run a function without a line of it being traced.
    """

    forwards: Mapping[str, Lines]
    backwards: Mapping[str, Lines]
    outside_tests: Sequence[Lines] = ()
    unseen: frozenset[str] = frozenset()
    unseen_outside_tests: bool = False
    may_compile: bool = False
    shared_lines: frozenset[_Line] = frozenset()


def _counts(lines: Lines) -> dict[_Line, int]:
    return {(path, line): count for path, packed in lines.items() for line, count in unpacked(packed)}


def _by_line(traces: Traces, tests: Sequence[str]) -> tuple[dict[_Line, "array[int]"], set[_Line]]:
    """Return the positions of the tests that run each line, and the lines that a test runs more often in one order."""
    running: defaultdict[_Line, array[int]] = defaultdict(lambda: array("I"))
    uneven: set[_Line] = set()
    for position, test in enumerate(tests):
        forwards, backwards = traces.forwards.get(test, {}), traces.backwards.get(test, {})
        for line in (counts := _counts(forwards)):
            running[line].append(position)
        if backwards != forwards:
            uneven.update(line for line, _ in counts.items() ^ _counts(backwards).items())
    return dict(running), uneven


class TestCoverage:
    """`tests` are in pytest's order, and are held here by their positions. No stage comes after the `latest`."""

    __test__ = False

    def __init__(self, tests: Sequence[str], traces: Traces, latest: Stage = Stage.COLLECTED) -> None:
        self._tests, self._traces, self._latest = tests, traces, latest
        self._forwards, self._uneven = _by_line(traces, tests)
        self._unseen = {position for position, test in enumerate(tests) if test in traces.unseen}
        self._outside = {line for lines in traces.outside_tests for line in _counts(lines)}
        self.imported_files = frozenset(path for path, _ in self._outside)
        self.files = self.imported_files | {path for path, _ in self._forwards}
        self.sees_everything = not (traces.unseen or traces.unseen_outside_tests)
        # The mutants of one statement share these, which may each name thousands of tests.
        self._tests_for = cache(self._find_tests)

    @staticmethod
    def _statement(mutant: Mutant) -> tuple[_Line, ...]:
        return tuple((mutant.source.path, line) for line in site_of(mutant).lines)

    def _running(self, lines: Sequence[_Line]) -> set[int]:
        return {test for line in lines for test in self._forwards.get(line, ())}

    def _named(self, tests: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._tests[test] for test in sorted(tests))

    def tests_running(self, lines: Sequence[_Line]) -> tuple[str, ...]:
        return self._named(self._running(lines))

    def _is_remembered(self, lines: Sequence[_Line]) -> bool:
        """Return whether tests may get the lines' work from a cache or a shared fixture.

        A cached line runs for its first user only, and so more often in one order of the tests than in the other.
        """
        return not (self._uneven.isdisjoint(lines) and self._traces.shared_lines.isdisjoint(lines))

    def _is_run(self, lines: Iterable[_Line]) -> bool:
        return any(line in self._forwards for line in lines)

    def _may_be_compiled(self, mutant: Mutant) -> bool:
        if not self._traces.may_compile or not (site := site_of(mutant)).functions:
            return False
        return not self._is_run((mutant.source.path, line) for line in site.function_body)

    def needs_import(self, mutant: Mutant) -> bool:
        """Whether the original may have had an effect by the time that the tests are collected."""
        runs_outside_tests = not self._outside.isdisjoint(self._statement(mutant))
        return mutant.origin is Origin.REGISTRY or runs_outside_tests or self._may_be_compiled(mutant)

    def reaches(self, mutant: Mutant) -> bool | None:
        """None unless it is sure."""
        lines = self._statement(mutant)
        if not self._outside.isdisjoint(lines) or self._is_run(lines):
            return True
        is_sure = self.sees_everything and not self._is_remembered(lines) and not self._may_be_compiled(mutant)
        return False if is_sure else None

    def _find_tests(self, lines: tuple[_Line, ...], is_remembered: bool) -> tuple[str, ...]:
        reaching = self._running(lines) | self._unseen
        return self._named(range(min(reaching, default=0), len(self._tests)) if is_remembered else reaching)

    def candidate(self, mutant: Mutant) -> Candidate:
        if self.needs_import(mutant):
            return Candidate(mutant, self._latest).at_import()
        lines = self._statement(mutant)
        # It lies in a module that a test imports.
        is_outside_functions = not site_of(mutant).functions
        is_remembered = self._is_remembered(lines) or (is_outside_functions and self._is_run(lines))
        return Candidate(mutant, self._latest, self._tests_for(lines, is_remembered), None if is_remembered else lines)
