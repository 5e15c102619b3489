"""A collected session's tests, run through pytest's own protocol in the order that the audit asks for."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from itertools import zip_longest
from typing import Any

import pytest

from .failure import failure_of, scrubbed
from .hypothesis_internals import allow_another_instance
from .messages import Finished, Raised, RunTests, Setup
from .pytest_internals import Wrapper, tear_down_for
from .seeding import is_property
from .server import Server
from .steps import Steps

Test = tuple[str, pytest.Item]


class Outcomes:
    """A pytest plugin that tells how each test ended. `ids` has each test's id, and `order` is being carried out."""

    def __init__(self, server: Server, setup: Setup, steps: Steps) -> None:
        self._server, self._setup, self._steps = server, setup, steps
        self.ids: dict[pytest.Item, str] = {}
        self.order = RunTests(None)
        self.must_stop = False
        # Of the test that is running.
        self._raised: Raised | None = None
        self._failure: Raised | None = None
        self._skipped = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        test, order = self.ids.get(item, ""), self.order
        self._raised, self._failure, self._skipped = None, None, False
        self._steps.begin(test, order)
        result = yield
        step = self._steps.take(test)
        self.must_stop = order.first_kill and bool(self._failure)
        if self.must_stop and order.is_last:
            item.session.shouldstop = "first kill"
        self._server.answer(Finished(step, self._failure, self._skipped))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Wrapper:
        try:
            return (yield)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            if getattr(error, "returncode", None) == 0:
                raise
            # pytest would fail as well, but credit no test and run no other.
            raise RuntimeError(repr(error)).with_traceback(error.__traceback__) from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        report: pytest.TestReport = yield
        if report.failed and call.excinfo and not self._failure:
            self._raised = failure_of(call.excinfo.value, self._setup)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        self._skipped |= report.skipped and not hasattr(report, "wasxfail") and not is_subtest
        # Only a report that is logged as failed counts: the test may have been run again.
        if report.failed and not self._failure:
            text = "" if self._raised else scrubbed(report.longreprtext, self._setup)
            failure = self._raised or Raised(text.strip()[-200:], text)
            self._failure = failure._replace(
                examples=self._steps.replay.failed_on, in_teardown=report.when == "teardown"
            )


def _namespaces(item: Any) -> list[dict[str, Any]]:
    if isinstance(item, pytest.DoctestItem):
        return [item.dtest.globs]
    # Getting its instance may make one, which a mutant can break.
    with suppress(Exception):
        return [vars(item.instance)] if item.cls else []
    return []


class Suite:
    """`tests` are in pytest's order. Several may share an id. If it `is_selection`, only they were collected."""

    def __init__(
        self, session: pytest.Session, tests: Sequence[Test], outcomes: Outcomes, *, is_selection: bool
    ) -> None:
        self._session, self.tests, self._outcomes, self._is_selection = session, tests, outcomes, is_selection
        self._by_id: defaultdict[str, list[Test]] = defaultdict(list)
        for test in tests:
            self._by_id[test[0]].append(test)
        self._as_collected: dict[pytest.Item, list[tuple[dict[str, Any], dict[str, Any]]]] = {}

    def named(self, ids: Sequence[str] | None) -> Sequence[Test]:
        if ids is None:
            return self.tests
        # Plugins have ordered a selection as they would under plain pytest.
        if self._is_selection:
            return [test for test in self.tests if test[0] in ids]
        return [test for id in dict.fromkeys(ids) for test in self._by_id[id]]

    def _renew(self, item: Any) -> None:
        """Put back what a test has kept on its instance, or a doctest in its globals, from an earlier run here."""
        if item not in self._as_collected:
            self._as_collected[item] = [(each, dict(each)) for each in _namespaces(item)]
            return
        if is_property(item):
            allow_another_instance(item.obj)
        for namespace, before in self._as_collected[item]:
            namespace.clear()
            namespace.update(before)

    def run(self, order: RunTests) -> None:
        """Unless the order `is_last`, the fixtures that tests share outlast it."""
        session, items = self._session, [item for _, item in self.named(order.tests)]
        # pytest tears down only what the next test does not share, and a twin shares all but the test's own.
        following = [*items[1:], *map(copy, [] if order.is_last else items[-1:])]
        tear_down_for(session, items[0] if items else None)
        for item, next_item in zip_longest(items, following):
            self._renew(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
            if self._outcomes.must_stop:
                break
            # A plugin may end the session, as it would pytest's own loop.
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        if order.is_last:
            tear_down_for(session, None)
