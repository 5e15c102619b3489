"""One mutant through all of its steps, in as many fresh workers as it takes."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

from harness.audit.outcome import MutantOutcome
from harness.audit.subject import Subject
from harness.audit.verdict import Observation, Trouble, Verdict, verdict_of
from harness.audit.worker import Channel, WorkerLost, forked
from harness.errors import IncompleteError
from harness.mutants.mutant import Mutant

# A sleeper costs a wall-clock limit at every step, and after this many there is little left to learn.
_MOST_STALLS = 2


def _attempt(
    subject: Subject, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, channel: Channel
) -> None:
    subject.attempt(mutant, steps, hung_before, channel.send)


def observe(subject: Subject, mutant: Mutant | None, steps: Sequence[int]) -> Iterator[Observation]:
    """A worker's death ends one step only: the next worker goes on from the following one."""
    pending, hung_before, stalls = deque(steps), False, 0
    while pending and stalls < _MOST_STALLS:
        with forked(partial(_attempt, subject, mutant, tuple(pending), hung_before)) as worker:
            try:
                trouble: Trouble | None = worker.receive(subject.budget(None, False))
            except WorkerLost as lost:
                trouble = lost.trouble
            if trouble:
                trouble = trouble._replace(detail=f"{trouble.detail}, while loading")
                yield from (Observation(step, trouble=trouble) for step in pending)
                return
            try:
                while pending:
                    seen: Observation = worker.receive(subject.budget(pending[0], hung_before))
                    pending.popleft()
                    hung_before |= seen.verdict is Verdict.HUNG
                    yield seen
            except WorkerLost as lost:
                hung_before |= lost.trouble.verdict is Verdict.HUNG
                stalls += lost.trouble.stalled
                yield Observation(pending.popleft(), trouble=lost.trouble)


def try_mutant(subject: Subject, mutant: Mutant) -> MutantOutcome:
    observations = list(observe(subject, mutant, subject.steps(mutant)))
    if verdict_of(observations) is Verdict.HUNG:
        _confirm_hang(subject, mutant, next(seen for seen in observations if seen.trouble))
    return MutantOutcome.of(mutant, observations)


def _confirm_hang(subject: Subject, mutant: Mutant, hang: Observation) -> None:
    for control in list(observe(subject, None, [hang.step])):
        if control.trouble:
            raise IncompleteError(
                f"mutant {mutant.id} ran past its budget, but right afterwards the unmutated code "
                f"{control.trouble.detail} too, so the hang proves nothing; run again on a quieter machine"
            )
