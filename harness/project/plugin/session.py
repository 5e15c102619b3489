"""The pytest plugin. It waits for orders once the tests are collected, then lets pytest run them and reports."""

import atexit
import os
import sys
from collections import defaultdict
from collections.abc import Generator
from itertools import pairwise
from os import getpid
from typing import Any

import pytest

from ...runtime.confinement.journal import Journal
from . import steady_hypothesis
from .failure import failure_of, is_ours, scrubbed
from .forkability import Forkability
from .hosting import Hosting
from .messages import Advance, Collect, Collected, Ended, Failure, Finished, Pause, RunTests, Setup, Swap, WarmUp
from .node_ids import stable_ids
from .overrides import Timeouts, override, rewrite_asserts_only_in
from .printing import Printing
from .seeding import Seeding
from .server import Server
from .steps import Steps, loaded_files, peak_memory

_Wrapper = Generator[None, Any, Any]


class Session:
    def __init__(self, server: Server, setup: Setup, order: Collect, journal: Journal, seeding: Seeding) -> None:
        self._server, self._setup, self._order, self._seeding = server, setup, order, seeding
        self._forkability = Forkability()
        self._steps = Steps(setup, journal, self._forkability, traced=order.traced)
        self._basetemp = os.path.join(os.environ["TMPDIR"], "p")
        self._environment = set(os.environ.items())
        self._pid = getpid()
        self._overridden: set[str] = set()
        self._errors: dict[str, Failure] = {}
        self._status = 0
        self._all_items: list[pytest.Item] = []
        self._session_failure: Failure | None = None
        # Of the test that is running.
        self._raised: Failure | None = None
        self._failure: Failure | None = None
        self._skipped = False
        self._stops_at_failure: pytest.Session | None = None

    def run(self) -> int:
        os.chdir(self._setup.start)
        sys.dont_write_bytecode = not self._order.writes_bytecode
        rewrite_asserts_only_in(self._setup.policy.own)
        self._seeding.apply(self._order)
        # Registered first, so it comes after the project's own handlers.
        atexit.register(self._end)
        sys.argv[:] = ["pytest", *self._order.arguments]
        plugins: list[object] = [self, Timeouts(traced=self._order.traced)]
        if self._order.explain:
            sys.argv.append("--capture=no")
            plugins.append(Printing(self._setup.policy.own))
        try:
            self._status = int(pytest.main(sys.argv[1:], plugins))
        except BaseException as error:
            self._status = 1
            self._note_session_failure(error)
        return self._status

    def _end(self) -> None:
        is_baseline = not self._order.known
        modules = loaded_files(self._setup.copy) if is_baseline else {}
        self._server.answer(Ended(self._steps.take(), self._status, self._session_failure, modules, peak_memory()))
        if self._order.is_shortcut:
            os._exit(self._status)

    def _note_session_failure(self, error: BaseException) -> None:
        if is_ours(error) and not isinstance(error, KeyboardInterrupt):
            self._server.fail(error)
        if isinstance(error, pytest.UsageError):
            failure = Failure("pytest refused to start", scrubbed("\n".join(map(str, error.args)), self._setup))
        else:
            failure = failure_of(error, self._setup)
        self._session_failure = self._session_failure or failure

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._note_session_failure(excinfo.value)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._note_session_failure(excinfo.value)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> _Wrapper:
        try:
            return (yield)
        except Exception as error:
            # pytest wraps what a conftest raises.
            self._note_session_failure(getattr(error, "cause", error))
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_load_initial_conftests_early(self, early_config: pytest.Config) -> _Wrapper:
        self._overridden |= override(early_config.known_args_namespace, self._order.seed, self._basetemp)
        self._seeding.go_first()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._forkability.note_captures()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> _Wrapper:
        self._overridden |= override(config.option, self._order.seed, self._basetemp)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self) -> _Wrapper:
        try:
            return (yield)
        except pytest.UsageError as error:
            self._note_session_failure(error)
            raise

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, pytest.Collector.CollectError) else None
            self._errors[node.nodeid] = failure_of(cause or error, self._setup)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            message = scrubbed(report.longreprtext, self._setup)
            self._errors.setdefault(report.nodeid, Failure("could not be collected", message))

    def _collected(self, items: list[pytest.Item], ids: list[str]) -> Collected:
        is_forkable, libraries = self._forkability.holds(), []
        changed = {name for name, _ in self._environment ^ set(os.environ.items())}
        # A library may read at import what a conftest has just set, or be what made the session unfit to fork.
        if not self._order.known and is_forkable and all(name.startswith("PYTEST_") for name in changed):
            files = loaded_files(self._setup.copy).items()
            libraries = [name for name, file in files if os.path.isabs(file) and self._setup.policy.own not in file]
        return Collected(
            self._steps.take_collection(),
            tuple(ids),
            tuple(sorted(os.path.relpath(path, self._setup.copy) for path in {item.path for item in items})),
            self._errors,
            is_forkable,
            any(map(steady_hypothesis.is_property, items)),
            tuple(libraries),
            tuple(sorted(self._overridden)),
        )

    def _await_tests(self, suite: list[pytest.Item]) -> RunTests:
        host = None
        while not isinstance(order := self._server.next_order(), RunTests):
            if isinstance(order, WarmUp):
                steady_hypothesis.warm_up()
                self._server.answer(None)
            elif isinstance(order, Pause):
                host = host or Hosting(self._setup, self._forkability)
                host.pause()
                self._server.answer(None)
            elif isinstance(order, Swap) and host:
                self._server.answer(host.functions.swap(order))
            elif isinstance(order, Advance) and host:
                host.resume()
                for item, following in pairwise(suite[order.start : order.stop + 1]):
                    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if host:
            host.resume()
        return order

    def _choose(self, session: pytest.Session) -> None:
        # An id may hold a path, which would differ from one workspace to the next.
        own = self._setup.policy.own
        collected = [item.nodeid.replace(self._setup.copy, ".").replace(own, "") for item in session.items]
        ids = stable_ids(collected, self._order.known)
        in_order = list(zip(ids, session.items, strict=True))
        by_id = defaultdict(list)
        for test, item in in_order:
            by_id[test].append(item)
        self._server.answer(self._collected(session.items, ids))
        chosen = [(test, item) for test, item in in_order if test not in self._order.left_out]
        order = self._await_tests([item for _, item in chosen])
        if order.tests is not None:
            chosen = [(test, item) for test in dict.fromkeys(order.tests) for item in by_id[test]]
        # The others are kept alive, since freeing them would cost every fork the time.
        self._all_items, session.items = session.items, [item for _, item in chosen]
        self._stops_at_failure = session if order.first_kill else None
        if self._order.is_shortcut and session.config.pluginmanager.has_plugin("assertion"):
            # Its comparison of two large values can take longer than a test's budget.
            session.config.pluginmanager.unregister(name="assertion")
        self._server.answer(tuple(test for test, _ in chosen))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> _Wrapper:
        try:
            self._choose(session)
        except Exception as error:
            self._server.fail(error)
        try:
            return (yield)
        finally:
            # The session is the host's to finish, not its forks'.
            if getpid() != self._pid and not self._server.is_stray:
                self._end()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> _Wrapper:
        self._raised, self._failure, self._skipped = None, None, False
        result = yield
        self._server.answer(Finished(self._steps.take(), self._failure, self._skipped))
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> _Wrapper:
        try:
            return (yield)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            if getattr(error, "returncode", None) == 0:
                raise
            # pytest would fail as well, but credit no test and run no other.
            raise RuntimeError(repr(error)).with_traceback(error.__traceback__) from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> _Wrapper:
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
            self._failure = self._raised or Failure(text.strip()[-200:], text)
            if self._stops_at_failure:
                # This has every fixture torn down along with the test.
                self._stops_at_failure.shouldstop = "first kill"
