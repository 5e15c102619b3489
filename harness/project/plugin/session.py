"""The pytest plugin. It waits for orders once the tests are collected, then lets pytest run them and reports."""

import atexit
import os
import sys
import traceback
from os import getpid
from typing import Any

import pytest

from ...runtime.confinement.journal import Journal
from . import hypothesis_internals, pytest_internals
from .django.databases import DjangoDatabases
from .failure import failure_of, is_ours, scrubbed
from .inputs import InputWatcher
from .messages import (
    Collect,
    Collected,
    Ended,
    Imports,
    Pause,
    Raised,
    ReadConstants,
    Resume,
    RunTests,
    Setup,
    Swap,
    SwapBack,
)
from .node_ids import NodeIds
from .overrides import Overrides, TemporaryOverrides, Timeouts
from .pausing import BeforeImport, Forkability, Paused
from .printing import Printing
from .pytest_internals import Wrapper
from .python_internals import variables
from .resources import peak_memory
from .seeding import Seeding, is_property, warm_up
from .selection import AddedFiles, Selection
from .server import Server
from .starting import start_pytest
from .steps import Steps, loaded_files
from .suite import Outcomes, Suite
from .swapping import LiveFunctions
from .worker_ids import WorkerIds


class _LoopEnded(BaseException):
    """The tests that the audit asked for have run, so another plugin's loop must stop."""


