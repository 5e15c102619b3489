"""Test ids that stay the same when a mutant changes a test's parameters."""

from collections import defaultdict
from collections.abc import Sequence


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
