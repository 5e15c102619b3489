"""A forked process for code that may loop, eat memory, exit or print, watched from outside."""

import faulthandler
import gc
import multiprocessing
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeAlias

import psutil

from harness.audit.budget import Budget, on_cpu_timer
from harness.audit.verdict import Trouble, Verdict, describe_signal
from harness.signals import STOP_SIGNALS, uninterrupted, unwind_on_stop_signals

Channel: TypeAlias = "Connection[Any, Any]"
_TICK = 0.05
_supervisor: int | None = None


@dataclass
class WorkerLost(Exception):
    """The worker died or passed a limit. It must not be asked again."""

    trouble: Trouble


def leave_if_orphaned() -> None:
    """A supervisor killed outright cannot stop its workers, so they look for themselves."""
    if _supervisor is not None and os.getppid() != _supervisor:
        raise SystemExit(1)


class Worker:
    def __init__(self, process: BaseProcess, channel: Channel) -> None:
        self.channel = channel
        self._process = process
        self._readable = select.poll()
        self._readable.register(channel, select.POLLIN)
        self._looked = time.monotonic()

    def send(self, message: object) -> None:
        try:
            self.channel.send(message)
        except OSError:
            raise WorkerLost(self._death()) from None

    def receive(self, budget: Budget) -> Any:
        """The worker's next message, if it comes within the budget."""
        waited, idle, cpu_at_start, cpu = 0.0, 0.0, None, 0.0
        while True:
            ready = self._readable.poll(_TICK * 1000)
            if time.monotonic() - self._looked >= _TICK:
                leave_if_orphaned()
                cpu_before, (cpu, memory, asleep) = cpu, self._usage()
                idle = idle + _TICK if asleep and cpu == cpu_before else 0
                cpu_at_start = cpu if cpu_at_start is None else cpu_at_start
                if memory > budget.memory:
                    raise WorkerLost(Trouble(Verdict.CRASHED, "ran out of memory"))
                if not ready and cpu - cpu_at_start > budget.hard_cpu:
                    raise WorkerLost(Trouble(Verdict.HUNG, "ran past its CPU budget"))
            if ready:
                try:
                    return self.channel.recv()
                except (EOFError, OSError):
                    raise WorkerLost(self._death()) from None
            if self._process.exitcode is not None and not self.channel.poll():
                raise WorkerLost(self._death())
            # Counting ticks leaves out any time for which the machine was suspended.
            waited += _TICK
            if idle > budget.idle:
                raise WorkerLost(Trouble(Verdict.HUNG, "slept past its wall-clock limit"))
            if waited > budget.wall:
                raise WorkerLost(Trouble(Verdict.HUNG, "stalled past its wall-clock limit", stalled=True))

    def _usage(self) -> tuple[float, int, bool]:
        """Of the worker and all that it started: CPU seconds, memory beyond what was inherited, and if all sleep."""
        self._looked = time.monotonic()
        cpu, memory, asleep = 0.0, -psutil.Process().memory_info().rss, True
        with suppress(psutil.Error):
            worker = psutil.Process(self._process.pid)
            for process in (worker, *worker.children(recursive=True)):
                with suppress(psutil.Error), process.oneshot():
                    asleep &= process.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)
                    cpu += sum(process.cpu_times()[:4])
                    memory += process.memory_info().rss
        return cpu, memory, asleep

    def _death(self) -> Trouble:
        self._process.join(1)
        code = self._process.exitcode
        if code == -signal.SIGPROF:
            return Trouble(Verdict.HUNG, "ran past its CPU budget")
        if code is not None and code < 0:
            return Trouble(Verdict.CRASHED, describe_signal(-code))
        return Trouble(Verdict.CRASHED, f"ended its process with exit code {code}")


def _serve(target: Callable[[Channel], None], channel: Channel, far_end: Channel, trusted: bool) -> None:
    global _supervisor
    _supervisor = os.getppid()
    far_end.close()
    os.setsid()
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
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    target(channel)


@contextmanager
def forked(target: Callable[[Channel], None], *, trusted: bool = False) -> Iterator[Worker]:
    """Run `target` in a new process group, with no input and no output, and end that group afterwards.

    A trusted worker runs only our own code, and is given a moment to stop workers of its own.
    """
    near, far = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(target, far, near, trusted))
    try:
        with uninterrupted():
            process.start()
        far.close()
        yield Worker(process, near)
    finally:
        with uninterrupted():
            if process.pid is not None:
                if trusted:
                    process.terminate()
                    process.join(0.5)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.join()
            process.close()
            near.close()
