"""A pytest session that stops after collection and hands itself over, so that tests can be run one by one."""

import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import pytest
from hypothesis import is_hypothesis_test

from harness.project import steady_hypothesis
from harness.project.failure import Failure, failure_of
from harness.project.layout import Layout

# A project's own `addopts` may ask for other processes, a debugger, a clock or chance. The audit supplies those.
_OVERRIDES: dict[str, object] = {
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "cov_source": [],
    "usepdb": False,
    "trace": False,
    "maxfail": 0,
    "basetemp": None,
    "xmlpath": None,
    "timeout": 0,
    "reruns": 0,
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "default:none",
}


@dataclass(frozen=True)
class Plan:
    """How to start pytest. `explain` asks for full messages and shrunk examples, which cost time."""

    layout: Layout
    seed: int
    examples: int | None
    explain: bool = False


class Ran(NamedTuple):
    failure: Failure | None
    skipped: bool


class Session:
    """The plugin. `errors` holds what could not be collected, by node id."""

    def __init__(self, plan: Plan, root: Path, body: Callable[["Session"], None]) -> None:
        self._plan, self._root, self._body = plan, root, body
        self.items: dict[str, pytest.Item] = {}
        self.errors: dict[str, Failure] = {}
        self.started = False
        self._failure: Failure | None = None
        self._skipped = self._stop_on_failure = False

    def _override(self, options: object) -> None:
        # As text, since Hypothesis takes the number 0 for no seed at all.
        seeds = {"hypothesis_seed": str(self._plan.seed), "randomly_seed": self._plan.seed}
        vars(options).update({name: value for name, value in (_OVERRIDES | seeds).items() if hasattr(options, name)})

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, Any]:
        self._override(early_config.known_args_namespace)
        seeded = hasattr(early_config.known_args_namespace, "hypothesis_seed")
        steady_hypothesis.steady(examples=self._plan.examples, shrink=self._plan.explain, seeded=seeded)
        try:
            return (yield)
        except Exception as error:
            self.errors[""] = failure_of(error.__cause__ or error, self._root)
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        self._override(config.option)
        return (yield)

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            cause = error.__cause__ if isinstance(error, pytest.Collector.CollectError) else None
            self.errors[node.nodeid] = failure_of(cause or error, self._root)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors.setdefault(report.nodeid, Failure("could not be collected", report.longreprtext))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session, self.started = session, True
        # An id may hold a path, which would differ from one workspace to the next.
        self.items = {item.nodeid.replace(str(self._root), "."): item for item in session.items}
        if not self._plan.explain and session.config.pluginmanager.has_plugin("terminalreporter"):
            # With it, every test is printed for nobody, and Hypothesis writes a patch for every failure.
            session.config.pluginmanager.unregister(name="terminalreporter")
        self._body(self)
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        except (KeyboardInterrupt, pytest.exit.Exception) as error:
            # pytest would end the session, and leave the fixtures standing.
            raise RuntimeError(repr(error)).with_traceback(error.__traceback__) from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report: pytest.TestReport = yield
        if report.failed and call.excinfo and not self._failure:
            self._failure = failure_of(call.excinfo.value, self._root)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._skipped |= report.skipped and not hasattr(report, "wasxfail") and not hasattr(report, "context")
        if report.failed:
            self._failure = self._failure or Failure(report.longreprtext.strip()[-200:], report.longreprtext)
            # This has every fixture torn down along with the test.
            self._session.shouldstop = self._stop_on_failure and "first kill"

    def warm_up(self) -> None:
        if any(is_hypothesis_test(getattr(item, "obj", None)) for item in self.items.values()):
            steady_hypothesis.warm_up()

    def run(self, item: pytest.Item, following: pytest.Item | None, *, stop_on_failure: bool = False) -> Ran:
        """Fixtures that `following` needs too are left standing."""
        self._failure, self._skipped, self._stop_on_failure = None, False, stop_on_failure
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        return Ran(self._failure, self._skipped)


def in_session(plan: Plan, root: Path, body: Callable[[Session], None]) -> Failure | None:
    """Call `body` once the tests under `root` are collected. Returns why not, if pytest did not get that far."""
    tests: Sequence[str] = [str(root / test) for test in plan.layout.tests]
    session = Session(plan, root, body)
    # Rewritten asserts and tracebacks are for reading, and cost more than most tests do.
    detail = ["--assert=rewrite" if plan.explain else "--assert=plain", "--tb=no"]
    sys.argv[:] = ["pytest", *detail, "-W", "ignore::pytest.PytestAssertRewriteWarning", *tests]
    with TemporaryFile("w+", encoding="utf-8") as errors:
        try:
            with redirect_stderr(errors):
                pytest.main(sys.argv[1:], plugins=[session])
        except BaseException as error:
            if session.started:
                raise
            return failure_of(error, root)
        if session.started:
            return None
        errors.seek(0)
        said = errors.read(4_000).replace(f"{root}{os.sep}", "").strip() or "pytest stopped before it ran a test"
    return next(iter(session.errors.values()), Failure(said.splitlines()[0], said))
