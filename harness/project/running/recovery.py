"""Keeping verdicts true where mutants can spoil what is not put back: a server, or an allowed path.

There the results of a batch stand only once the original has passed the whole suite after it. If that fails, it gets
a new session, and then `--reset` runs. The batch is then done again one by one, to find what does the damage.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Protocol, TypeVar

from harness.errors import BaselineError, HarnessError, IncompleteError, StoppedError, UsageError
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.judge import OriginalFails
from harness.project.running.records import Result, Tests, Trial
from harness.results.record import Verdict
from harness.wording import some

T = TypeVar("T")


class Recovering(Protocol):
    may_have_spoiled: bool

    def control(self, candidate: Candidate, tests: Tests) -> Trial: ...

    def forget(self) -> None:
        """Drop all that was learnt or set up on the damaged server."""

    def turn(self) -> AbstractContextManager[None]: ...

    def reset(self) -> bool: ...


_Task = Callable[[Candidate], T]
_CarefulTask = Callable[[Candidate, Callable[[], None]], T]


def _failed_control(candidate: Candidate, failure: Result) -> HarnessError:
    name, mutant = failure.test or "the suite", candidate.mutant.id
    if failure.verdict is Verdict.BLOCKED:
        return UsageError(f"in {name} the unmutated code {failure.evidence}, which it did not do at first")
    if failure.verdict is Verdict.KILLED:
        return BaselineError(
            f"{name} is flaky, so no verdict can be trusted. It passed on the unmutated code, and failed on it after "
            f"mutant {mutant}: {failure.evidence}"
        )
    return IncompleteError(
        f"after mutant {mutant} the unmutated code {failure.evidence} too, in {name}, so that proves nothing; "
        f"run again on a quieter machine"
    )


def _with_passing_controls(task: _Task[T], candidate: Candidate) -> T:
    try:
        return task(candidate)
    except OriginalFails as error:
        raise _failed_control(candidate, error.failure) from None


class Recovery:
    """`spoilable` names the servers and the paths."""

    def __init__(self, runner: Recovering, spoilable: Sequence[str]) -> None:
        self._runner, self._spoilable = runner, spoilable

    def is_sound(self, candidate: Candidate) -> bool:
        """Return whether the original passes the whole suite, if a mutant may have changed that."""
        may_have_spoiled, self._runner.may_have_spoiled = self._runner.may_have_spoiled, False
        return not may_have_spoiled or not self._runner.control(candidate.at_import(), None).failure

    def restore(self, suspects: Sequence[Candidate]) -> None:
        """Return once the original has passed the whole suite under plain pytest."""
        runner, plain = self._runner, Candidate(suspects[0].mutant, Stage.START)
        runner.may_have_spoiled = False
        # A session that fails may still clear up as it ends.
        failure = runner.control(plain, None).failure and runner.control(plain, None).failure
        if failure and not runner.reset():
            advice = "Repair that, and add --reset COMMAND so that the audit can repair it next time"
            raise self._stopped(suspects, failure, advice)
        if failure and (failure := runner.control(plain, None).failure):
            raise self._stopped(suspects, failure, "The --reset command did not repair that")

    def _stopped(self, suspects: Sequence[Candidate], failure: Result, advice: str) -> StoppedError:
        ids = [each.mutant.id for each in suspects]
        who = f"mutant {ids[0]}" if len(ids) == 1 else f"one of the mutants {some(ids, 16)}"
        return StoppedError(
            f"{who} has spoiled {some(self._spoilable, 3)}: since it ran, the unmutated code fails "
            f"{failure.test or 'the suite'}, in a new session too ({failure.evidence}). {advice}"
        )

    def each(self, batch: Sequence[Candidate], task: _Task[T], careful_task: _CarefulTask[T]) -> Iterator[T]:
        """Yield what `task` gives for each. A mutant that does damage gets `careful_task`, with a way to restore."""
        if self._spoilable:
            with self._runner.turn():
                yield from self._on_sound_server(batch, task, careful_task)
        else:
            yield from (_with_passing_controls(task, candidate) for candidate in batch)

    def _on_sound_server(
        self, batch: Sequence[Candidate], task: _Task[T], careful_task: _CarefulTask[T]
    ) -> Iterator[T]:
        with suppress(OriginalFails):
            outcomes = [task(candidate) for candidate in batch]
            if self.is_sound(batch[-1]):
                yield from outcomes
                return
        self._runner.forget()
        self.restore(batch)
        if len(batch) > 1:
            for candidate in batch:
                yield from self._on_sound_server([candidate], task, careful_task)
        else:
            yield _with_passing_controls(lambda spoiler: careful_task(spoiler, partial(self.restore, batch)), batch[0])
