"""Measuring a session step by step: collection, each test, and the end."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest

from ...runtime.confinement.journal import Journal
from .examples import ExampleRecorder, Replay
from .import_path import Children
from .line_tracer import LineTracer
from .messages import Collect, RunTests, Setup, Step, Trace
from .pytest_internals import Wrapper
from .resources import cpu_so_far
from .seeding import SteadySettings

_NO_TRACE = Trace({})


def loaded_files(copy: str) -> dict[str, str]:
    """Return each module's file, relative if it is the project's."""
    files = {}
    for name, module in list(sys.modules.items()):
        # Asked in this way, a lazy module is not woken.
        with suppress(AttributeError):
            if isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str):
                files[name] = os.path.realpath(file).removeprefix(copy + os.sep)
    return files


class Steps:
    """A pytest plugin that gets each step ready, and measures it."""

    def __init__(self, setup: Setup, order: Collect, journal: Journal) -> None:
        self._setup, self._order, self._journal = setup, order, journal
        self.replay, self.hypothesis = Replay(), SteadySettings(order.start.seed, order.start.examples)
        self._children = Children(setup.roots[0])
        self._children.install()
        self._children.is_on = "" not in order.start.keeping_environment
        self._tracer: LineTracer | None = None
        self._examples: ExampleRecorder | None = None
        self._cpu = cpu_so_far()

    def trace(self, sources: Sequence[str], *, may_compile: bool) -> None:
        """Count the lines of those that are compiled from now on."""
        files = {os.path.join(self._setup.copy, source): source for source in sources}
        self._tracer = LineTracer(files, may_compile=may_compile)

    def take_collection(self) -> Step:
        if self._tracer:
            self._tracer.include_suspended()
        if "hypothesis" in sys.modules:
            self.replay.install()
        return self.take()

    def expect_tests(self) -> None:
        recordings = self._order.measure.recordings if self._order.measure else None
        if self._tracer and recordings and self.replay.is_installed:
            self._examples = ExampleRecorder(self._tracer, recordings)
            self._examples.install()
        self._cpu = cpu_so_far()

    def begin(self, test: str, order: RunTests) -> None:
        self.replay.expect(test, order.replay, order.example_seconds.get(test, 0))
        # Without the replay's hooks, the unmutated run could not tell which tests expect a failure.
        shrinking = self._order.known.shrinking if self.replay.is_installed else None
        self.hypothesis.shrinks = shrinking is None or test in shrinking
        self._children.is_on = test not in self._order.start.keeping_environment

    def take(self, test: str = "") -> Step:
        """Return the step that ends now."""
        if not self._order.measure:
            return Step(0, self._journal.size(), has_meddled=False, trace=_NO_TRACE)
        cpu, trace = cpu_so_far() - self._cpu, self._trace(test)
        has_meddled, self._children.has_meddled = self._children.has_meddled, False
        self._cpu = cpu_so_far()
        return Step(cpu, self._journal.size(), has_meddled, trace)

    def _trace(self, test: str) -> Trace:
        if not self._tracer:
            return Trace({}, hypothesis_failed=bool(self.replay.failed_on))
        lines, shared_lines, unseen = self._tracer.take()
        slowest_example, examples = self._examples.save(test) if self._examples else (0, "")
        return Trace(lines, shared_lines, unseen, slowest_example, examples, bool(self.replay.failed_on))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if not self._tracer or fixturedef.scope == "function":
            return (yield)
        with self._tracer.in_shared_fixture():
            return (yield)
