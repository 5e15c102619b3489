"""Mutants through all of the cases, in as many workers as it takes."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from harness.audit.attempt import MOST_LOSSES, MOST_STALLS
from harness.audit.verdict import Observation, Trouble, Verdict
from harness.reference.baseline import Baseline, trouble_from
from harness.reference.loader import LoadedStabilizer
from harness.runtime.budget import MIB, Budget, CpuTimer
from harness.runtime.supervision import Cause, Worker, WorkerLost
from harness.runtime.worker import Channel, forked

MEMORY = 256 * MIB
# A message costs more than a quick case does.
_CASES_TO_A_MESSAGE = 100


def _budget(took: float = 0) -> Budget:
    # The work meter stops endless loops, so the CPU timer is a backstop and never needs tightening.
    return Budget.after(took, took, MEMORY)


class _Order(NamedTuple):
    text: str
    cases: tuple[int, ...]
    batch: int


class CaseRunner(ExitStack):
    """Keeps one worker until it is lost. Mutants that could disturb each other each need a runner of their own."""

    def __init__(self, baselines: Sequence[Baseline], invariants: Sequence[str], *, first_kill: bool) -> None:
        super().__init__()
        self._baselines, self._invariants, self._first_kill = baselines, invariants, first_kill
        self._worker: Worker | None = None

    def _is_enough(self, seen: Observation) -> bool:
        return self._first_kill and seen.verdict is not Verdict.SURVIVED

    def _carry_out(self, order: _Order, channel: Channel) -> None:
        try:
            with CpuTimer(_budget().cpu):
                stabilizer = LoadedStabilizer(order.text)
        except BaseException as error:
            channel.send(trouble_from(error))
            return
        channel.send(None)
        unsent = []
        for case in order.cases:
            baseline = self._baselines[case]
            seen = baseline.observe(case, baseline.run(stabilizer, _budget(baseline.cpu).cpu), self._invariants)
            unsent.append(seen)
            if self._is_enough(seen) or len(unsent) == order.batch or case == order.cases[-1]:
                channel.send(unsent)
                unsent = []
            if self._is_enough(seen):
                return

    def _take_orders(self, channel: Channel) -> None:
        while True:
            self._carry_out(channel.recv(), channel)

    def _load(self, order: _Order) -> Worker | Trouble:
        self._worker = self._worker or self.enter_context(forked(self._take_orders))
        try:
            self._worker.send(order)
            trouble: Trouble | None = self._worker.receive(_budget().as_backstop())
        except WorkerLost as lost:
            trouble = Trouble.of(lost)
        if trouble is None:
            return self._worker
        self.dismiss()
        return trouble._replace(detail=f"{trouble.detail}, while loading")

    def dismiss(self) -> None:
        self._worker = None
        self.close()

    def observe(self, text: str, cases: Sequence[int]) -> Iterator[Observation]:
        for seen in self._observe(text, cases):
            yield seen
            if self._is_enough(seen):
                return

    def _observe(self, text: str, cases: Sequence[int]) -> Iterator[Observation]:
        """A worker's death ends one case only: the next worker goes on from the following one."""
        pending, batch, stalls, losses = deque(cases), _CASES_TO_A_MESSAGE, 0, 0
        while pending and stalls < MOST_STALLS and losses < MOST_LOSSES:
            worker = self._load(_Order(text, tuple(pending), batch))
            if isinstance(worker, Trouble):
                yield from (Observation(case, trouble=worker) for case in pending)
                return
            try:
                while pending:
                    for seen in worker.receive(_budget(self._baselines[pending[0]].cpu).as_backstop()):
                        pending.popleft()
                        yield seen
            except WorkerLost as lost:
                self.dismiss()
                if batch > 1:
                    # Any case of the batch may be to blame, so they are tried again one by one.
                    batch = 1
                    continue
                losses += 1
                if lost.cause is Cause.WALL_CLOCK:
                    stalls += 1
                yield Observation(pending.popleft(), trouble=Trouble.of(lost))
