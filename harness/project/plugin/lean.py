"""A test run without pytest's reports, which cost more than most tests do.

Fixtures and the hooks of other plugins run as ever. A test that needs more is left to pytest, and so is the run
that repeats a kill.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import pytest
from _pytest.logging import catching_logs
from _pytest.tmpdir import tmppath_result_key
from _pytest.warnings import catch_warnings_for_item
from pluggy import HookImpl

from .outcomes import Outcomes

_REPORTING = tuple(f"_pytest.{name}" for name in ("assertion", "capture", "faulthandler", "logging", "warnings"))
# These use a report only to show it, or for a test that has their marker.
_NEED_NO_REPORTS = ("_pytest.", "_hypothesis_pytestplugin", "pytest_rerunfailures", "xdist.", __package__)
_FIXTURES_WITH_REPORTS = {"capfd", "capfdbinary", "caplog", "capsys", "capsysbinary", "capteesys", "subtests"}
_MARKS_WITH_REPORTS = {"filterwarnings", "flaky", "xfail"}


def _module(hook: HookImpl) -> str:
    return hook.function.__module__ or ""


class _Hooks:
    """Those that apply in one test file."""

    def __init__(self, item: pytest.Item, run_phases: Callable[..., bool]) -> None:
        relay, manager = item.ihook, item.config.pluginmanager
        readers = [*relay.pytest_runtest_makereport.get_hookimpls(), *relay.pytest_runtest_logreport.get_hookimpls()]
        self.need_reports = not all(_module(hook).startswith(_NEED_NO_REPORTS) for hook in readers)

        def kept(name: str) -> list[HookImpl]:
            return [hook for hook in getattr(relay, name).get_hookimpls() if not _module(hook).startswith(_REPORTING)]

        self.setup, self.call, self.teardown = (
            partial(manager._hookexec, name, kept(name), firstresult=False)
            for name in ("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown")
        )
        protocol = [
            HookImpl(hook.plugin, hook.plugin_name, run_phases, hook.opts) if hook.plugin_name == "runner" else hook
            for hook in kept("pytest_runtest_protocol")
        ]
        self.protocol = partial(manager._hookexec, "pytest_runtest_protocol", protocol, firstresult=True)


def _plain_parameters(item: Any) -> dict[str, object]:
    """pytest would make a fixture of each."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return {
        name: value
        for name, value in given.items()
        if item._fixtureinfo.name2fixturedefs[name][-1].func.__name__ == "get_direct_param_fixture_func"
    }


class LeanProtocol:
    def __init__(self, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        self._hooks: dict[object, _Hooks] = {}
        self._capturing: ExitStack | None = None
        self.suits = cache(self._suits)

    def _suits(self, item: pytest.Item) -> bool:
        if item.path not in self._hooks:
            self._hooks[item.path] = _Hooks(item, self._run_phases)
        return (
            not self._hooks[item.path].need_reports
            and _FIXTURES_WITH_REPORTS.isdisjoint(getattr(item, "fixturenames", ()))
            and _MARKS_WITH_REPORTS.isdisjoint(mark.name for mark in item.iter_markers())
        )

    def prepare(self, items: Sequence[pytest.Item]) -> None:
        """Once, for all the forks to come."""
        for item in items:
            self.suits(item)

    def _capture(self, item: pytest.Item) -> ExitStack:
        """What pytest sets up around each phase of a test, but for many tests at once."""
        stack, plugin = ExitStack(), item.config.pluginmanager.get_plugin
        if capture := plugin("capturemanager"):
            capture.resume_global_capture()
            stack.callback(capture.suspend_global_capture)
        if logs := plugin("logging-plugin"):
            stack.enter_context(catching_logs(logs.report_handler, level=logs.log_level))
        if plugin("warnings"):
            stack.enter_context(catch_warnings_for_item(item.config, item.ihook, "runtest", None))
        return stack

    def run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        """For an item that it `suits`. Call `end` before pytest goes on."""
        self._capturing = self._capturing or self._capture(item)
        with warnings.catch_warnings(record=True):
            self._hooks[item.path].protocol({"item": item, "nextitem": following})

    def end(self) -> None:
        if self._capturing:
            self._capturing.close()
        self._capturing = None

    def _run_phases(self, item: Any, nextitem: pytest.Item | None) -> bool:
        hooks = self._hooks[item.path]
        item.stash[tmppath_result_key] = {}
        if has_fixtures := hasattr(item, "_request"):
            item._request or item._initrequest()
            item.funcargs.update(_plain_parameters(item))
        if self._passes(hooks.setup, item=item):
            self._passes(hooks.call, item=item)
        self._passes(hooks.teardown, item=item, nextitem=None if item.session.shouldstop else nextitem)
        if has_fixtures:
            item._request, item.funcargs = False, None
        return True

    def _passes(self, phase: Callable[[dict[str, Any]], object], **arguments: Any) -> bool:
        try:
            phase(arguments)
            # unittest keeps what its tests raise.
            if kept := getattr(arguments["item"], "_excinfo", None):
                self._outcomes.note_raised(kept.pop(0).value)
        except (KeyboardInterrupt, pytest.exit.Exception):
            raise
        except BaseException as error:
            self._outcomes.note_raised(error)
            return False
        return not kept
