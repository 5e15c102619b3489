"""One mutant's way to its verdict. docs/verdicts.md has the rules that it follows."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.records import Result, Shown, Tests, Trial, detected_record, flaky_record, survivor_record
from harness.results.record import Record, Verdict

# A mutant that ends so many processes without a kill is likely to end all the others too.
_MOST_POSTPONED = 3


class Process(Protocol):
    """What the judge needs of `process.Process`: a fork of an unmutated session, which serves one mutant."""

    def search(self, tests: Tests) -> Trial:
        """Run these up to the first failure. A test that takes long is stopped early, so that is only a suspicion."""

    def run(self, tests: Tests, *, ends_session: bool = False) -> Trial:
        """Run these up to the first failure, with the full time limit, and with Hypothesis drawing for itself."""

    def original_passes(self, tests: Sequence[str]) -> bool:
        """Take the mutant out and run these. False also if it cannot be taken out."""


class Runner(Protocol):
    """What the judge needs of `runner.Runner`."""

    def process(self, candidate: Candidate, tests: Tests) -> AbstractContextManager[Process]:
        """Start one with the mutant in it, at the candidate's stage, to run these tests."""

    def control(self, candidate: Candidate, tests: Tests) -> Trial:
        """Run these on the original, in a new process from the same checkpoint."""

    def can_run_alone(self, candidate: Candidate, tests: tuple[str, ...]) -> bool:
        """Return whether the original passes when pytest is given just these ids."""

    def draws_as_alone(self, candidate: Candidate, test: str) -> bool:
        """Return whether it gets the same examples whatever else is collected. Hypothesis draws on loaded modules."""


class Passed(NamedTuple):
    """A mutant has passed the tests that reach it. Its `record` holds once it has passed the whole suite too."""

    record: Record


class OriginalFails(Exception):
    """The unmutated code fails where it has passed before, so no failure proves anything."""

    def __init__(self, failure: Result) -> None:
        self.failure = failure


def judge(candidate: Candidate, guesses: Sequence[str], runner: Runner) -> Record | Passed:
    """Search its tests for a failure, and confirm that. `guesses` are those that are most likely to kill it.

    A doubt is a failure that could not be confirmed.
    """
    searches: list[Trial] = []
    postponed: list[Trial] = []
    doubts = 0
    waiting = deque(_rounds(candidate, guesses))
    while waiting and len(postponed) + doubts < _MOST_POSTPONED:
        search, shown = _search(candidate, waiting.popleft(), runner)
        searches.append(search)
        if not search.failure:
            continue
        # A test that hangs, dies or is refused something waits while the others look for a kill.
        if search.failure.test and not search.has_killed:
            postponed.append(search)
        elif shown := shown or _confirm(candidate, search, runner):
            return detected_record(candidate, searches, shown)
        else:
            doubts += 1
        if search.untried:
            waiting.appendleft(search.untried)

    for search in sorted(postponed, key=_precedence):
        if shown := _confirm(candidate, search, runner):
            return detected_record(candidate, searches, shown)

    if waiting or any(_leaves_doubt(candidate, search, runner) for search in searches):
        return judge_plainly(candidate, runner)
    record = survivor_record(candidate, searches)
    # One that runs at import has just met the whole suite.
    return record if candidate.tests is None else Passed(record)


def _rounds(candidate: Candidate, guesses: Sequence[str]) -> list[Tests]:
    """Return the tests for each process of a search. One that imports the mutant starts sooner with few to collect."""
    first = tuple(guesses)
    if candidate.tests is None:
        return [first, None] if first else [None]
    rest = tuple(test for test in candidate.tests if test not in first)
    return list(filter(None, [first + rest] if candidate.stage is Stage.COLLECTED else [first, rest]))


def _precedence(search: Trial) -> int:
    return list(Verdict).index(search.failures[0].verdict)


