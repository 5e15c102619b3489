"""The pytest plugin. It waits for orders once the tests are collected, then lets pytest run them and reports."""

import atexit
import os
import sys
import traceback
from os import getpid
from typing import Any

import pytest

from ...runtime.confinement.journal import Journal
from . import steady_hypothesis
from .added_file import AddedFile
from .failure import failure_of, is_ours, scrubbed
from .forkability import Forkability
from .hosting import Hosting
from .import_pause import ImportPause
from .leftovers import variables
from .messages import (
    Advance,
    Collect,
    Collected,
    Ended,
    Failure,
    Pause,
    Probe,
    RunTests,
    SealOff,
    Setup,
    Swap,
    SwapBack,
    WarmUp,
    Watch,
)
from .node_ids import stable_ids
from .origins import origin_of
from .outcomes import Outcomes, Wrapper
from .overrides import BriefOverrides, Timeouts, leave_out_tracebacks, override, rewrite_asserts_only_in
from .printing import Printing
from .replay import Replay
from .running import Suite
from .seeding import Seeding
from .server import Server
from .steps import Steps, loaded_files, peak_memory


class _LoopEnded(BaseException):
    """The tests that the audit asked for have run, so another plugin's loop must stop."""


class Session:
    def __init__(self, server: Server, setup: Setup, order: Collect, journal: Journal, seeding: Seeding) -> None:
        self._server, self._setup, self._order, self._seeding = server, setup, order, seeding
        self._forkability = Forkability()
        self._steps = Steps(setup, order, journal, self._forkability)
        self._replay = Replay()
        self._outcomes = Outcomes(server, setup, self._steps, self._replay)
        self._import_pause = ImportPause(order.top_names, server, self._forkability)
        self._basetemp = os.path.join(os.environ["TMPDIR"], "p")
        self._variables = variables()
        self._overridden: set[str] = set()
        self._errors: dict[str, Failure] = {}
        self._status = 0
        self._suite: Suite | None = None
        self._session_failure: Failure | None = None

    def run(self) -> int:
        os.chdir(self._setup.start)
        sys.dont_write_bytecode = not self._order.writes_bytecode
        rewrite_asserts_only_in(self._setup.roots[0])
        if self._order.is_shortcut:
            leave_out_tracebacks()
        self._seeding.apply(self._order)
        if self._order.later:
            from .calls.clock import put_forward

            put_forward(self._order.later, ())
        # Registered first, so it comes after the project's own handlers.
        atexit.register(self._end)
        sys.argv[:] = ["pytest", *self._order.arguments]
        overrides = BriefOverrides(self._basetemp, captures=not self._order.explain)
        plugins: list[object] = [self._outcomes, self, overrides, Timeouts(traced=self._order.traced)]
        if self._order.added:
            plugins.append(AddedFile(self._order.added))
        if self._order.top_names:
            plugins.append(self._import_pause)
            self._import_pause.go_first()
        if self._order.explain:
            plugins.append(Printing(self._setup.roots[0]))
        try:
            self._status = int(pytest.main(sys.argv[1:], plugins))
        except BaseException as error:
            self._status = 1
            traceback.print_exc()
            self._note_session_failure(error)
        return self._status

    def _end(self) -> None:
        is_baseline = not self._order.known
        modules = loaded_files(self._setup.copy) if is_baseline else {}
        step, reads = self._steps.take(), self._steps.reads
        self._server.answer(Ended(step, self._status, self._session_failure, modules, peak_memory(), reads))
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
    def pytest_cmdline_parse(self) -> Wrapper:
        try:
            return (yield)
        except Exception as error:
            # pytest wraps what a conftest raises.
            self._note_session_failure(getattr(error, "cause", error))
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_load_initial_conftests_early(self, early_config: pytest.Config) -> Wrapper:
        self._overridden |= override(early_config.known_args_namespace, self._order.seed)
        self._seeding.go_first()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._forkability.note_captures()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self._overridden |= override(config.option, self._order.seed)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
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
        # A library may read at import what a conftest has just set, or be what made the session unfit to fork.
        if not self._order.known and is_forkable and self._variables == variables():
            files = loaded_files(self._setup.copy).items()
            libraries = [name for name, file in files if os.path.isabs(file) and self._setup.roots[0] not in file]
        return Collected(
            self._steps.take_collection(),
            tuple(ids),
            tuple(sorted(os.path.relpath(path, self._setup.copy) for path in {item.path for item in items})),
            self._errors,
            is_forkable,
            any(map(steady_hypothesis.is_property, items)),
            tuple(libraries),
            tuple(sorted(self._overridden)),
            tuple(origin_of(item, self._setup.copy) for item in items) if self._order.recordings else (),
        )

    def _await_tests(self, suite: Suite) -> RunTests:
        host, calls = None, None
        while not isinstance(order := self._server.next_order(), RunTests):
            if isinstance(order, WarmUp):
                steady_hypothesis.warm_up()
                self._server.answer(None)
            elif isinstance(order, Pause):
                host = host or Hosting(self._setup, self._forkability, suite)
                host.pause()
                self._server.answer(None)
            elif isinstance(order, Swap) and host:
                self._server.answer(host.functions.swap(order))
            elif isinstance(order, SwapBack) and host:
                host.functions.swap_back()
                self._server.answer(None)
            elif isinstance(order, Advance) and host:
                host.resume()
                self._steps.expect(())
                self._server.answer(tuple(test for test, _ in suite.named(order.order.tests)))
                suite.run(order.order)
            elif isinstance(order, Watch | SealOff | Probe) and host:
                from .calls.orders import CallOrders

                if not calls:
                    host.resume()
                    self._steps.expect(())
                    calls = CallOrders(self._setup, self._server, suite)
                calls.carry_out(order)
        if host:
            host.resume()
        return order

    def _collect(self, session: pytest.Session) -> Suite:
        # An id may hold a path, which would differ from one workspace to the next.
        collected = [item.nodeid.replace(self._setup.copy, ".") for item in session.items]
        for root in self._setup.roots:
            collected = [test.replace(root, "") for test in collected]
        ids = stable_ids(collected, self._order.known)
        self._server.answer(self._collected(session.items, ids))
        if self._order.replays and "hypothesis" in sys.modules:
            self._replay.install()
        tests = [test for test in zip(ids, session.items, strict=True) if test[0] not in self._order.left_out]
        return Suite(session, tests, self._outcomes, self._replay)

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtestloop")
    def pytest_runtestloop_around(self, session: pytest.Session) -> Wrapper:
        pid = getpid()
        try:
            return (yield)
        except _LoopEnded:
            return True
        finally:
            # The session is the host's to finish, not its forks'.
            if getpid() != pid and not self._server.is_stray:
                self._end()

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """This comes after the other plugins' hooks, and before pytest's own loop, which runs if it returns None."""
        try:
            # It keeps every item alive, since freeing them would cost each fork the time.
            self._suite = suite = self._collect(session)
            order = self._await_tests(suite)
            chosen = suite.named(order.tests)
        except Exception as error:
            self._server.fail(error)
        self._steps.expect(chosen)
        self._server.answer(tuple(test for test, _ in chosen))
        is_whole = [item for _, item in chosen] == session.items and not self._order.is_shortcut
        if is_whole or (self._errors and not session.config.option.continue_on_collection_errors):
            suite.leave_to_pytest(order)
            return None
        suite.run(order, is_brief=self._order.is_shortcut)
        suite.tear_down_for(None)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        # Another plugin has a loop of its own, so ours was not called.
        if not self._suite and self.pytest_runtestloop(item.session):
            raise _LoopEnded
        return (yield)
