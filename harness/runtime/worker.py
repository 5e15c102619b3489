"""A forked process for code that may loop, eat memory, exit or print."""

import faulthandler
import gc
import multiprocessing
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

import psutil

from harness.runtime.budget import on_cpu_timer
from harness.runtime.processes import adopt_orphans, descendants, end_orphans, stop_descendants
from harness.runtime.signals import STOP_SIGNALS, uninterrupted, unwind_on_stop_signals
from harness.runtime.supervision import Worker, remember_supervisor

Channel: TypeAlias = "Connection[Any, Any]"


def _serve(target: Callable[[Channel], None], channel: Channel, far_end: Channel, parent: int, trusted: bool) -> None:
    remember_supervisor(parent)
    far_end.close()
    os.setsid()
    adopt_orphans()
    # Collecting what was inherited would copy every page of it.
    gc.freeze()
    if trusted:
        unwind_on_stop_signals()
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGPROF, on_cpu_timer)
    # A segfault is a verdict here, not something to dump into the user's folder.
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdout, sys.stderr = (open(n, "w", encoding="utf-8", closefd=False) for n in (1, 2))  # noqa: SIM115
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        target(channel)
    finally:
        with uninterrupted():
            stop_descendants(os.getpid())
            end_orphans()


@contextmanager
def forked(target: Callable[[Channel], None], *, trusted: bool = False) -> Iterator[Worker]:
    """Run `target` in a new process, with no input and no output. Afterwards, end it and all that it started.

    A trusted worker runs only our own code, and is given a moment to clear up.
    """
    near, far = multiprocessing.Pipe()
    arguments = target, far, near, os.getpid(), trusted
    process = multiprocessing.get_context("fork").Process(target=_serve, args=arguments)
    try:
        with uninterrupted():
            process.start()
        far.close()
        assert process.pid
        pid = process.pid
        yield Worker(process, near, lambda: [pid, *descendants(pid)], psutil.Process().memory_info().rss)
    finally:
        with uninterrupted():
            if process.pid is not None:
                if trusted:
                    process.terminate()
                    process.join(0.5)
                if process.exitcode is None:
                    # Halted, it starts nothing new, but still adopts what its children leave behind.
                    os.kill(process.pid, signal.SIGSTOP)
                    stop_descendants(process.pid)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.join()
            process.close()
            near.close()
