"""Which tests could tell a mutant from the original."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cache
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin
from harness.project.clean_run.outline import body_lines, first_line, site_of
from harness.project.clean_run.swaps import changed_default
from harness.project.plugin.messages import Lines, unpacked
from harness.project.shortcuts import Shortcut
from harness.results.record import Record

_Line = tuple[str, int]


class Stage(IntEnum):
    """How far the original has come at a checkpoint."""

    START = auto()
    """Not at all. From here a mutant runs as under plain pytest."""
    IMPORT = auto()
    """It is about to import the mutated file."""
    TEST = auto()
    """It has collected the tests, and run some. A mutant's functions are swapped in."""


class Start(NamedTuple):
    """A checkpoint: after `position` tests, or before the source `file` is imported. Without one, before any is."""

    stage: Stage
    position: int = 0
    file: str = ""


class Recheck(NamedTuple):
    """A `record` that holds if these `tests` go as it says, after the original has run `position` others.

    It is from an earlier audit or, if it `is_of_search`, from a search in this one. A killer that `leaks` leaves no
    process fit for a control.
    """

    record: Record
    tests: tuple[str, ...]
    position: int
    is_of_search: bool = False
    leaks: bool = False


class Candidate(NamedTuple):
    """A mutant, and the latest checkpoint before it can matter: at this `stage`, after `position` tests.

    At `Stage.TEST` it must meet `tests`. The `preparing` ones among them do not reach it. It matters only where one of
    its `lines` runs; minus a function's first line stands for reading its defaults. `lines` is None if its work may be
    kept for later use, as by a cache or a shared fixture. At an earlier stage it must meet every test.

    One that `leaks_unseen` has failed the whole suite, although it passed every test that seemed to matter.
    """

    mutant: Mutant
    stage: Stage
    position: int = 0
    tests: tuple[str, ...] | None = None
    preparing: frozenset[str] = frozenset()
    lines: tuple[_Line, ...] | None = None
    leaks_unseen: bool = False
    recheck: Recheck | None = None

    @property
    def is_remembered(self) -> bool:
        """Whether what it does in one test may be kept for later ones, where we cannot see it."""
        return self.stage is Stage.TEST and self.lines is None

    @property
    def start(self) -> Start:
        """The checkpoint of its next trial."""
        file = self.mutant.source.path if self.stage is Stage.IMPORT else ""
        return Start(self.stage, self.recheck.position if self.recheck else self.position, file)

    def earlier(self) -> "Candidate":
        return Candidate(self.mutant, Stage(self.stage - 1), leaks_unseen=self.leaks_unseen)


@dataclass(frozen=True)
class Traces:
    """The lines that each test ran, in pytest's order and backwards, and those that ran outside any test.

    `unseen` tests may have run more. `dependent` ones need earlier tests, and `unskippable` ones leave something for
    later ones. The session can be forked after a `forkable` one. `shared_lines` ran in a fixture that tests share.
    `may_compile` says that a library is loaded which can run a function without a line of it being traced. No
    checkpoint comes after the `latest` stage. If mutants share a session, `repeated` has what the tests ran there
    the second time.
    """

    forwards: Mapping[str, Lines]
    backwards: Mapping[str, Lines]
    outside_tests: Sequence[Lines] = ()
    unseen: frozenset[str] = field(default_factory=frozenset)
    unseen_outside_tests: bool = False
    forkable: frozenset[str] = field(default_factory=frozenset)
    dependent: frozenset[str] = field(default_factory=frozenset)
    may_compile: bool = False
    unskippable: frozenset[str] = field(default_factory=frozenset)
    shared_lines: frozenset[_Line] = field(default_factory=frozenset)
    latest: Stage = Stage.TEST
    repeated: Mapping[str, Lines] | None = None


def checkpoint_before(position: int, checkpoints: Sequence[int]) -> int:
    return checkpoints[bisect_right(checkpoints, position) - 1]


def _counts(lines: Lines) -> dict[_Line, int]:
    return {(path, line): count for path, packed in lines.items() for line, count in unpacked(packed)}


def _by_line(traces: Traces, tests: Sequence[str]) -> tuple[dict[_Line, "array[int]"], set[_Line]]:
    """Return the positions of the tests that run each line, and the lines that a test runs more often at one time."""
    running: defaultdict[_Line, array[int]] = defaultdict(lambda: array("I"))
    uneven: set[_Line] = set()
    for position, test in enumerate(tests):
        forwards = traces.forwards.get(test, {})
        for line in (counts := _counts(forwards)):
            running[line].append(position)
        for other in (traces.backwards.get(test, {}), (traces.repeated or {}).get(test, forwards)):
            if other != forwards:
                uneven.update(line for line, _ in counts.items() ^ _counts(other).items())
    return dict(running), uneven


