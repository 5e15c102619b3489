"""Which tests to try first on a mutant. A wrong guess costs time, and changes no verdict."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from harness.project.clean_run.coverage import Candidate
from harness.project.plugin.node_ids import function_of
from harness.project.shortcuts import Shortcut
from harness.results.record import Record

_MOST_KILLERS, _MOST_FUNCTIONS = 12, 3
_MOST_GUESSES = 200


@cache
def _cases(suite: tuple[str, ...]) -> dict[str, list[str]]:
    """Return each test function's cases."""
    cases = defaultdict(list)
    for test in suite:
        cases[function_of(test)].append(test)
    return cases


class Guesses:
    """A test that has killed one mutant is likely to kill its neighbours, and so are its function's other cases."""

    def __init__(self, suite: Sequence[str]) -> None:
        self._killers: list[str] = []
        self._suite = tuple(suite)

    def learn_from(self, record: Record) -> None:
        if record.kills and len(record.shown_by or ()) == 1 and Shortcut.NEIGHBOURS_KILLERS.is_on:
            self._killers = list(dict.fromkeys([*record.kills, *self._killers]))

    def of(self, candidate: Candidate, last_killer: str | None) -> list[str]:
        """`last_killer` is its own, from an earlier audit."""
        known = filter(None, dict.fromkeys([last_killer, *self._killers]))
        killers = [test for test in known if candidate.tests is None or test in candidate.tests][:_MOST_KILLERS]
        if candidate.tests is not None:
            return killers
        # Collecting one case of a function costs as much as collecting them all.
        functions = list(dict.fromkeys(map(function_of, killers)))[:_MOST_FUNCTIONS]
        cases = [test for function in functions for test in _cases(self._suite)[function]]
        return list(dict.fromkeys([*killers, *cases]))[:_MOST_GUESSES]
