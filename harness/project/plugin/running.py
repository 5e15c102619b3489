"""A collected session's tests, run as the audit asks."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import pytest

from .lean import LeanProtocol
from .messages import RunTests
from .outcomes import Outcomes
from .replay import Replay

Test = tuple[str, pytest.Item]


class Suite:
    """`tests` are in pytest's order. Several may share an id."""

    def __init__(self, session: pytest.Session, tests: Sequence[Test], outcomes: Outcomes, replay: Replay) -> None:
        self._session, self.tests, self._outcomes, self._replay = session, tests, outcomes, replay
        self.lean = LeanProtocol(outcomes)
        self._by_id: defaultdict[str, list[Test]] = defaultdict(list)
        for test in tests:
            self._by_id[test[0]].append(test)

    def named(self, ids: Sequence[str] | None) -> Sequence[Test]:
        return self.tests if ids is None else [test for id in dict.fromkeys(ids) for test in self._by_id[id]]

    def tear_down_for(self, following: pytest.Item | None) -> None:
        """Outside any test, so that a failure here is nobody's kill."""
        with suppress(Exception, pytest.fail.Exception):
            self._session._setupstate.teardown_exact(following)

    def _expect(self, test: str, order: RunTests) -> bool:
        """Whether shortcuts are taken in it."""
        shortcuts = order.shortcuts if order.shortcuts and test not in order.shortcuts.spared else None
        self._replay.expect(test, shortcuts, order.example_seconds.get(test, 0))
        return shortcuts is not None

    def leave_to_pytest(self, order: RunTests) -> None:
        """Get ready for pytest's own loop over all the tests."""
        ids, expect = {item: test for test, item in self.tests}, self._expect

        class Expecting:
            def pytest_runtest_setup(self, item: pytest.Item) -> None:
                expect(ids.get(item, ""), order)

        self._outcomes.stops_at_failure = self._session if order.first_kill else None
        if order.shortcuts:
            self._session.config.pluginmanager.register(Expecting())

    def run(self, order: RunTests, *, is_brief: bool = True) -> None:
        """Afterwards the fixtures are as the test that follows would find them."""
        session, tests = self._session, self.named(order.tests)
        after = self.named([order.following] if order.following else [])
        self._outcomes.is_brief = is_brief
        self._outcomes.stops_at_failure = session if order.first_kill else None
        items = [*(item for _, item in tests), after[0][1] if after else None]
        self.tear_down_for(items[0])
        for (test, item), (_, following) in zip(tests, pairwise(items), strict=True):
            if self._expect(test, order) and order.shortcuts and order.shortcuts.is_lean and self.lean.suits(item):
                self.lean.run(item, following)
            else:
                self.lean.end()
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldstop or session.shouldfail:
                break
        self.lean.end()
