"""Progress through the stages of a project's audit, with the survivors so far and the time left."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto

from harness.progress import Progress
from harness.wording import counted, some

# Survivors seldom need more runs than this, since they share them.
_MOST_CONFIRMING_RUNS = 10
_FEWEST_TO_GO_BY = 8


class Kind(Enum):
    """A mutant that runs at import may cost a hundred times as much as a usual one. An unreached one costs nothing."""

    AT_IMPORT = auto()
    USUAL = auto()
    UNREACHED = auto()


def holding_up(slow_steps: Sequence[str]) -> list[str]:
    return [f"waiting for {some(sorted(set(slow_steps)), 2)}"] if slow_steps else []


class Forecast:
    """`session_seconds` is what one more run of the suite adds to the audit's time. `latest` is a result to show.

    Of the `survivors`, the `unconfirmed` have yet to meet the whole suite.
    """

    def __init__(self, progress: Progress, session_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._progress, self._session_seconds, self._clock = progress, session_seconds, clock
        self.survivors = self.unconfirmed = 0
        self.latest = ""
        self._stage, self._began = "", 0.0
        self._total, self._done = Counter[Kind](), Counter[Kind]()
        self._work = defaultdict[Kind, float](float)

    def begin(self, stage: str, total: Counter[Kind]) -> None:
        self._stage, self._total, self._began = stage, total, self._clock()
        self._done.clear()
        self._work.clear()
        self.show(())

    def count(self, kind: Kind, work: float = 1) -> None:
        """One more is done. Its `work` may be in any unit that is the same for the whole stage."""
        self._done[kind] += 1
        self._work[kind] += work

    def _seconds_left(self) -> float | None:
        """Return None until some of each kind are done."""
        left = {kind: count for kind, count in (self._total - self._done).items() if kind is not Kind.UNREACHED}
        work_done = sum(self._work.values())
        if not work_done or any(self._done[kind] < min(_FEWEST_TO_GO_BY, count) for kind, count in left.items()):
            return None
        work_left = sum(count * self._work[kind] / self._done[kind] for kind, count in left.items())
        confirming = min(self.unconfirmed, _MOST_CONFIRMING_RUNS) * self._session_seconds
        return (self._clock() - self._began) * work_left / work_done + confirming

    def show(self, slow_steps: Sequence[str], found: str = "") -> None:
        remarks = [self.latest or f"{counted(self.survivors, 'survivor')} so far", *holding_up(slow_steps)]
        done, total = self._done.total(), self._total.total()
        self._progress(self._stage, done, total, remarks=remarks, seconds_left=self._seconds_left(), found=found)