class TestCoverage:
    """`tests` are in pytest's order, and are held here by their positions in it."""

    __test__ = False

    def __init__(self, tests: Sequence[str], traces: Traces) -> None:
        self._tests, self._traces = tests, traces
        position = {test: index for index, test in enumerate(tests)}
        self._forwards, self._uneven = _by_line(traces, tests)
        self._unseen, self._dependent, self._unskippable, forkable = (
            {position[test] for test in group if test in position}
            for group in (traces.unseen, traces.dependent, traces.unskippable, traces.forkable)
        )
        self._outside = {line for lines in traces.outside_tests for line in _counts(lines)}
        self.checkpoints = (0, *sorted(test + 1 for test in forkable if Shortcut.LATE_CHECKPOINTS.is_on))
        self.imported_files = frozenset(path for path, _ in self._outside)
        self.files = self.imported_files | {path for path, _ in self._forwards}
        self.sees_everything = not (traces.unseen or traces.unseen_outside_tests)
        # The mutants of one statement share these, which may each name thousands of tests.
        self._tests_for = cache(self._find_tests)

    @staticmethod
    def _statement(mutant: Mutant) -> tuple[_Line, ...]:
        return tuple((mutant.source.path, line) for line in site_of(mutant).lines)

    def _lines(self, mutant: Mutant) -> tuple[_Line, ...]:
        """A default that was set at import matters only once its function is called, or its signature is read."""
        statement = self._statement(mutant)
        if self._outside.isdisjoint(statement) or not (changed := changed_default(mutant)):
            return statement
        if not Shortcut.SWAPPED_DEFAULTS.is_on:
            return statement
        lines = (*body_lines(changed.function), -first_line(changed.function))
        return tuple((mutant.source.path, line) for line in lines)

    def _running(self, lines: Sequence[_Line]) -> set[int]:
        return {test for line in lines for test in self._forwards.get(line, ())}

    def tests_running(self, lines: Sequence[_Line]) -> tuple[str, ...]:
        return self._named(sorted(self._running(lines)))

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
        runs_outside_tests = not self._outside.isdisjoint(self._lines(mutant))
        return mutant.origin is Origin.REGISTRY or runs_outside_tests or self._may_be_compiled(mutant)

    def reaches(self, mutant: Mutant) -> bool | None:
        """None unless it is sure."""
        lines = self._statement(mutant)
        if not self._outside.isdisjoint(lines) or self._is_run(lines):
            return True
        is_sure = self.sees_everything and not self._is_remembered(lines) and not self._may_be_compiled(mutant)
        return False if is_sure else None

    def _named(self, tests: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._tests[test] for test in tests)

    def _find_tests(self, lines: tuple[_Line, ...], is_remembered: bool) -> tuple[int, tuple[str, ...], frozenset[str]]:
        """Return the checkpoint's position, the tests to run from there, and those of them that do not reach it."""
        if not (reaching := self._running(lines) | self._unseen):
            return 0, (), frozenset()
        first = min(reaching)
        if self._traces.repeated is not None:
            # The original runs all the others. A dependent test is not repeatable, and so ends the sharing.
            return 0, self._named(sorted(reaching | {test for test in self._dependent if test >= first})), frozenset()
        start = checkpoint_before(first, self.checkpoints)
        # A dependent test may see what the mutant did, and needs all the tests before it.
        needed = set(range(start, max((test + 1 for test in self._dependent if test >= first), default=0)))
        if is_remembered or not Shortcut.SKIPPING.is_on:
            needed.update(range(start, len(self._tests)))
        last = max(reaching | needed)
        needed.update(test for test in self._unskippable if start <= test < last)
        return start, self._named(sorted(reaching | needed)), frozenset(self._named(needed - reaching))

    def candidate(self, mutant: Mutant) -> Candidate:
        stage = min(Stage.IMPORT if self.needs_import(mutant) else Stage.TEST, self._traces.latest)
        if stage is not Stage.TEST:
            return Candidate(mutant, stage)
        lines = self._lines(mutant)
        # It lies in a module that a test imports.
        is_outside_functions = not site_of(mutant).functions and lines == self._statement(mutant)
        is_remembered = self._is_remembered(lines) or (is_outside_functions and self._is_run(lines))
        position, tests, preparing = self._tests_for(lines, is_remembered)
        # An import then runs the same tests, and its survivors need no further run.
        is_as_good_imported = is_outside_functions and not position
        if is_remembered and (is_as_good_imported or self._traces.repeated is not None):
            return Candidate(mutant, Stage.IMPORT)
        return Candidate(mutant, stage, position, tests, preparing, None if is_remembered else lines)