class Session:
    def __init__(self, server: Server, setup: Setup, order: Collect, journal: Journal) -> None:
        self._server, self._setup, self._order = server, setup, order
        self._seeding, self._overrides = Seeding(), Overrides(order.start.seed)
        self._forkability = Forkability()
        self._worker_ids = WorkerIds(order.start.worker, setup.copy, journal)
        self._worker_ids.install()
        self._inputs = InputWatcher()
        if order.measure:
            self._inputs.install()
        self._steps = Steps(setup, order, journal)
        self._ids = NodeIds(setup, order.known.tests)
        self._selection = Selection(self._ids.of)
        self._selection.choose(order.only)
        self._outcomes = Outcomes(server, setup, self._steps)
        self._functions = LiveFunctions(setup)
        makes_copy = bool(order.measure and order.measure.copies_migrated)
        self._databases = DjangoDatabases(setup, journal, order.known.migrated, makes_copy=makes_copy)
        self._variables = variables()
        self._errors: dict[str, Raised] = {}
        self._status = 0
        self._suite: Suite | None = None
        self._session_failure: Raised | None = None

    def _plugins(self) -> list[object]:
        order = self._order
        temporary = TemporaryOverrides(self._setup.basetemp, captures=not order.explain)
        timeouts = Timeouts(traced=bool(order.measure and order.measure.traced is not None))
        plugins = [self._steps, self._outcomes, self, self._seeding, self._overrides, temporary, timeouts]
        plugins += [self._worker_ids, self._selection, self._databases]
        if order.offered and order.offered.files:
            plugins.append(AddedFiles(order.offered.files, are_alone=order.offered.are_alone))
        if order.explain:
            plugins.append(Printing(self._setup.roots[0]))
        if order.pause_before:
            plugins.append(BeforeImport(order.pause_before, self._setup.copy, self._pause_before_import))
        return plugins

    def run(self) -> int:
        order = self._order
        os.chdir(self._setup.start)
        sys.dont_write_bytecode = not order.writes_bytecode
        if order.shortens_reports:
            pytest_internals.shorten_reports()
        if order.measure and order.measure.traced is not None:
            self._steps.trace(order.measure.traced, may_compile=order.measure.may_compile)
        self._seeding.apply(order.start.seed if order.seeds_chance else None, self._steps.hypothesis.install)
        if order.offered and order.offered.later:
            from .calls.stand_ins import put_forward

            put_forward(order.offered.later, self._setup.copy)
        # Registered first, so it comes after the project's own handlers.
        atexit.register(self._end)
        try:
            self._status = start_pytest(self._setup, order.start, self._plugins())
        except BaseException as error:
            self._status = 1
            traceback.print_exc()
            self._note_session_failure(error)
        return self._status

    def _pause_before_import(self, is_unread: bool) -> Imports | None:
        paused = Paused(self._forkability)
        self._server.answer(is_unread and self._forkability.holds())
        order: Resume = self._server.next_order()
        paused.resume()
        self._selection.choose(order.only)
        return order.pause_before

    def _end(self) -> None:
        modules = loaded_files(self._setup.copy) if self._order.measure else {}
        step, migrated = self._steps.take(), self._databases.copy.made
        inputs = self._inputs.seen()
        self._server.answer(Ended(step, self._status, self._session_failure, modules, peak_memory(), migrated, inputs))
        if self._order.is_checkpoint:
            os._exit(self._status)

    def _note_session_failure(self, error: BaseException) -> None:
        if is_ours(error) and not isinstance(error, KeyboardInterrupt):
            self._server.fail(error)
        if isinstance(error, pytest.UsageError):
            failure = Raised("pytest refused to start", scrubbed("\n".join(map(str, error.args)), self._setup))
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

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self._forkability.note_captures()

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
            self._errors.setdefault(report.nodeid, Raised("could not be collected", message))

    def _collected(self, session: pytest.Session, ids: list[str], *, can_jump: bool) -> Collected:
        items, is_measured = session.items, bool(self._order.measure)
        files = {path: os.path.relpath(path, self._setup.copy) for path in {item.path for item in items}}
        properties: list[Any] = list(filter(is_property, items))
        step = self._steps.take_collection()
        new_variables = variables().items() - self._variables.items() if is_measured else ()
        return Collected(
            step,
            tests=tuple(ids),
            files=tuple(files[item.path] for item in items),
            errors=self._errors,
            is_forkable=is_measured and self._forkability.holds(),
            can_jump=can_jump,
            uses_hypothesis=bool(properties),
            takes_seed=any(hypothesis_internals.takes_seed(item.obj) for item in properties),
            overridden=tuple(sorted(self._overrides.ignored)),
            variables=frozenset(name for name, _ in new_variables),
            renamed=frozenset(test for test, item in zip(ids, items, strict=True) if test != item.nodeid),
            root=os.path.relpath(session.config.rootpath, self._setup.start),
        )

    def _collect(self, session: pytest.Session, *, can_jump: bool) -> Suite:
        ids = self._ids.of(session.items)
        self._server.answer(self._collected(session, ids, can_jump=can_jump))
        self._outcomes.ids = dict(zip(session.items, ids, strict=True))
        tests = [test for test in zip(ids, session.items, strict=True) if test[0] not in self._order.known.left_out]
        return Suite(session, tests, self._outcomes, is_selection=self._selection.is_applied)

    def _expect(self, order: RunTests) -> None:
        """Get ready for these tests, and say which will run."""
        assert self._suite
        self._steps.expect_tests()
        self._outcomes.order = order
        self._server.answer(tuple(test for test, _ in self._suite.named(order.tests)))

    def _run_tests(self, order: RunTests) -> None:
        assert self._suite
        self._expect(order)
        self._suite.run(order)

    def _has_errors(self, session: pytest.Session) -> bool:
        """Return whether pytest would run no test, since some could not be collected."""
        return bool(self._errors) and not session.config.option.continue_on_collection_errors

    def _take_orders(self, session: pytest.Session, suite: Suite) -> RunTests:
        """Carry out all of them up to the last, and return that."""
        paused, calls, failures = None, None, session.testsfailed
        while True:
            order = self._server.next_order()
            if paused:
                paused.resume()
                paused = None
            if isinstance(order, RunTests) and (order.is_last or self._has_errors(session)):
                return order
            if isinstance(order, RunTests):
                self._run_tests(order)
            elif isinstance(order, ReadConstants):
                warm_up()
                self._server.answer(hypothesis_internals.read_constants())
            elif isinstance(order, Pause):
                self._functions.find()
                paused = Paused(self._forkability)
                self._server.answer(None)
            elif isinstance(order, Swap):
                self._databases.copy.is_unaffected = not order.may_run_in_shared_fixture
                self._server.answer(self._functions.swap(order))
            elif isinstance(order, SwapBack):
                self._functions.swap_back()
                session.testsfailed = failures
            else:
                from .calls.orders import CallOrders

                calls = calls or CallOrders(self._setup, self._server, session.config, suite, self._run_tests)
                calls.carry_out(order)

    def _serve(self, session: pytest.Session, *, can_jump: bool) -> bool | None:
        """Return None to have the loop that pytest would use run the tests."""
        try:
            # It keeps every item alive, since freeing them would cost each fork the time.
            self._suite = suite = self._collect(session, can_jump=can_jump)
            order = self._take_orders(session, suite)
        except Exception as error:
            if is_ours(error) and not isinstance(error, session.Failed):
                self._server.fail(error)
            raise
        self._expect(order)
        is_whole = [item for _, item in suite.named(order.tests)] == session.items
        if is_whole or self._has_errors(session):
            return None
        suite.run(order)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtestloop")
    def pytest_runtestloop_around(self) -> Wrapper:
        pid = getpid()
        try:
            return (yield)
        except _LoopEnded:
            return True
        finally:
            # The session is the checkpoint's to finish, not its forks'.
            if getpid() != pid and not self._server.is_stray:
                self._end()

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        """This comes after the other plugins' hooks, and before pytest's own loop."""
        return self._serve(session, can_jump=pytest_internals.can_jump(session))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        # Another plugin has a loop of its own, so ours was not called.
        if not self._suite and self._serve(item.session, can_jump=False):
            raise _LoopEnded
        return (yield)
