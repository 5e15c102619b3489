"""Stopping cleanly: Ctrl-C and SIGTERM unwind the stack, so workers and scratch files are cleared up."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(SystemExit):
    """Its `code` is 128 and the signal's number."""


def _stop(number: int, frame: FrameType | None) -> None:
    raise _Stopped(128 + number)


def _send_again(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised in a destructor or a callback of the garbage collector, such as Hypothesis's."""
    if isinstance(stop := unraisable.exc_value, _Stopped):
        threading.Timer(0.01, os.kill, (os.getpid(), stop.args[0] - 128)).start()
    else:
        sys.__unraisablehook__(unraisable)


def unwind_on_stop_signals() -> None:
    sys.unraisablehook = _send_again
    for number in STOP_SIGNALS:
        # `nohup` ignores SIGHUP on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold stop signals back until the block ends."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
