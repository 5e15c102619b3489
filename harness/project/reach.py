"""Which tests could tell a mutant from the original. Sets of steps are held as the bits of an int."""

from collections import defaultdict
from functools import reduce
from operator import or_

from harness.mutants.mutant import Mutant, Origin
from harness.project.baseline import BACKWARDS, PLAIN, TRACED, Baseline
from harness.project.outline import site_of
from harness.project.survey import Survey

# These compile a function from its code or its text, so it can run without a line of it being traced.
_COMPILERS = ("numba", "taichi", "torch", "triton")


def _by_line(forwards: Survey, backwards: Survey, tests: tuple[str, ...]) -> dict[tuple[str, int], int]:
    reached: defaultdict[tuple[str, int], int] = defaultdict(int)
    shared: defaultdict[tuple[str, int], int] = defaultdict(int)
    for step, name in enumerate(tests):
        one, other = forwards.tests[name].lines, backwards.tests[name].lines
        for path in {*one, *other}:
            counts, other_counts = one.get(path, {}), other.get(path, {})
            for line in {*counts, *other_counts}:
                reached[path, line] |= 1 << step
                if counts.get(line) != other_counts.get(line):
                    shared[path, line] |= 1 << step
    # A line that fills a cache or a shared fixture runs for its first user only, yet serves them all. So its
    # first and last users run it more often in one order than in the other, and the rest lie between them.
    for key, steps in shared.items():
        reached[key] |= (1 << steps.bit_length()) - (steps & -steps)
    return dict(reached)


class Reach:
    def __init__(self, baseline: Baseline) -> None:
        traced = [baseline.surveys[manner] for manner in (TRACED, BACKWARDS)]
        self._steps = _by_line(traced[0], traced[1], baseline.tests)
        self._by_file: defaultdict[str, int] = defaultdict(int)
        for (path, _), steps in self._steps.items():
            self._by_file[path] |= steps
        self._at_import = {
            (path, line) for survey in traced for path, lines in survey.collection.lines.items() for line in lines
        }
        self._every = (1 << len(baseline.tests)) - 1
        unseen = {step for step, name in enumerate(baseline.tests) if any(each.tests[name].unseen for each in traced)}
        self._unseen = sum(1 << step for step in unseen | baseline.untraceable)
        self._dependent = sum(1 << step for step in baseline.dependent)
        self._may_compile = any(name in baseline.surveys[PLAIN].modules for name in _COMPILERS)
        self.imported_files = {path for path, _ in self._at_import}
        self.files = self.imported_files | set(self._by_file)

    @property
    def sees_everything(self) -> bool:
        return not self._unseen

    def _through(self, path: str, lines: range) -> int:
        return reduce(or_, (self._steps.get((path, line), 0) for line in lines), 0)

    def _runs_at_import(self, mutant: Mutant) -> bool:
        return any((mutant.source.path, line) in self._at_import for line in site_of(mutant).lines)

    def _may_be_compiled(self, mutant: Mutant) -> bool:
        if not self._may_compile or not (site := site_of(mutant)).functions:
            return False
        return not self._through(mutant.source.path, site.function_body)

    def needs_import(self, mutant: Mutant) -> bool:
        """Whether the original may have had an effect by the time that the tests are collected."""
        return mutant.origin is Origin.REGISTRY or self._runs_at_import(mutant) or self._may_be_compiled(mutant)

    def reaches(self, mutant: Mutant) -> bool | None:
        if self._runs_at_import(mutant) or self._through(mutant.source.path, site_of(mutant).lines):
            return True
        return None if self._unseen or self._may_be_compiled(mutant) else False

    def steps(self, mutant: Mutant) -> list[int]:
        if self.needs_import(mutant):
            steps = self._every
        else:
            steps = self._through(mutant.source.path, site_of(mutant).lines) | self._unseen
        if steps and self._dependent >= steps & -steps:
            # A dependent test, at or after the first step, needs those before it and may see what the mutant did.
            steps |= (1 << self._dependent.bit_length()) - 1
        return [step for step, bit in enumerate(reversed(f"{steps:b}")) if bit == "1"]

    def nearest_first(self, mutant: Mutant, steps: list[int]) -> list[int]:
        """Tests that run the mutated line, then those that run its file, then the others."""
        path = mutant.source.path
        line, file = self._through(path, site_of(mutant).lines), self._by_file[path]
        return sorted(steps, key=lambda step: (not line >> step & 1, not file >> step & 1))
