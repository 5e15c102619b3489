"""Progress through the stages of a project's audit, with the survivors so far and a guess at the time left."""

import time
from collections.abc import Sequence

from harness.progress import Progress
from harness.wording import counted, some

# Survivors seldom need more runs than this, since they share them.
_MOST_CONFIRMING_RUNS = 10


def holding_up(slow_steps: Sequence[str]) -> list[str]:
    return [f"waiting for {some(sorted(set(slow_steps)), 2)}"] if slow_steps else []


class Forecast:
    """`session_seconds` is what one more run of the suite adds to the audit's time. `latest` is a result to show."""

    def __init__(self, progress: Progress, session_seconds: float) -> None:
        self._progress, self._session_seconds = progress, session_seconds
        self.survivors = self.done = 0
        self.latest = ""
        self._stage, self._total, self._began = "", 0, 0.0

    def begin(self, stage: str, total: int) -> None:
        self._stage, self._total, self._began = stage, total, time.monotonic()
        self.done = 0
        self.show(())

    def _seconds_left(self) -> float | None:
        if not self.done:
            return None
        in_stage = (time.monotonic() - self._began) / self.done * (self._total - self.done)
        confirming = 0 if self._stage.startswith("survivors") else min(self.survivors, _MOST_CONFIRMING_RUNS)
        return in_stage + confirming * self._session_seconds

    def show(self, slow_steps: Sequence[str]) -> None:
        remarks = [self.latest or f"{counted(self.survivors, 'survivor')} so far", *holding_up(slow_steps)]
        self._progress(self._stage, self.done, self._total, remarks=remarks, seconds_left=self._seconds_left())
