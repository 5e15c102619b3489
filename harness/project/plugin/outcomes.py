"""A pytest plugin that tells the audit how each test ended."""

import pytest

from .failure import failure_of, scrubbed
from .messages import Finished, Raised, RunTests, Setup
from .pytest_internals import Wrapper
from .server import Server
from .steps import Steps


class Outcomes:
    """`ids` has each test's id, and `order` is the one that is being carried out."""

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
