"""Mutants through all of the cases, in as many workers as it takes."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.results.record import Verdict
from harness.runtime.budget import MIB, MOST_LOSSES, MOST_STALLS, Budget, CpuTimer
from harness.runtime.restartable import Restartable
from harness.runtime.supervision import Cause, Worker, WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.reference.baseline import Baseline, Crash, Observation
from harness.sandpile.reference.judge import Judge
from harness.sandpile.reference.loader import LoadedStabilizer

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


class CaseRunner:
    """Keeps one worker until it is lost. Mutants that could disturb each other each need a runner of their own."""

    def __init__(self, baselines: Sequence[Baseline], judge: Judge, *, first_kill: bool) -> None:
        self._baselines, self._judge, self._first_kill = baselines, judge, first_kill
        self.worker = Restartable(lambda: forked(self._take_orders))

    def _is_enough(self, seen: Observation) -> bool:
        return bool(seen.erratic or seen.stuck) or (self._first_kill and seen.verdict is not Verdict.SURVIVED)

    def _carry_out(self, order: _Order, channel: Channel) -> None:
        try:
            with CpuTimer(_budget().cpu):
                stabilizer = LoadedStabilizer(order.text)
        except BaseException as error:
            channel.send(Crash.of(error))
            return
        channel.send(None)
        unsent = []
        for case in order.cases:
            baseline = self._baselines[case]
            cpu = _budget(baseline.cpu).cpu
            seen = self._judge.observe(case, baseline, stabilizer, baseline.run(stabilizer, cpu), cpu)
            unsent.append(seen)
            if self._is_enough(seen) or len(unsent) == order.batch or case == order.cases[-1]:
                channel.send(unsent)
                unsent = []
            if self._is_enough(seen):
                return

    def _take_orders(self, channel: Channel) -> None:
        while True:
            self._carry_out(channel.recv(), channel)

    def _load(self, order: _Order) -> Worker | Crash:
        worker = self.worker.get()
        try:
            worker.send(order)
            crash: Crash | None = worker.receive(_budget().as_backstop())
        except WorkerLost as lost:
            crash = Crash.of(lost)
        if crash is None:
            return worker
        self.worker.close()
        return crash._replace(detail=f"{crash.detail}, while loading")

    def observe(self, text: str, cases: Sequence[int], batch: int = _CASES_TO_A_MESSAGE) -> Iterator[Observation]:
        for seen in self._observe(text, cases, batch):
            yield seen
            if self._is_enough(seen):
                return

    def _observe(self, text: str, cases: Sequence[int], batch: int) -> Iterator[Observation]:
        """A worker's death ends one case only: the next worker goes on from the following one."""
        pending, stalls, losses = deque(cases), 0, 0
        while pending and stalls < MOST_STALLS and losses < MOST_LOSSES:
            worker = self._load(_Order(text, tuple(pending), batch))
            if isinstance(worker, Crash):
                yield from (Observation(case, crash=worker) for case in pending)
                return
            try:
                while pending:
                    for seen in worker.receive(_budget(self._baselines[pending[0]].cpu).as_backstop()):
                        pending.popleft()
                        yield seen
            except WorkerLost as lost:
                self.worker.close()
                if batch > 1:
                    # Any case of the batch may be to blame, so they are tried again one by one.
                    batch = 1
                    continue
                losses += 1
                if lost.cause is Cause.WALL_CLOCK:
                    stalls += 1
                yield Observation(pending.popleft(), crash=Crash.of(lost))
