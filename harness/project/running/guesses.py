"""Which tests to try first on a mutant. A wrong guess costs time, and changes no verdict."""

from collections import defaultdict
from collections.abc import Sequence

from harness.project.clean_run.coverage import Candidate
from harness.project.plugin.node_ids import function_of
from harness.project.shortcuts import Shortcut
from harness.results.record import Record

_MOST_KILLERS, _MOST_FUNCTIONS = 12, 3
_MOST_GUESSES = 200


class Guesses:
    """A test that has killed one mutant is likely to kill its neighbours, and so are its function's other cases."""

    def __init__(self, suite: Sequence[str]) -> None:
        self._killers: list[str] = []
        self._cases: defaultdict[str, list[str]] = defaultdict(list)
        for test in suite:
            self._cases[function_of(test)].append(test)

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
        return list(dict.fromkeys([*killers, *(test for each in functions for test in self._cases[each])]))[
            :_MOST_GUESSES
        ]
