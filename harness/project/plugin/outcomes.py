"""A pytest plugin that tells the audit how each test ended."""

from collections.abc import Generator
from typing import Any
from unittest import SkipTest

import pytest

from .failure import failure_of, scrubbed
from .messages import Failure, Finished, Setup
from .replay import Replay
from .server import Server
from .steps import Steps

Wrapper = Generator[None, Any, Any]


class Outcomes:
    """If it `is_brief`, a test that passes with nothing to tell is answered with None."""

    def __init__(self, server: Server, setup: Setup, steps: Steps, replay: Replay) -> None:
        self._server, self._setup, self._steps, self._replay = server, setup, steps, replay
        self.is_brief = False
        self.stops_at_failure: pytest.Session | None = None
        # Of the test that is running.
        self._raised: Failure | None = None
        self._failure: Failure | None = None
        self._skipped = False

    def _note_failure(self, failure: Failure) -> None:
        self._failure = failure._replace(examples=self._replay.failed_on)
        if self.stops_at_failure:
            # This has every fixture torn down along with the test.
            self.stops_at_failure.shouldstop = "first kill"

    def note_raised(self, error: BaseException) -> None:
        """In a phase of which pytest makes no report."""
        if isinstance(error, pytest.skip.Exception | SkipTest):
            self._skipped = True
        elif not isinstance(error, pytest.xfail.Exception) and not self._failure:
            self._note_failure(failure_of(error, self._setup))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Wrapper:
        self._raised, self._failure, self._skipped = None, None, False
        self._replay.failed_on = None
        result = yield
        if self.is_brief and not (self._failure or self._skipped or self._steps.has_events):
            self._server.answer(None)
        else:
            self._server.answer(Finished(self._steps.take(), self._failure, self._skipped))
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
            text = scrubbed(report.longreprtext, self._setup)
            self._note_failure(self._raised or Failure(text.strip()[-200:], text))
