"""Which tests could tell a mutant from the original."""

from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from harness.audit.attempt import Job
from harness.mutants.mutant import Mutant, Origin
from harness.project.outline import body_lines, first_line, lines_of, site_of
from harness.project.plugin.messages import Lines, unpacked
from harness.project.plugin.node_ids import file_of
from harness.project.swaps import changed_default

_Line = tuple[str, int]


class Selection(NamedTuple):
    """A job for a fork made after the original has run `start` tests. `lines` are the telling ones."""

    job: Job
    start: int
    lines: tuple[_Line, ...] | None
    last_killer: str | None = None


@dataclass(frozen=True)
class Traces:
    """The lines that each test ran, in pytest's order and backwards, and those that ran outside any test.

    `unseen` tests may have run more. `dependent` ones need earlier tests. The session can be forked after a
    `forkable` one. `may_compile` says that a library is loaded which can run a function without a line of it being
    traced.
    """

    forwards: Mapping[str, Lines]
    backwards: Mapping[str, Lines]
    outside_tests: Sequence[Lines] = ()
    unseen: frozenset[str] = field(default_factory=frozenset)
    unseen_outside_tests: bool = False
    forkable: frozenset[str] = field(default_factory=frozenset)
    dependent: frozenset[str] = field(default_factory=frozenset)
    may_compile: bool = False


def _counts(lines: Lines) -> dict[_Line, int]:
    return {(path, line): count for path, packed in lines.items() for line, count in unpacked(packed)}


def _by_line(traces: Traces, tests: Sequence[str]) -> tuple[dict[_Line, "array[int]"], dict[_Line, range]]:
    """The positions of the tests that run each line, and the stretch of those that run it more in one order."""
    running: defaultdict[_Line, array[int]] = defaultdict(lambda: array("I"))
    uneven: dict[_Line, range] = {}
    for position, test in enumerate(tests):
        forwards, backwards = traces.forwards.get(test, {}), traces.backwards.get(test, {})
        for line in (counts := _counts(forwards)):
            running[line].append(position)
        for line, _ in counts.items() ^ _counts(backwards).items() if forwards != backwards else ():
            uneven[line] = range(uneven[line].start if line in uneven else position, position + 1)
    return dict(running), uneven


class TestCoverage:
    """`tests` are in pytest's order, and are held here by their positions in it."""

    __test__ = False

    def __init__(self, tests: Sequence[str], traces: Traces) -> None:
        self._tests, self._traces = tests, traces
        position = {test: index for index, test in enumerate(tests)}
        self._forwards, self._uneven = _by_line(traces, tests)
        self._unseen, self._dependent, forkable = (
            {position[test] for test in group if test in position}
            for group in (traces.unseen, traces.dependent, traces.forkable)
        )
        self._outside = {line for lines in traces.outside_tests for line in _counts(lines)}
        self.fork_points = (0, *sorted(test + 1 for test in forkable))
        self.imported_files = frozenset(path for path, _ in self._outside)
        self.files = self.imported_files | {path for path, _ in self._forwards}
        self.sees_everything = not (traces.unseen or traces.unseen_outside_tests)
        # The mutants of one statement share these, which may each name thousands of tests.
        self._tests_for = cache(self._find_tests)
        self._busiest_file = cache(self._find_busiest_file)

    @staticmethod
    def _statement(mutant: Mutant) -> tuple[_Line, ...]:
        return tuple((mutant.source.path, line) for line in site_of(mutant).lines)

    def _lines(self, mutant: Mutant) -> tuple[_Line, ...]:
        """A default that was set at import matters only once its function is called, or its signature is read."""
        statement = self._statement(mutant)
        if self._outside.isdisjoint(statement) or not (changed := changed_default(mutant)):
            return statement
        lines = (*body_lines(changed.function), -first_line(changed.function))
        return tuple((mutant.source.path, line) for line in lines)

    def _running(self, lines: Sequence[_Line]) -> set[int]:
        return {test for line in lines for test in self._forwards.get(line, ())}

    def tests_running(self, lines: Sequence[_Line]) -> tuple[str, ...]:
        return self._named(sorted(self._running(lines)))

    def _served(self, lines: Sequence[_Line]) -> range:
        """Tests that may get the lines' work from a cache or a shared fixture.

        Such a line runs for its first user only. So that user, and the last, run it more often in one order than
        in the other, and the rest lie between them.
        """
        uneven = [self._uneven[line] for line in lines if line in self._uneven]
        return range(min(each.start for each in uneven), max(each.stop for each in uneven)) if uneven else range(0)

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
        is_sure = self.sees_everything and not self._served(lines) and not self._may_be_compiled(mutant)
        return False if is_sure else None

    def _reaching(self, lines: tuple[_Line, ...]) -> set[int]:
        running = self._running(lines) | self._unseen
        first = min(running)
        return running | {test for test in self._served(lines) if test > first}

    def _preparing(self, reaching: set[int], start: int) -> set[int]:
        """A dependent test may see what the mutant did, and needs all the tests before it."""
        first = min(reaching)
        return set(range(start, max((test + 1 for test in self._dependent if test >= first), default=0))) - reaching

    def _named(self, tests: Iterable[int]) -> tuple[str, ...]:
        return tuple(self._tests[test] for test in tests)

    def _find_tests(self, lines: tuple[_Line, ...]) -> tuple[int, tuple[str, ...], frozenset[str]]:
        reaching = self._reaching(lines)
        start = self.fork_points[bisect_right(self.fork_points, min(reaching)) - 1]
        preparing = self._preparing(reaching, start)
        return start, self._named(sorted(reaching | preparing)), frozenset(self._named(preparing))

    def is_out_of_reach(self, mutant: Mutant) -> bool:
        """Whether no selection of tests is worth trying."""
        return not (self.needs_import(mutant) or self._unseen or self._is_run(self._lines(mutant)))

    def selection(self, mutant: Mutant) -> Selection:
        """For a mutant in reach that needs no import. The tests keep pytest's order."""
        start, tests, preparing = self._tests_for(self._lines(mutant))
        return Selection(Job(mutant, tests, preparing), start, self.telling_lines(mutant))

    def telling_lines(self, mutant: Mutant) -> tuple[_Line, ...] | None:
        """It matters only where one of these runs. None if what it does there may be kept for later use."""
        lines = self._lines(mutant)
        is_outside_functions = not site_of(mutant).functions and lines == self._statement(mutant)
        return None if is_outside_functions or self.needs_import(mutant) or self._served(lines) else lines

    def likeliest_file(self, mutant: Mutant) -> str | None:
        """That with the most tests that run the mutant's function or, failing that, its class or its module."""
        site, path = site_of(mutant), mutant.source.path
        around = [lines_of(node) for node in (*site.functions[:1], *reversed(site.blocks))]
        spans = [*around, range(len(mutant.source.line_offsets))]
        return next(filter(None, (self._busiest_file(path, span) for span in spans)), None)

    def _find_busiest_file(self, path: str, lines: range) -> str | None:
        tests = sorted(self._running([(path, line) for line in lines]))
        files = Counter(file_of(self._tests[test]) for test in tests)
        return max(files, key=files.__getitem__, default=None)

    def served_by_cache(self, mutant: Mutant) -> set[int]:
        """The positions of the tests that may get its work without running it."""
        return set(self._served(self._lines(mutant)))
