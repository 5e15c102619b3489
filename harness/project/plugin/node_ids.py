"""Test ids that are the same in every workspace, hold no secret, and outlast a mutant's change of their parameters."""

from collections import defaultdict
from collections.abc import Sequence

import pytest

from .messages import Setup
from .python_internals import variables
from .secrets import Secrets, secret_values


def function_of(test: str) -> str:
    return test.partition("[")[0]


def stable_ids(collected: Sequence[str], known: Sequence[str]) -> list[str]:
    """A case that the unmutated code lacks takes the id of one that is gone, or else of its function's last."""
    is_known, is_collected = set(known), set(collected)
    gone: defaultdict[str, list[str]] = defaultdict(list)
    for test in reversed(known):
        if test not in is_collected:
            gone[function_of(test)].append(test)
    last = {function_of(test): test for test in known}

    def stand_in(test: str) -> str:
        function = function_of(test)
        return gone[function].pop() if gone[function] else last.get(function, test)

    return [test if test in is_known else stand_in(test) for test in collected]


class NodeIds:
    """`known` are those of the unmutated code. An item keeps the id that it is first given."""

    def __init__(self, setup: Setup, known: Sequence[str]) -> None:
        self._setup, self._known, self._is_known = setup, known, frozenset(known)
        self._given: dict[pytest.Item, str] = {}

    def _rewritten(self, tests: Sequence[str]) -> list[str]:
        tests = [test.replace(self._setup.copy, ".") for test in tests]
        for root in self._setup.roots:
            tests = [test.replace(root, "") for test in tests]
        secrets = Secrets([*self._setup.secrets, *secret_values(variables())])
        return stable_ids(
            [each if each in self._is_known else secrets.removed_from_id(each) for each in tests], self._known
        )

    def of(self, items: Sequence[pytest.Item]) -> list[str]:
        new = [item for item in items if item not in self._given]
        ids = [item.nodeid for item in new]
        self._given.update(zip(new, ids if self._is_known.issuperset(ids) else self._rewritten(ids), strict=True))
        return [self._given[item] for item in items]
