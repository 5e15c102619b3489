"""A pytest plugin that has only some tests collected, as pytest does when it is given their ids."""

from collections.abc import Callable, Sequence

import pytest

from .node_ids import function_of
from .pytest_internals import Wrapper


class Selection:
    """The session may have begun before `choose` is called, so its arguments cannot be used for this.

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
