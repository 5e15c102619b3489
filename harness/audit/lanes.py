"""Tasks spread over the cores. A lane is a long-lived process that never runs a mutant's code."""

import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import wait
from typing import Any, TypeVar

from harness.audit.worker import Channel, forked
from harness.errors import HarnessError, IncompleteError

T = TypeVar("T")
R = TypeVar("R")
Host = Callable[[Callable[[], None]], None]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _bare(serve: Callable[[], None]) -> None:
    serve()


@contextmanager
def _errors_sent(channel: Channel) -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        channel.send(error)
    except Exception:
        channel.send(RuntimeError(f"a lane failed:\n{traceback.format_exc()}"))


def _lane(task: Callable[[T], Any], items: Sequence[T], host: Host, channel: Channel) -> None:
    def serve() -> None:
        # Here as well, because a host may swallow what is raised inside it.
        with _errors_sent(channel):
            while True:
                index = channel.recv()
                channel.send((index, task(items[index])))

    with _errors_sent(channel):
        host(serve)


def _finished(channels: list[Channel], indices: Iterator[int]) -> Iterator[tuple[int, Any]]:
    while channels:
        ready = wait(channels)
        for channel in [channel for channel in channels if channel in ready]:
            try:
                message = channel.recv()
                if isinstance(message, Exception):
                    raise message
                if (following := next(indices, None)) is None:
                    channels.remove(channel)
                else:
                    channel.send(following)
            except (EOFError, OSError):
                raise IncompleteError("a worker process was killed from outside; run again") from None
            yield message


@contextmanager
def in_background(task: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Start `task` in a lane of its own. Call what this yields to wait for the result."""
    with forked(partial(_lane, lambda _: task(), [None], _bare), trusted=True) as lane:
        lane.channel.send(0)
        yield lambda: next(_finished([lane.channel], iter(())))[1]


def in_parallel(
    task: Callable[[T], R],
    items: Sequence[T],
    jobs: int,
    on_done: Callable[[R], None] = lambda result: None,
    host: Host = _bare,
) -> list[R]:
    """`task` of every item, in the items' order. `on_done` gets each result as it comes; `host` sets a lane up."""
    results: dict[int, R] = {}
    indices = iter(range(len(items)))
    with ExitStack() as stack:
        channels = []
        for _ in range(min(jobs, len(items))):
            lane = stack.enter_context(forked(partial(_lane, task, items, host), trusted=True))
            lane.channel.send(next(indices))
            channels.append(lane.channel)
        for index, result in _finished(channels, indices):
            results[index] = result
            on_done(result)
    return [results[index] for index in range(len(items))]