def _leaves_doubt(candidate: Candidate, search: Trial, runner: Runner) -> bool:
    """For a search that has shown nothing. Return whether it had a failure that cannot be explained."""
    if not search.failure:
        return False
    # A test that needs others fails without them whatever the code. It has its say in the run of the whole suite.
    return not search.tests or candidate.tests is None or runner.can_run_alone(candidate, search.tests)


def _search(candidate: Candidate, tests: Tests, runner: Runner) -> tuple[Trial, Shown | None]:
    """If the very first test kills, that is the killer alone in a new process already, and need only be repeated."""
    with runner.process(candidate, tests) as process:
        search = process.search(tests)
        if not (tests and search.has_killed and len(search.tests) == 1):
            return search, None
        again = process.run(search.tests).failure
        if not (again and again.test):
            return search, None
        is_controlled = process.original_passes(search.tests)
    if not _original_passes(candidate, search.tests, runner, is_controlled=is_controlled):
        return search, None
    return search, Shown(search.tests, search) if runner.draws_as_alone(candidate, search.tests[0]) else None


def _original_passes(candidate: Candidate, tests: tuple[str, ...], runner: Runner, *, is_controlled: bool) -> bool:
    """A control in the mutant's own process is not enough: it may pass only because the test has run there before."""
    return (is_controlled or not runner.control(candidate, tests).failure) and runner.can_run_alone(candidate, tests)


def _confirm(candidate: Candidate, search: Trial, runner: Runner) -> Shown | None:
    """Show the search's failure again in a new process: with the killer alone, or else after the tests before it."""
    failure = search.failures[0]
    if failure.has_died:
        # A library that was started before the fork may end it, as macOS's frameworks do.
        candidate = Candidate(candidate.mutant, Stage.START, candidate.tests)
    if not failure.test:
        return _show(candidate, search.uncollected[:1], failure, runner) if search.uncollected else None
    alone = candidate if runner.draws_as_alone(candidate, failure.test) else candidate.at_import()
    shown = _show(alone, (failure.test,), failure, runner)
    if shown or len(search.tests) == 1 or candidate.tests is None:
        return shown
    # Only a session that collects just these runs them in the order that plain pytest would.
    return _show(candidate.at_import(), search.tests, failure, runner)


def _show(candidate: Candidate, tests: tuple[str, ...], suspected: Result, runner: Runner) -> Shown | None:
    """Return None unless the last of these tests fails on the mutant in a new process, and the original passes."""
    with runner.process(candidate, tests) as process:
        trial = process.run(tests, ends_session=suspected.in_teardown)
        # A plugin may have put them in another order, and then the killer is not the last.
        if not trial.failure or trial.tests not in (tests, ()):
            return None
        is_controlled = process.original_passes(tests)
    return Shown(tests, trial) if _original_passes(candidate, tests, runner, is_controlled=is_controlled) else None


def judge_once(candidate: Candidate, runner: Runner) -> Record:
    """For a command of the user's, which starts afresh and runs all of its tests."""
    plain = Candidate(candidate.mutant, Stage.START)
    with runner.process(plain, None) as process:
        trial = process.run(None, ends_session=True)
    return detected_record(plain, [trial], Shown((), trial)) if trial.failure else survivor_record(plain, [trial])


def judge_plainly(candidate: Candidate, runner: Runner, after_each: Callable[[], None] = lambda: None) -> Record:
    """In any doubt a new pytest decides, with the whole suite in order. `after_each` can restore a server."""
    plain, trials = Candidate(candidate.mutant, Stage.START), []
    for _ in range(2):
        with runner.process(plain, None) as process:
            trials.append(process.run(None, ends_session=True))
        after_each()
        if not trials[-1].failure:
            return flaky_record(candidate, trials) if trials[0].failure else survivor_record(candidate, trials)
    if failure := runner.control(plain, None).failure:
        raise OriginalFails(failure)
    return detected_record(candidate, trials, Shown((), trials[0]))
