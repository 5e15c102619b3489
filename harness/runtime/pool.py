"""Tasks spread over the cores. A pool's processes last, and never run a mutant's code themselves."""

import pickle
import traceback
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from multiprocessing.connection import wait
from typing import Any, Generic, NamedTuple, TypeVar

from harness.errors import HarnessError, IncompleteError, describe
from harness.runtime.supervision import Link, Worker
from harness.runtime.worker import Channel, forked

C = TypeVar("C")
D = TypeVar("D")
T = TypeVar("T")
R = TypeVar("R")
_TICK = 0.1
_to_pool: list[Channel] = []
_numbers: list[int] = []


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


class _Enter(NamedTuple):
    """Later tasks get what this opens on the process's own context or, with None, that context again."""

    within: Callable[[Any], AbstractContextManager[Any]] | None


class _Remark(NamedTuple):
    text: str


class _Part(NamedTuple):
    """One of a task's results, of which more may follow."""

    result: Any


class _Call(NamedTuple):
    function: Callable[[], object]


def worker_number() -> int:
    """Return that of this process in its pool, from 0."""
    return _numbers[0] if _numbers else 0


def in_parent(function: Callable[[], R]) -> R:
    """From a task, have the pool's owner call it. What it starts is then no descendant of this process."""
    _to_pool[0].send((_Call(function), None))
    result: R = _to_pool[0].recv()
    return result


def _in_parts(task: Callable[[D, T], Iterable[R]], context: D, item: T) -> None:
    for part in task(context, item):
        _to_pool[0].send((_Part(part), None))


def remark(text: str) -> None:
    """From a task, for whoever watches the pool. It stands until the next, or until the task ends."""
    for channel in _to_pool:
        channel.send((_Remark(text), None))


def _serve(open_context: Callable[[], AbstractContextManager[Any]], number: int, channel: Channel) -> None:
    _to_pool[:], _numbers[:] = [channel], [number]
    try:
        with open_context() as own, ExitStack() as entered:
            context = own
            while True:
                if isinstance(order := channel.recv(), _Enter):
                    entered.close()
                    context = entered.enter_context(order.within(own)) if order.within else own
                else:
                    channel.send((order[0](context, order[1]), None))
    except Exception as error:
        channel.send((None, _fit_to_send(error)))


_KILLED = "a worker process was killed from outside; run again"


def _send(channel: Link, order: object) -> None:
    try:
        channel.send(order)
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


def _only(task: Callable[[C, T], R], context: C, item: T) -> list[R]:
    return [task(context, item)]


def _nothing(context: object, item: None) -> None:
    """Its answer shows that the process has dealt with all orders before it."""


class Pool(ExitStack, Generic[C]):
    """Each process is forked when it is first needed, opens a context of its own, and gives that to its tasks.

    `watch` is called often, with their remarks.
    """

    def __init__(self, open_context: Callable[[], AbstractContextManager[C]], jobs: int) -> None:
        super().__init__()
        self._open_context, self.jobs = open_context, jobs
        self.watch: Callable[[Sequence[str]], None] = lambda remarks: None
        self._workers: list[Worker] = []

    def _free_worker(self, busy: Collection[Worker]) -> Worker:
        if len(busy) == len(self._workers):
            serve = partial(_serve, self._open_context, len(self._workers))
            self._workers.append(self.enter_context(forked(serve, trusted=True)))
        return next(worker for worker in self._workers if worker not in busy)

    def _run(
        self, task: Callable[[Any, T], Iterable[R]], items: Sequence[T], on_start: Callable[[Worker], None]
    ) -> Iterator[tuple[int, R]]:
        """Yield each of a task's results with the index of its item."""
        waiting = deque(enumerate(items))
        busy: dict[Worker, int] = {}
        remarks: dict[Worker, str] = {}
        finished: list[tuple[int, R]] = []
        while waiting or busy or finished:
            while len(busy) < self.jobs and waiting:
                worker = self._free_worker(busy)
                busy[worker], item = waiting.popleft()
                on_start(worker)
                _send(worker.channel, (partial(_in_parts, task), item))
            yield from finished
            finished = []
            self.watch(list(filter(None, remarks.values())))
            ready = wait([worker.channel.fileno() for worker in busy], _TICK if busy else 0)
            for worker in [worker for worker in busy if worker.channel.fileno() in ready]:
                result = _result(worker.channel)
                remarks[worker] = result.text if isinstance(result, _Remark) else ""
                if isinstance(result, _Part):
                    finished.append((busy[worker], result.result))
                elif isinstance(result, _Call):
                    _send(worker.channel, result.function())
                elif not isinstance(result, _Remark):
                    del busy[worker]

    def map(
        self, task: Callable[[C, T], R], items: Sequence[T], on_done: Callable[[R], object] = lambda result: None
    ) -> list[R]:
        """The results, in the items' order. `on_done` gets each as it comes. Tasks and items are pickled."""
        results = {}
        for index, results[index] in self._run(partial(_only, task), items, lambda worker: None):
            on_done(results[index])
        return [results[index] for index in range(len(items))]

    @contextmanager
    def within(
        self, open_inner: Callable[[C], AbstractContextManager[D]]
    ) -> Iterator[Callable[[Callable[[D, Any], Iterable[Any]], Sequence[Any]], Iterator[Any]]]:
        """In this block each process has an inner context open, and gives that to its tasks.

        What this yields takes a task and its items, and gives all that the task yields for them, as it comes.
        """
        entered: list[Worker] = []

        def enter(worker: Worker) -> None:
            if worker not in entered:
                entered.append(worker)
                _send(worker.channel, _Enter(open_inner))

        yield lambda task, items: (result for _, result in self._run(task, items, enter))
        for worker in entered:
            _send(worker.channel, _Enter(None))
            _send(worker.channel, (_nothing, None))
        for worker in entered:
            while isinstance(_result(worker.channel), _Remark):
                pass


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
    with forked(partial(_serve, lambda: nullcontext([task]), 0), trusted=True) as worker:
        _send(worker.channel, (_call, 0))
        yield partial(_result, worker.channel)
