"""pytest plugins that have fewer tests collected than the arguments select, or more."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from .node_ids import function_of
from .pytest_internals import Wrapper


class Selection:
    """It has only some tests collected, as pytest does when it is given their ids.

    The session may have begun before `choose` is called, so its arguments cannot be used for this.
    `ids_of` gives the ids of some items. It `is_applied` once pytest has only the chosen tests, in its own order.
    """

    def __init__(self, ids_of: Callable[[Sequence[pytest.Item]], list[str]]) -> None:
        self._ids_of = ids_of
        self._tests: Sequence[str] = ()
        self._nodes: set[str] = set()
        self.is_applied = False

    def choose(self, tests: Sequence[str]) -> None:
        self._tests = tests
        for parts in (function_of(test).split("::") for test in tests):
            self._nodes.update("::".join(parts[: end + 1]) for end in range(len(parts)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        # Before pytest 8 a package is a file too.
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if self._tests and is_file and collector.nodeid not in self._nodes:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        return [] if self._tests and f"{collector.nodeid}::{name}" not in self._nodes else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        if self._tests:
            named = list(zip(self._ids_of(items), items, strict=True))
            items[:] = [item for wanted in self._tests for test, item in named if test == wanted]
            self.is_applied = True
        return (yield)


class AddedFiles:
    """It collects more files of tests, along with the suite or in its place."""

    def __init__(self, files: Sequence[str], *, are_alone: bool) -> None:
        self._files, self._are_alone = files, are_alone

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        # As arguments, they would replace the folders that pytest looks in by default.
        session.config.args = [*([] if self._are_alone else session.config.args), *self._files]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        files = set(map(Path, self._files))
        own = [item for item in items if item.path in files]
        result = yield
        # The user's own choice of tests, as by `-k`, must not leave these out.
        items += [item for item in own if item not in items]
        return result
