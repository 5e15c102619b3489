"""Mutants that share a session, because its set-up cannot be forked. Nothing here runs anything.

The original runs the suite in order. After each test, the mutants that reach it are swapped in and run it too. So each
meets a test with all earlier ones run, no later one, and its fixtures set up. A failure counts if it repeats, and if
the original then passes the test again. If anything else happens, the mutant gets a session of its own instead.

A mutant may spoil something that only other tests notice, and so make later mutants fail. So a kill stands only once
the original has passed the suite again in the same session. Otherwise the killed mutants are tried again, in halves.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple, Protocol

from harness.errors import StoppedError
from harness.project.clean_run.coverage import Candidate
from harness.project.running.judge import Unsuited
from harness.project.running.records import Rules, record_of
from harness.project.running.schedule import Passed
from harness.project.running.trial import Purpose, Trial
from harness.results.record import Record
from harness.results.verdict import Verdict


class Session(Protocol):
    def advance_past(self, test: str) -> None:
        """Have the original run the suite up to and including this test. Raises Unsuited if it cannot."""

    def run_mutant(self, candidate: Candidate, test: str) -> Trial:
        """Raises Unsuited if it cannot be swapped in."""

    def original_passes(self, test: str) -> bool: ...

    def end_and_check(self) -> int | None:
        """Have the original finish the suite and run it again. If that passes, return the number of the process."""

    def end(self) -> None:
        """The next advance starts a new session."""


class _Kill(NamedTuple):
    """Its failures were seen in the processes of these `sessions`."""

    candidate: Candidate
    record: Record
    sessions: set[int]


def _is_clean(trial: Trial) -> bool:
    return trial.is_reusable and all(each.verdict is Verdict.KILLED for each in trial.failures)


def _trial_of(candidate: Candidate, test: str, session: Session, rules: Rules) -> Trial:
    """Raises Unsuited if it shows nothing for certain."""
    trial = session.run_mutant(candidate, test)
    if _is_clean(trial) and not trial.failures:
        return trial
    again = session.run_mutant(candidate, test) if _is_clean(trial) else trial
    if not (_is_clean(again) and session.original_passes(test)):
        session.end()
        raise Unsuited
    # Under plain pytest, this test would not have found what it leaves behind itself.
    if not again.failures or test in rules.leaking:
        raise Unsuited
    return trial


def _outcome(candidate: Candidate, trials: Sequence[Trial], rules: Rules) -> _Kill | Passed:
    results = tuple(result for trial in trials for result in trial.results)
    search = Trial(Purpose.SEARCH, results, seconds=sum(trial.seconds for trial in trials))
    record = record_of(candidate, [search], search, rules)
    sessions = {trial.process for trial in trials if trial.failures}
    return _Kill(candidate, record, sessions) if sessions else Passed(record, may_share=True)


def _test_by_test(
    candidates: Sequence[Candidate], session: Session, rules: Rules
) -> Iterator[_Kill | Passed | Candidate]:
    trials: dict[str, list[Trial]] = {each.mutant.id: [] for each in candidates}
    waiting: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        for test in candidate.tests or ():
            waiting[test].append(candidate)
    for test in rules.in_order(waiting):
        for candidate in (each for each in waiting[test] if each.mutant.id in trials):
            so_far = trials.pop(candidate.mutant.id)
            try:
                if test not in rules.repeatable:
                    raise Unsuited
                session.advance_past(test)
                so_far.append(_trial_of(candidate, test, session, rules))
            except Unsuited:
                yield candidate.earlier()
                continue
            if (rules.first_kill and so_far[-1].failures) or (test,) == (candidate.tests or ())[-1:]:
                yield _outcome(candidate, so_far, rules)
            else:
                trials[candidate.mutant.id] = so_far


def _in_one_session(
    candidates: Sequence[Candidate], session: Session, rules: Rules
) -> Generator[Record | Passed | Candidate, None, list[Candidate]]:
    """Return those whose kill is not proven."""
    kills: list[_Kill] = []
    try:
        for outcome in _test_by_test(candidates, session, rules):
            if isinstance(outcome, _Kill):
                kills.append(outcome)
            else:
                yield outcome
        sound = session.end_and_check() if kills else None
    except StoppedError as error:
        yield from (each.record for each in kills if each.record.mutant_id not in error.suspects)
        raise
    session.end()
    yield from (each.record for each in kills if each.sessions == {sound})
    return [each.candidate for each in kills if each.sessions != {sound}]


def judge_in_shared_sessions(
    candidates: Sequence[Candidate], session: Session, rules: Rules
) -> Iterator[Record | Passed | Candidate]:
    """Each candidate has some `tests`. One that comes back needs a session of its own."""
    # With more rounds than this, sessions of their own would have cost less.
    waiting, rounds_left = [candidates], 2 + len(candidates) // 8
    while waiting:
        group = waiting.pop(0)
        unproven = yield from _in_one_session(group, session, rules)
        if unproven and rounds_left and len(group) > 1:
            half = len(group) // 2 if len(unproven) == len(group) else 0
            waiting[:0] = filter(None, (unproven[:half], unproven[half:]))
            rounds_left -= 1
        else:
            yield from (each.earlier() for each in unproven)
