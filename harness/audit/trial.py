"""Mutants through all of their steps, in as many workers as it takes."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from harness.audit.outcome import MutantOutcome
from harness.audit.subject import Subject
from harness.audit.verdict import Observation, Trouble, Verdict, verdict_of
from harness.audit.worker import Channel, Worker, WorkerLost, forked
from harness.errors import IncompleteError
from harness.mutants.mutant import Mutant

# A sleeper costs a wall-clock limit at every step, and after this many there is little left to learn.
_MOST_STALLS = 2


class _Order(NamedTuple):
    mutant: Mutant | None
    steps: tuple[int, ...]
    hung_before: bool
    batch: int


def _carry_out(subject: Subject, order: _Order, channel: Channel) -> None:
    unsent: list[Observation] = []

    def report(seen: Observation) -> None:
        unsent.append(seen)
        if len(unsent) == order.batch or seen.step == order.steps[-1]:
            channel.send(unsent)
            unsent.clear()

    subject.attempt(order.mutant, order.steps, order.hung_before, channel.send, report)


def _take_orders(subject: Subject, channel: Channel) -> None:
    while True:
        _carry_out(subject, channel.recv(), channel)


class Bench(ExitStack):
    """Keeps one worker until it is lost. Mutants that could disturb each other each need their own bench."""

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject
        self._worker: Worker | None = None

    def _give(self, order: _Order) -> Worker:
        if self._worker is None:
            self._worker = self.enter_context(forked(partial(_take_orders, self._subject)))
        self._worker.channel.send(order)
        return self._worker

    def _dismiss(self) -> None:
        self._worker = None
        self.close()

    def observe(self, mutant: Mutant | None, steps: Sequence[int]) -> Iterator[Observation]:
        """A worker's death ends one step only: the next worker goes on from the following one."""
        subject = self._subject
        pending, batch, hung_before, stalls = deque(steps), subject.batch, False, 0
        while pending and stalls < _MOST_STALLS:
            worker = self._give(_Order(mutant, tuple(pending), hung_before, batch))
            try:
                trouble: Trouble | None = worker.receive(subject.budget(None, False))
            except WorkerLost as lost:
                trouble = lost.trouble
            if trouble:
                self._dismiss()
                trouble = trouble._replace(detail=f"{trouble.detail}, while loading")
                yield from (Observation(step, trouble=trouble) for step in pending)
                return
            try:
                while pending:
                    for seen in worker.receive(subject.budget(pending[0], hung_before)):
                        pending.popleft()
                        hung_before |= seen.verdict is Verdict.HUNG
                        yield seen
            except WorkerLost as lost:
                self._dismiss()
                if batch > 1:
                    # Any step of the batch may be to blame, so they are tried again one by one.
                    batch = 1
                    continue
                hung_before |= lost.trouble.verdict is Verdict.HUNG
                stalls += lost.trouble.stalled
                yield Observation(pending.popleft(), trouble=lost.trouble)

    def judge(self, mutant: Mutant) -> MutantOutcome:
        observations = list(self.observe(mutant, self._subject.steps(mutant)))
        if verdict_of(observations) is Verdict.HUNG:
            self._confirm_hang(mutant, next(seen for seen in observations if seen.trouble))
        return MutantOutcome.of(mutant, observations)

    def _confirm_hang(self, mutant: Mutant, hang: Observation) -> None:
        self._dismiss()
        [control] = self.observe(None, [hang.step])
        self._dismiss()
        if control.trouble:
            raise IncompleteError(
                f"mutant {mutant.id} ran past its budget, but right afterwards the unmutated code "
                f"{control.trouble.detail} too, so the hang proves nothing; run again on a quieter machine"
            )
