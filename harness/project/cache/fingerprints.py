"""Digests of all that a test, and so a mutant's result, depends on."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin
from harness.project.cache.call_graph import CallGraph, Reach, joined
from harness.project.cache.definitions import definitions_of
from harness.project.cache.inputs import BY_PRODUCT, Inputs, Reading, portable
from harness.project.clean_run.coverage import Traces
from harness.project.clean_run.runs import CleanRuns, Variant
from harness.project.plugin.messages import Lines, unpacked
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import Layout, read_source
from harness.project.workspace.python import Python
from harness.project.workspace.template import Template
from harness.results.digests import digest


def _texts(paths: Iterable[str], copy: Path) -> Iterator[tuple[str, str]]:
    """A file that cannot be read as Python counts as data instead."""
    for path in paths:
        with suppress(UsageError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            text = read_source(copy / path, copy).text
            compile(text, path, "exec", dont_inherit=True)
            yield path, text


def _is_own(file: Path, layout: Layout, template: Template) -> bool:
    """An environment may lie in the project too, and is not copied."""
    if not file.is_relative_to(layout.root):
        return False
    return (twin := template.copy / file.relative_to(layout.root)).resolve() == twin


def _read_paths(clean: CleanRuns, layout: Layout, template: Template, python: Python, code: Iterable[str]) -> set[str]:
    """With the libraries that were loaded, whose files may change under one version."""
    reads = clean.runs[Variant.TRACED].reads
    standard = os.path.realpath(python.standard_library)
    loaded = [file if os.path.isabs(file) else str(template.copy / file) for file in clean.first.modules.values()]
    real = filter(None, map(template.real_path, (*loaded, *reads.paths, *reads.executed)))
    kept = (path for path in real if "site-packages" in path.parts or not path.is_relative_to(standard))
    return {portable(path, layout, python) for path in kept if not BY_PRODUCT.search(str(path))}.difference(code)


class Fingerprints:
    """`common` is what every result depends on, `project` is all there is, and `suite` is all that any test uses."""

    def __init__(
        self, clean: CleanRuns, traces: Traces, layout: Layout, template: Template, inputs: Inputs, options: object
    ) -> None:
        first, traced = clean.first, clean.runs[Variant.TRACED]
        assert first.collected
        # Of several `conftest` modules, only the last stays among Python's.
        executed = filter(None, map(template.real_path, traced.reads.executed))
        loaded = {file for file in first.modules.values() if not os.path.isabs(file) and file.endswith(".py")}
        loaded |= {str(file.relative_to(layout.root)) for file in executed if _is_own(file, layout, template)}
        sources = {source.path for source in layout.sources}
        texts = dict(_texts(loaded | sources, template.copy))
        test_files = set(first.collected.files) - sources
        self.graph = CallGraph(definitions := definitions_of(texts, test_files, loaded), test_files, sources)
        self._in_lines = cache(self._find_in_lines)
        is_unseen = bool(traces.unseen) or traces.unseen_outside_tests
        self.reading = Reading(
            tuple(sorted(_read_paths(clean, layout, template, inputs.python, texts))),
            None if is_unseen else traced.reads.variables,
            frozenset(texts),
            frozenset(word for each in definitions for word in each.texts),
            starts_programs=is_unseen,
            test_suffixes=tuple(sorted({Path(file).suffix for file in first.collected.files})),
        )
        self.project = inputs.of_project(self.reading)
        # A function that runs at import may leave its mark anywhere.
        at_import = joined(map(self._reach_of, traces.outside_tests))
        code = self.project if traces.unseen_outside_tests else self.graph.digest(at_import)
        self.common = digest([inputs.beside_code(self.reading), options, code])
        self._of_test = dict(self._tests(clean, traces))
        self.positions = {test: position for position, test in enumerate(self._of_test)}
        leaving = {step.name for step in traced.tests if step.measured.leaks}
        self._left_before = [""]
        for test, own in self._of_test.items():
            self._left_before.append(digest([self._left_before[-1], own]) if test in leaving else self._left_before[-1])
        self.of_tests = cache(self._find_of_tests)
        self.suite = digest([self.common, list(self._of_test.values())])

    def _find_in_lines(self, path: str, lines: bytes) -> Reach:
        found = ((self.graph.at(path, line), line) for line, _ in unpacked(lines) if line > 0)
        return self.graph.reach({each for each, line in found if each and each.is_function and line >= each.body_line})

    def _reach_of(self, lines: Lines) -> Reach:
        return joined(self._in_lines(path, packed) for path, packed in lines.items())

    def _tests(self, clean: CleanRuns, traces: Traces) -> Iterator[tuple[str, str]]:
        traced = clean.runs[Variant.TRACED]
        origins = dict(zip(traced.collected.tests, traced.collected.locations, strict=True)) if traced.collected else {}
        steps = {step.name: step for step in traced.tests}
        for test in dict.fromkeys(clean.first.planned):
            origin, code = origins.get(test), self.project
            if origin and test in steps and test not in traces.unseen and test not in clean.textual:
                own = function_of(test).split("::")[1:] if origin.doctest is None else None
                named = self.graph.reach_of_test(origin.file, own, origin.names)
                run = [self._reach_of(lines.get(test, {})) for lines in (traces.forwards, traces.backwards)]
                if named:
                    code = digest([self.graph.digest(joined([named, *run])), origin.doctest])
            seen = (steps[test].measured.trace.examples, steps[test].skipped) if test in steps else None
            yield test, digest([test, code, seen, test in clean.dependent])

    def _find_of_tests(self, tests: Sequence[str]) -> str:
        """With the tests before them that leave something behind."""
        last = max((self.positions.get(test, 0) for test in tests), default=0)
        return digest([[self._of_test.get(test) for test in tests], self._left_before[last]])

    def of_names(self, path: str, names: Sequence[str]) -> str:
        """All that these could lead to, with every method of a class that is among that."""
        reach = self.graph.reach_of_test(path, None, names)
        return digest(reach and self.graph.digest(reach._replace(by_name=reach.by_class)))

    def of_mutant(self, mutant: Mutant) -> str:
        # A deliberate edit may call anything.
        if mutant.origin is Origin.REGISTRY:
            return digest([self.project, self.common, mutant.start, mutant.end, mutant.replacement])
        around = [self.graph.at(mutant.source.path, position.line) for position in mutant.span]
        return digest([self.common, self.graph.digest(self.graph.reach(around))])
