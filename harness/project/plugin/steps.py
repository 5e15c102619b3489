"""Measuring a session step by step: collection, each test, and the end."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from typing import Any

import pytest

from ...runtime.confinement.journal import Journal
from .children import Children
from .examples import ExampleRecorder
from .forkability import Forkability
from .hypothesis_settings import SteadySettings
from .line_tracer import LineTracer
from .messages import Collect, Looks, RunTests, Setup, Step, Trace
from .outcomes import Wrapper
from .replay import Replay
from .state import LeakedState

_WHOSE = (RUSAGE_SELF, RUSAGE_CHILDREN)


def _cpu_so_far() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, _WHOSE))


def peak_memory() -> int:
    return max(usage.ru_maxrss for usage in map(getrusage, _WHOSE)) * (1 if sys.platform == "darwin" else 1024)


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

    def __init__(self, setup: Setup, order: Collect, journal: Journal, forkability: Forkability) -> None:
        self._setup, self._order, self._journal, self._forkability = setup, order, journal, forkability
        self.state, self.replay = LeakedState(setup, trusts_libraries=order.trusts_libraries), Replay()
        self.hypothesis = SteadySettings(order.seed, order.examples)
        self._children = Children(setup.roots[0])
        self._children.install()
        self._children.is_on = "" not in order.keeping_environment
        self._tracer: LineTracer | None = None
        self._examples: ExampleRecorder | None = None
        self._looks: Looks | None = None
        self._last: pytest.Item | None = None
        self._opens = False
        self._cpu = _cpu_so_far()

    def trace(self) -> None:
        """Count the lines of the source that is compiled from now on."""
        files = {os.path.join(self._setup.copy, source): source for source in self._setup.sources}
        self._tracer = LineTracer(files, may_compile=self._order.may_compile)

    def take_collection(self) -> Step:
        if self._tracer:
            self._tracer.include_suspended()
        if "hypothesis" in sys.modules:
            self.replay.install()
        return self.take()

    def expect(self, order: RunTests, items: Iterable[pytest.Item], last: pytest.Item | None) -> None:
        """`items` are all of the suite's, and `last` is the last that the order runs."""
        if self._tracer and self._order.recordings and self.replay.is_installed:
            self._examples = ExampleRecorder(self._tracer, self._order.recordings)
            self._examples.install()
        if order.looks:
            self.state.start(items)
        self._looks, self._last = order.looks, last
        self._cpu = _cpu_so_far()

    def begin(self, test: str, item: pytest.Item, order: RunTests) -> None:
        self.replay.expect(test, order.replay, order.example_seconds.get(test, 0))
        # Without the replay's hooks, the unmutated run could not tell which tests expect a failure.
        shrinking = self._order.shrinking if self.replay.is_installed else None
        self.hypothesis.shrinks = shrinking is None or test in shrinking
        self._children.is_on = test not in self._order.keeping_environment
        self.state.before(item)

    def _leaks(self, test: str, item: pytest.Item | None, has_failed: bool) -> bool:
        if not item or not (looks := self._looks):
            return True
        is_due = looks.after is None or test in looks.after or has_failed or item is self._last
        leaks = self.state.after(item, looks=is_due) or test in looks.assumed
        if leaks and test not in looks.known:
            self._looks = looks._replace(after=None)
        return leaks

    def take(self, test: str = "", item: pytest.Item | None = None, *, has_failed: bool = False) -> Step:
        """Return the step that ends now."""
        cpu = _cpu_so_far() - self._cpu
        trace = self._trace(test)
        leaks = self._leaks(test, item, has_failed)
        has_meddled, self._children.has_meddled = self._children.has_meddled, False
        self._cpu = _cpu_so_far()
        return Step(cpu, self._journal.size(), leaks, self.state.is_spent, has_meddled, trace)

    def _trace(self, test: str) -> Trace:
        if not self._tracer:
            return Trace({}, hypothesis_failed=bool(self.replay.failed_on))
        lines, shared_lines, unseen = self._tracer.take()
        slowest_example, examples = self._examples.save(test) if self._examples else (0, "")
        is_forkable = bool(self._order.recordings) and self._forkability.holds()
        failed, sets_up = bool(self.replay.failed_on), self.state.sets_up
        opens, self._opens = self._opens, False
        return Trace(lines, shared_lines, unseen, is_forkable, sets_up, slowest_example, examples, failed, opens)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if not self._tracer or fixturedef.scope == "function":
            return (yield)
        was_forkable = self._forkability.holds()
        with self._tracer.in_shared_fixture():
            value = yield
        self._opens |= was_forkable and not self._forkability.holds()
        return value
