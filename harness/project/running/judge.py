"""Mutants taken step by step to their verdicts, by the schedule, on a runner."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from harness.project.clean_run.coverage import Candidate
from harness.project.running.records import Rules
from harness.project.running.schedule import Decision, Passed, failed_control, next_step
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


def judge(candidates: Sequence[Candidate], runner: Running, rules: Rules) -> Iterator[Record | Passed]:
    """Those with the same checkpoint are judged together, from the latest stage to the earliest."""
    groups = defaultdict(list)
    for candidate in candidates:
        groups[-candidate.stage, candidate.position].append(candidate)
    while groups:
        for outcome in _judge_together(groups.pop(min(groups)), runner, rules):
            if isinstance(outcome, Candidate):
                groups[-outcome.stage, outcome.position].append(outcome)
            else:
                yield outcome


def _judge_together(group: Sequence[Candidate], runner: Running, rules: Rules) -> Iterator[Record | Passed | Candidate]:
    """Each goes as far as its control. The controls come last, since one can serve many.

    A trial that needs a new process waits until they have had the present one.
    """
    unfinished = [(candidate, list[Trial]()) for candidate in group]
    while unfinished:
        waiting: list[tuple[Candidate, list[Trial], Request]] = []
        postponed = []
        for candidate, trials in unfinished:
            keeps_process = any(_needs_its_process(own) for _, own, _ in waiting)
            step = _advance(candidate, trials, runner, rules, keeps_process=keeps_process)
            if not isinstance(step, Request):
                yield step
            elif step.purpose is Purpose.CONTROL:
                waiting.append((candidate, trials, step))
            else:
                postponed.append((candidate, trials))
        unfinished = [(candidate, trials) for candidate, trials, _ in waiting] + postponed
        try:
            _run_controls(waiting, runner)
        except Unsuited:
            yield from (candidate.earlier() for candidate, _ in unfinished)
            return


def _needs_its_process(trials: Sequence[Trial]) -> bool:
    """Return whether a mutant that awaits its control can be confirmed only in the present process."""
    own = (trial for trial in trials if trial.purpose is not Purpose.CONTROL)
    return trials[-1].is_reusable and not any(trial.was_new and trial.is_in_order for trial in own)


def _advance(
    candidate: Candidate, trials: list[Trial], runner: Running, rules: Rules, *, keeps_process: bool
) -> Decision:
    """Run its trials, and return the first step that is not one to run now."""
    while isinstance(step := next_step(candidate, trials, rules), Request):
        if step.purpose is Purpose.CONTROL or (step.needs_new_process and keeps_process):
            break
        try:
            trials.append(runner.run(candidate, step))
        except Unsuited:
            return candidate.earlier()
    return step


def _starts_with(tests: Tests, start: Tests) -> bool:
    return tests == start or (tests is not None and start is not None and tests[: len(start)] == start)


def _run_controls(waiting: Sequence[tuple[Candidate, list[Trial], Request]], runner: Running) -> None:
    """Add its control to each one's trials. The longest go first, since a pass serves for any start of it too."""
    done: dict[Tests, Trial] = {}
    for candidate, trials, request in sorted(waiting, key=lambda each: -len(each[2].tests or ())):
        passes = (trial for tests, trial in done.items() if not trial.failures and _starts_with(tests, request.tests))
        shared = done.get(request.tests) or next(passes, None)
        if not (shared and Shortcut.SHARED_CONTROLS.is_on):
            shared = done[request.tests] = _control(candidate, request, runner)
        trials.append(shared)


def _control(candidate: Candidate, request: Request, runner: Running) -> Trial:
    control = runner.run(candidate, request)
    if not control.failures:
        return control
    failure = control.failures[0]
    if failure.verdict is Verdict.KILLED:
        again = [runner.run(candidate, request._replace(needs_new_process=True)) for _ in range(_CONTROL_REPEATS)]
        # New processes all start alike, so if only some of them fail, that is chance.
        if len({bool(trial.failures) for trial in (control, *again) if trial.was_new}) > 1:
            raise failed_control(candidate, failure)
    runner.distrust(failure.test)
    return control
