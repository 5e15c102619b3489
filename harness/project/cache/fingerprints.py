"""Digests of all that each test used in the traced run of the unmutated code."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.mutants.mutant import Source
from harness.project.cache.anchors import Anchors
from harness.project.cache.code import Code
from harness.project.cache.inputs import Inputs
from harness.project.plugin.messages import (
    ANYTHING,
    CODE_TEXT,
    EVERY_VARIABLE,
    FILE,
    FUNCTION,
    MODULE,
    VARIABLE,
    unpacked,
)
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import read_source
from harness.project.workspace.suite_run import COLLECTION, SESSION_END, StepRun, SuiteRun
from harness.results.digests import digest, own_digest

_DIGITS = 16


class TestPrint(NamedTuple):
    """`own` is a digest of all that a test used but the source. `whole` also covers that, and what it found."""

    own: str
    whole: str
    leaks: bool
    sets_up: bool


class SuitePrint(NamedTuple):
    """`common` is a digest of what every test depends on, and `tests` are in pytest's order.

    `at_import` is of the ways in which the tests use the source while they are collected. `surroundings` is
    of what a run may have relied on unseen: all code outside the functions, and which files there are.
    """

    common: str
    at_import: str
    surroundings: str
    tests: dict[str, TestPrint]


def _parsed(paths: Iterable[str], copy: Path) -> Iterator[tuple[str, str, ast.Module]]:
    """A file that we cannot read as Python counts as data instead."""
    for path in paths:
        with suppress(UsageError, SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            text = read_source(copy / path, copy).text
            yield path, text, ast.parse(text)


class Fingerprints:
    """`environment` is a digest of Python, the libraries and our `options`. `version` is of that and the `suite`."""

    def __init__(self, traced: SuiteRun, sources: Sequence[str], copy: Path, inputs: Inputs, options: object) -> None:
        assert traced.collected
        self._inputs, self._sources, self._collected = inputs, set(sources), traced.collected
        self.of_use, self.of_all_reachable = cache(self._of_use), cache(self._of_all_reachable)
        executed = dict.fromkeys(
            filter(None, map(self.named, (use for step in traced.steps for use in step.measured.uses)))
        )
        own = [use[1:] for use in executed if use[0] == MODULE and inputs.is_copied(use[1:])]
        files = list(_parsed(own, copy))
        self._texts, trees = {path: text for path, text, _ in files}, {path: tree for path, _, tree in files}
        self.anchors = Anchors(self._texts, trees)
        test_files = set(traced.collected.files) - self._sources
        self.code = Code(trees, test_files, self._sources, cache(inputs.of_data), may_compile=traced.may_compile)

        libraries = filter(None, (inputs.name_of(str(copy / file)) for file in traced.modules.values()))
        loaded = [(name, inputs.of_file(name)) for name in sorted(set(libraries) - trees.keys())]
        self.environment = digest([own_digest(), inputs.of_interpreter, options, loaded])
        outside = [self._of_step(step) for step in traced.steps if step.name in (COLLECTION, SESSION_END)]
        common = digest([self.code.outline, [path for path in own if path not in test_files], outside])
        surroundings = digest([self.code.surroundings, inputs.of_file_names()])
        self.suite = SuitePrint(common, self.code.names_at_import, surroundings, self._tests(traced))
        self.version = digest([self.environment, self.suite])

    @cached_property
    def _of_everything(self) -> str:
        return self._inputs.of_everything(uses_git=any("git" in text for text in self._texts.values()))

    def named(self, use: str) -> str | None:
        """Return it as the cache stores it, or None if it does not count."""
        if use[0] not in (FILE, MODULE, CODE_TEXT):
            return use
        return use[0] + name if (name := self._inputs.name_of(use[1:])) else None

    def _of_use(self, use: str) -> str | None:
        """Return a digest of what that is today, or None for a file or a variable that is not there."""
        kind, name = use[0], use[1:]
        if kind == FUNCTION:
            path = name.rpartition(":")[0]
            return self.code.of_function(name) if path in self._texts else self._inputs.of_file(path)
        if kind == VARIABLE:
            return self._inputs.of_variable(name)
        if kind in (MODULE, CODE_TEXT) and name in self._texts:
            return None
        if kind in (EVERY_VARIABLE, ANYTHING):
            return self._of_everything if kind == ANYTHING else self._inputs.of_every_variable
        return self._inputs.of_file(name)

    def _of_step(self, step: StepRun) -> str:
        trace, uses = step.measured.trace, set(filter(None, map(self.named, step.measured.uses)))
        digests = {use: self.of_use(use) for use in uses | ({ANYTHING} if trace.unseen else set())}
        if step.name == COLLECTION:
            digests |= {use: self._inputs.of_settings(use[1:]) for use in uses if use[0] == FILE}
        lines = ((path, (line for line, _ in unpacked(counts))) for path, counts in trace.lines.items())
        statements = sorted(each for path, own in lines for each in self.code.statements_at(path, own))
        return digest([sorted(pair for pair in digests.items() if pair[1]), statements, step.skipped, trace.examples])

    def _tests(self, traced: SuiteRun) -> dict[str, TestPrint]:
        locations = dict(zip(self._collected.tests, self._collected.locations, strict=True))
        has_server = any(event.is_outside for _, event in traced.events())
        of_names, left_before, prints = cache(self.code.of_names), "", dict[str, TestPrint]()
        for step in traced.tests:
            uses = sorted(filter(None, map(self.named, step.measured.uses)))
            own = [
                self.of_use(use)
                for use in uses
                if use[0] != FUNCTION or use[1:].rpartition(":")[0] not in self._sources
            ]
            if location := locations.get(step.name):
                names = (*function_of(step.name).split("::")[1:], "pytestmark", *location.names)
                own += [of_names(location.file, names), location.doctest]
            else:
                own.append(self._of_everything)
            state = step.measured.leaks, step.measured.trace.sets_up
            # Several tests may share an id.
            whole = digest([own, self._of_step(step), left_before, prints.get(step.name)])[:_DIGITS]
            prints[step.name] = TestPrint(digest(list(filter(None, own)))[:_DIGITS], whole, *state)
            # We cannot see what a test leaves in a server.
            if any(state) or has_server:
                left_before = whole
        return prints

    def _of_all_reachable(self, source: Source, names: frozenset[str]) -> str:
        if source.path not in self._texts:
            return self._of_everything
        return self.code.of_all_reachable(source.path, names)

    def of_tests(self, tests: Iterable[str]) -> str:
        return digest([self.environment, self.suite.common, [self.suite.tests.get(test) for test in tests]])
