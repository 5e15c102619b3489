"""Mutants taken step by step to their verdicts, by the schedule, on a runner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from harness.project.clean_run.coverage import Candidate
from harness.project.running.records import Rules
from harness.project.running.schedule import Passed, failed_control, next_step
from harness.project.running.trial import Purpose, Request, Tests, Trial
from harness.project.shortcuts import Shortcut
from harness.results.record import Record
from harness.results.verdict import Verdict

_CONTROL_REPEATS = 2


class Unsuited(Exception):
    """From this checkpoint, a run might not give what plain pytest would."""


class Running(Protocol):
    def run(self, candidate: Candidate, request: Request) -> Trial:
        """Carry out the request from the candidate's checkpoint. It may raise Unsuited, but not at `Stage.START`."""

    def distrust(self, test: str | None) -> None:
        """The original has failed this test, so drop whatever the runs so far have shared."""


class _Waiting(NamedTuple):
    candidate: Candidate
    trials: tuple[Trial, ...]
    request: Request


def judge(candidates: Sequence[Candidate], runner: Running, rules: Rules) -> Iterator[Record | Passed | Candidate]:
    """Those with the same checkpoint are judged together, from the latest stage to the earliest.

    One that has been given a `recheck` comes back, since it needs a later checkpoint than those still to be searched.
    """
    groups = defaultdict(list)
    for candidate in candidates:
        groups[candidate.start].append(candidate)
    while groups:
        for outcome in _judge_together(groups.pop(min(groups, key=lambda start: (-start.stage, start))), runner, rules):
            if isinstance(outcome, Candidate) and not outcome.recheck:
                groups[outcome.start].append(outcome)
            else:
                yield outcome


def _judge_together(group: Sequence[Candidate], runner: Running, rules: Rules) -> Iterator[Record | Passed | Candidate]:
    waiting: list[_Waiting] = []
    advanced: list[tuple[Candidate, tuple[Trial, ...]]] = [(candidate, ()) for candidate in group]
    while True:
        for candidate, trials in advanced:
            if isinstance(step := next_step(candidate, trials, rules), Request):
                waiting.append(_Waiting(candidate, trials, step))
            else:
                yield step
        if not waiting:
            return
        waiting.sort(key=_priority)
        first, advanced = waiting.pop(0), []
        try:
            trial = _run(first.candidate, first.request, runner, rules)
        except Unsuited:
            yield first.candidate.earlier()
            continue
        served = [each for each in waiting if _serves(first.request, trial, each.request)]
        waiting = [each for each in waiting if each not in served]
        advanced = [(each.candidate, (*each.trials, trial)) for each in (first, *served)]


def _priority(waiting: _Waiting) -> tuple[int, int]:
    """Return its place in the queue. All that can use the present process goes before what needs a new one."""
    request, trials = waiting.request, waiting.trials
    if request.purpose is Purpose.REPEAT:
        return 0, 0
    if request.purpose is Purpose.CONTROL:
        # A proof in a new process holds with any control. The longest go first, since they serve for others too.
        is_proven = any(each.was_new and each.is_in_order for each in trials if each.purpose is not Purpose.CONTROL)
        return 4 if is_proven or not trials[-1].is_reusable else 2, -len(request.tests or ())
    return 3 if request.needs_new_process else 1, 0


def _starts_with(tests: Tests, start: Tests) -> bool:
    return tests is not None and start is not None and tests[: len(start)] == start


def _serves(done: Request, trial: Trial, wanted: Request) -> bool:
    """Return whether that was a control which answers this request too. A pass does so for any start of it."""
    if not (done.purpose is wanted.purpose is Purpose.CONTROL and Shortcut.SHARED_CONTROLS.is_on):
        return False
    return done.tests == wanted.tests or (not trial.failures and _starts_with(done.tests, wanted.tests))


def _run(candidate: Candidate, request: Request, runner: Running, rules: Rules) -> Trial:
    trial = runner.run(candidate, request)
    if request.purpose is not Purpose.CONTROL or not trial.failures:
        return trial
    failure = trial.failures[0]
    if failure.verdict is Verdict.KILLED and not rules.spoilable:
        again = [runner.run(candidate, request._replace(needs_new_process=True)) for _ in range(_CONTROL_REPEATS)]
        # New processes all start alike, so if only some of them fail, that is chance.
        if len({bool(each.failures) for each in (trial, *again) if each.was_new}) > 1:
            raise failed_control(candidate, failure)
    runner.distrust(failure.test)
    return trial
