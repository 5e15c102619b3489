"""Taking orders. Any process may be forked, and the child then takes orders over a channel of its own.

gevent replaces `os.fork` with one that has its event loop watch the child. A later fork would inherit that watcher, and
its loop would never run out of work. So the real functions are imported by name, before any project's code runs.
"""

import math
import os
import resource
import signal
import traceback
from contextlib import suppress
from os import fork, getpid, waitpid
from time import sleep
from typing import Any, NoReturn

from .channel import Channel
from .messages import Fork, Limit, OwnError, Reap


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._pid = getpid()
        self._children: set[int] = set()

    @property
    def is_stray(self) -> bool:
        """Whether this is a fork that a test made, which ran on past that test."""
        return getpid() != self._pid

    @property
    def descriptor(self) -> int:
        return self._channel.fileno()

    def answer(self, message: object) -> None:
        if not self.is_stray:
            try:
                self._channel.send(message)
            except OSError:
                self._leave()

    def fail(self, error: BaseException) -> NoReturn:
        self.answer(OwnError("".join(traceback.format_exception(error))))
        self._leave()

    def next_order(self) -> Any:
        """The next that is not about the process itself."""
        while True:
            try:
                order = self._channel.recv()
            except (EOFError, OSError):
                self._leave()
            if isinstance(order, Fork):
                self._fork()
            elif isinstance(order, Reap):
                self.answer(self._reap(*order))
            elif isinstance(order, Limit):
                self._limit(order)
            else:
                return order

    def _fork(self) -> None:
        if child := fork():
            self._children.add(child)
            self._channel.drop_passed()
            self.answer(child)
        else:
            self._pid, self._children = getpid(), set()
            os.setsid()
            self._channel.switch_to_passed()

    def _reap(self, child: int, seconds: float) -> int | None:
        pause = 0.0002
        while True:
            pid, status = waitpid(child, 0 if seconds == math.inf else os.WNOHANG)
            if pid:
                self._children.remove(child)
                return os.waitstatus_to_exitcode(status)
            if seconds <= 0:
                return None
            sleep(pause)
            seconds, pause = seconds - pause, min(2 * pause, 0.002)

    def _limit(self, order: Limit) -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        # This fails where a lower limit holds already.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_FSIZE, (order.file_size, order.file_size))

    def _leave(self) -> NoReturn:
        for child in self._children:
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
        os._exit(1)
