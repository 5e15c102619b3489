"""A collected session's tests, run through pytest's own protocol in the order that the audit asks for."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from itertools import pairwise
from typing import Any

import pytest

from .hypothesis_internals import allow_another_instance
from .hypothesis_settings import is_property
from .messages import RunTests
from .outcomes import Outcomes
from .pytest_internals import tear_down_for

Test = tuple[str, pytest.Item]


def _namespaces(item: Any) -> list[dict[str, Any]]:
    if isinstance(item, pytest.DoctestItem):
        return [item.dtest.globs]
    # Getting its instance may make one, which a mutant can break.
    with suppress(Exception):
        return [vars(item.instance)] if item.cls else []
    return []


class Suite:
    """`tests` are in pytest's order. Several may share an id."""

    def __init__(self, session: pytest.Session, tests: Sequence[Test], outcomes: Outcomes) -> None:
        self._session, self.tests, self._outcomes = session, tests, outcomes
        self._by_id: defaultdict[str, list[Test]] = defaultdict(list)
        for test in tests:
            self._by_id[test[0]].append(test)
        self._as_collected: dict[pytest.Item, list[tuple[dict[str, Any], dict[str, Any]]]] = {}
        self._next = dict(pairwise(item for _, item in tests))

    def named(self, ids: Sequence[str] | None) -> Sequence[Test]:
        return self.tests if ids is None else [test for id in dict.fromkeys(ids) for test in self._by_id[id]]

    def _renew(self, item: Any) -> None:
        """Put back what a test has kept on its instance, or a doctest in its globals, from an earlier run here."""
        if item not in self._as_collected:
            self._as_collected[item] = [(each, dict(each)) for each in _namespaces(item)]
        elif is_property(item):
            allow_another_instance(item.obj)
        for namespace, before in self._as_collected[item]:
            namespace.clear()
            namespace.update(before)

    def run(self, order: RunTests) -> None:
        """Each test ends as it does in the whole suite or, if the order `is_last`, in a suite of just these tests."""
        session, items = self._session, [item for _, item in self.named(order.tests)]
        following = dict(pairwise(items)) if order.is_last else self._next
        if order.keeps_fixtures:
            # pytest tears down only what the next test does not share, and a twin shares all but the test's own.
            following = {item: copy(item) for item in items}
        for item in items:
            tear_down_for(session, item)
            self._renew(item)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following.get(item))
            if self._outcomes.must_stop:
                break
            # A plugin may end the session, as it would pytest's own loop.
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        if order.is_last:
            tear_down_for(session, None)
