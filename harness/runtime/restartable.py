"""A worker, or anything else with a process in it, that is started when it is needed and again after it is lost."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Generic, TypeVar

T = TypeVar("T")


class Restartable(ExitStack, Generic[T]):
    """Closing it stops what runs. The next `get` starts afresh."""

    def __init__(self, start: Callable[[], AbstractContextManager[T]]) -> None:
        super().__init__()
        self._start = start
        self._running: list[T] = []

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def get(self) -> T:
        if not self._running:
            self._running.append(self.enter_context(self._start()))
            self.callback(self._running.clear)
        return self._running[0]
