"""Tasks spread over the cores. A pool's processes last, and never run a mutant's code themselves."""

import pickle
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

from harness.errors import HarnessError, IncompleteError, describe
from harness.runtime.supervision import Link
from harness.runtime.worker import Channel, forked

C = TypeVar("C")
T = TypeVar("T")
R = TypeVar("R")


def _fit_to_send(error: Exception) -> Exception:
    """Itself if it can be pickled, so that the caller can catch it. Its traceback goes along as a note."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(describe(error))
    if not isinstance(error, HarnessError):
        copy.add_note(f"In a pool process:\n{trace}")
    return copy


def _serve(open_context: Callable[[], AbstractContextManager[Any]], channel: Channel) -> None:
    try:
        with open_context() as context:
            while True:
                task, item = channel.recv()
                channel.send((task(context, item), None))
    except Exception as error:
        channel.send((None, _fit_to_send(error)))


_KILLED = "a worker process was killed from outside; run again"


def _send(channel: Link, task: Callable[[Any, Any], object], item: object) -> None:
    try:
        channel.send((task, item))
    except OSError:
        # It may have said why it ended.
        _result(channel)
        raise IncompleteError(_KILLED) from None


def _result(channel: Link) -> Any:
    try:
        result, error = channel.recv()
    except (EOFError, OSError):
        raise IncompleteError(_KILLED) from None
    if error:
        raise error
    return result


class Pool(ExitStack, Generic[C]):
    """Each process is forked when it is first needed, opens a context of its own, and gives that to its tasks."""

    def __init__(self, open_context: Callable[[], AbstractContextManager[C]], jobs: int) -> None:
        super().__init__()
        self._open_context, self.jobs = open_context, jobs
        self._channels: list[Link] = []

    def map(
        self, task: Callable[[C, T], R], items: Sequence[T], on_done: Callable[[R], object] = lambda result: None
    ) -> list[R]:
        """The results, in the items' order. `on_done` gets each as it comes. Tasks and items are pickled."""
        while len(self._channels) < min(self.jobs, len(items)):
            self._channels.append(self.enter_context(forked(partial(_serve, self._open_context), trusted=True)).channel)
        waiting = iter(enumerate(items))
        busy: dict[int, tuple[Link, int]] = {}
        results: dict[int, R] = {}

        def give_work(channel: Link) -> None:
            if following := next(waiting, None):
                _send(channel, task, following[1])
                busy[channel.fileno()] = channel, following[0]

        for channel in self._channels:
            give_work(channel)
        while busy:
            ready = wait(list(busy))
            for channel, index in [busy.pop(descriptor) for descriptor in list(busy) if descriptor in ready]:
                results[index] = _result(channel)
                give_work(channel)
                on_done(results[index])
        return [results[index] for index in range(len(items))]

    def for_each(self, task: Callable[[C, None], R]) -> list[R]:
        """Once in each process that has been started."""
        return self.map(task, [None] * len(self._channels))


def _call(calls: Sequence[Callable[[], R]], index: int) -> R:
    return calls[index]()


def in_parallel(
    task: Callable[[T], R], items: Sequence[T], jobs: int, on_done: Callable[[R], object] = lambda result: None
) -> list[R]:
    """`Pool.map` for a task and items that are inherited, and so need not be fit to pickle."""
    calls = [partial(task, item) for item in items]
    with Pool(lambda: nullcontext(calls), jobs) as pool:
        return pool.map(_call, range(len(calls)), on_done)


@contextmanager
def in_background(task: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Start `task` in a process of its own. Call what this yields to wait for the result."""
    with forked(partial(_serve, lambda: nullcontext([task])), trusted=True) as worker:
        _send(worker.channel, _call, 0)
        yield partial(_result, worker.channel)
