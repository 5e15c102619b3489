"""Mutants through all of their steps, in as many workers as it takes."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from harness.audit.subject import Unsuited, Way
from harness.audit.verdict import Observation, Trouble, Verdict
from harness.audit.worker import Channel, Worker, WorkerLost, forked
from harness.mutants.mutant import Mutant

# A sleeper costs a wall-clock limit at every step, and after this many there is little left to learn.
_MOST_STALLS = 2
# Likewise for a mutant that costs a new worker at every one of hundreds of steps.
_MOST_LOSSES = 25


class _Order(NamedTuple):
    mutant: Mutant | None
    steps: tuple[int, ...]
    hung_before: bool
    batch: int
    first_kill: bool


class _Enough(Exception):
    """Ends an attempt at its first detection."""


def _carry_out(way: Way, order: _Order, channel: Channel) -> None:
    unsent: list[Observation] = []

    def report(seen: Observation) -> None:
        unsent.append(seen)
        enough = order.first_kill and seen.verdict is not Verdict.SURVIVED
        if enough or len(unsent) == order.batch or seen.step == order.steps[-1]:
            channel.send(unsent)
            unsent.clear()
        if enough:
            raise _Enough

    try:
        with suppress(_Enough):
            way.attempt(order.mutant, order.steps, order.hung_before, channel.send, report)
    except Unsuited as unsuited:
        channel.send(unsuited)


def _take_orders(way: Way, channel: Channel) -> None:
    while True:
        _carry_out(way, channel.recv(), channel)


class Bench(ExitStack):
    """Keeps one worker until it is lost. Mutants that could disturb each other each need their own bench."""

    def __init__(self, way: Way, *, first_kill: bool = False) -> None:
        super().__init__()
        self._way, self._first_kill = way, first_kill
        self._worker: Worker | None = None

    def _load(self, order: _Order) -> Worker | Trouble:
        if self._worker is None:
            self._worker = self.enter_context(forked(partial(_take_orders, self._way)))
        try:
            self._worker.send(order)
            trouble: Trouble | Unsuited | None = self._worker.receive(self._way.budget(None, False))
        except WorkerLost as lost:
            trouble = lost.trouble
        if trouble is None:
            return self._worker
        self.dismiss()
        if isinstance(trouble, Unsuited):
            raise trouble
        return trouble._replace(detail=f"{trouble.detail}, while loading")

    def dismiss(self) -> None:
        self._worker = None
        self.close()

    def observe(self, mutant: Mutant | None, steps: Sequence[int]) -> Iterator[Observation]:
        for seen in self._observe(mutant, steps):
            yield seen
            if self._first_kill and seen.verdict is not Verdict.SURVIVED:
                return

    def _observe(self, mutant: Mutant | None, steps: Sequence[int]) -> Iterator[Observation]:
        """A worker's death ends one step only: the next worker goes on from the following one."""
        pending, batch, hung_before, stalls, losses = deque(steps), self._way.batch, False, 0, 0
        killed = False
        while pending and stalls < _MOST_STALLS and losses < _MOST_LOSSES:
            worker = self._load(_Order(mutant, tuple(pending), hung_before, batch, self._first_kill))
            if isinstance(worker, Trouble):
                yield from (Observation(step, trouble=worker) for step in pending)
                return
            try:
                while pending:
                    budget = self._way.budget(pending[0], hung_before)
                    for seen in worker.receive(budget.once_killed() if killed and not hung_before else budget):
                        killed |= seen.verdict is Verdict.KILLED
                        pending.popleft()
                        hung_before |= seen.verdict is Verdict.HUNG
                        yield seen
            except WorkerLost as lost:
                self.dismiss()
                if batch > 1:
                    # Any step of the batch may be to blame, so they are tried again one by one.
                    batch = 1
                    continue
                hung_before |= lost.trouble.verdict is Verdict.HUNG
                stalls, losses = stalls + lost.trouble.stalled, losses + 1
                yield Observation(pending.popleft(), trouble=lost.trouble)
