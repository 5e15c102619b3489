"""The few ways in which pytest is run differently. Those that can change a verdict are named in the report."""

import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from .pytest_internals import Wrapper

# What these would do needs other processes, or a person and a run that came before.
_FOR_WORKERS: dict[str, object] = {"dist": "no", "tx": [], "looponfail": False}
_FOR_A_PERSON: dict[str, object] = {"usepdb": False, "trace": False, "stepwise": False}
_NAMED: dict[str, tuple[object, str]] = {
    "numprocesses": (0, "xdist's workers"),
    "cov_source": ([], "coverage"),
    "randomly_reorganize": (False, "random order"),
    "random_order_enabled": (False, "random order"),
}


@contextmanager
def _meanwhile(options: Namespace, **values: object) -> Iterator[None]:
    given = vars(options)
    before = {name: given[name] for name in values if name in given}
    given.update({name: values[name] for name in before})
    try:
        yield
    finally:
        given.update(before)


class TemporaryOverrides:
    """A pytest plugin that changes an option only while pytest itself reads it. Other plugins see the user's value."""

    def __init__(self, basetemp: str, *, captures: bool) -> None:
        self._basetemp, self._captures = basetemp, captures
        self._configuring = ExitStack()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        with _meanwhile(early_config.known_args_namespace, **({} if self._captures else {"capture": "no"})):
            return (yield)

    def pytest_configure(self, config: pytest.Config) -> None:
        """This comes after the other plugins' hooks, and before those of pytest itself."""
        # Ours is shorter than pytest's own choice, which makes up for the length of our temporary folder's name.
        self._configuring.enter_context(_meanwhile(config.option, basetemp=self._basetemp, xmlpath=None))

    @pytest.hookimpl(trylast=True, specname="pytest_configure")
    def pytest_configure_last(self) -> None:
        self._configuring.close()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        if not call.excinfo:
            return (yield)
        # Other styles parse each file of a traceback, which costs more than most tests do.
        with _meanwhile(item.config.option, tbstyle="native"):
            return (yield)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if session.config.option.maxfail:
            session.config.pluginmanager.register(_NoMaxfail(session.config.option))


class _NoMaxfail:
    """The matrix needs the tests after a failure too."""

    def __init__(self, options: Namespace) -> None:
        self._options = options

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Wrapper:
        with _meanwhile(self._options, **({"maxfail": 0} if report.failed else {})):
            return (yield)

    pytest_collectreport = pytest_runtest_logreport


class Overrides:
    """A pytest plugin that turns off what an audit cannot do. The report must name what it has `ignored`.

    A session that `is_attached` to the terminal keeps the debugger, and any seed that the user has given Hypothesis.
    """

    def __init__(self, seed: int, *, is_attached: bool = False) -> None:
        self._seed, self._is_attached = seed, is_attached
        self.ignored: set[str] = set()

    def _override(self, options: Namespace) -> None:
        given = vars(options)
        self.ignored |= {label for name, (_, label) in _NAMED.items() if given.get(name)}
        off = _FOR_WORKERS | {name: value for name, (value, _) in _NAMED.items()}
        off |= {} if self._is_attached else _FOR_A_PERSON
        values = {name: value for name, value in off.items() if given.get(name)}
        values["hypothesis_seed"] = (given.get("hypothesis_seed") or str(self._seed)) if self._is_attached else None
        values |= {"randomly_seed": self._seed, "random_order_bucket": "default:none"}
        given.update({name: value for name, value in values.items() if name in given})
        if reruns := sys.modules.get("pytest_rerunfailures"):
            # It would start a server for xdist's workers, and a session with a thread cannot be forked.
            vars(reruns)["HAS_PYTEST_HANDLECRASHITEM"] = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        self._override(early_config.known_args_namespace)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self._override(config.option)
        return (yield)


def _time_out() -> None:
    os.kill(os.getpid(), signal.SIGALRM)


class Timeouts:
    """pytest-timeout's hook. Tracing slows tests down, so then there is no timeout."""

    def __init__(self, *, traced: bool) -> None:
        self._traced = traced

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: Any, settings: Any) -> bool | None:
        if self._traced:
            return True
        if settings.method != "thread":
            return None
        # Its own thread ends the process with exit code 1, which would pass for a crash.
        timer = threading.Timer(settings.timeout, _time_out)
        item.cancel_timeout = timer.cancel
        timer.start()
        return True
