"""A pytest process as its supervisor sees it: a worker that takes orders, whose parent waits for it, and its output."""

import fcntl
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.errors import IncompleteError
from harness.project.plugin import printing
from harness.project.plugin.channel import Channel
from harness.project.plugin.messages import OwnError, Reap
from harness.runtime.budget import Budget
from harness.runtime.supervision import Worker, WorkerLost

CHORE_BUDGET = Budget(cpu=600, wall=900, memory=sys.maxsize)
_MOST_PRINTED, _MOST_ERRORS = 1_500, 6_000


class PytestProcess(Worker):
    channel: Channel

    def receive(self, budget: Budget) -> Any:
        return self.received() if self.channel.has_unread else self._checked(super().receive(budget))

    def received(self) -> Any:
        """For a channel that `has_unread`."""
        try:
            return self._checked(self.channel.recv())
        except (EOFError, OSError):
            raise self.death() from None

    @staticmethod
    def _checked(message: object) -> object:
        if isinstance(message, OwnError):
            cause = message.traceback.splitlines()[-1]
            raise RuntimeError(f"a pytest process failed: {cause}\n{message.traceback}")
        return message

    def ask(self, order: object, descriptor: int | None = None) -> Any:
        """For an order that runs no mutant, so that a failure says nothing about one."""
        try:
            with suppress(OSError):
                self.channel.send(order, descriptor)
            return self.receive(CHORE_BUDGET)
        except WorkerLost as lost:
            raise IncompleteError(f"a process that was waiting to run tests {lost.detail}; run again") from None


class Forked:
    """A fork of a pytest process. Only its parent can wait for it."""

    def __init__(self, parent: PytestProcess, pid: int) -> None:
        self._parent, self._pid = parent, pid
        self._code: int | None = None

    def join(self, timeout: float | None = None) -> None:
        if self._code is None:
            self._code = self._parent.ask(Reap(self._pid, timeout or 0))

    @property
    def exitcode(self) -> int | None:
        self.join()
        return self._code


class Started:
    """A process that we started ourselves."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def join(self, timeout: float | None = None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)

    @property
    def exitcode(self) -> int | None:
        return self._process.poll()


class Output:
    """`errors` is the processes' standard error. Paths in what it returns start from the project's `copy`."""

    def __init__(self, workspace: Path, copy: Path) -> None:
        self._workspace, self._copy = workspace, copy
        # It lies in the workspace, since a test may open /dev/stderr anew.
        self.errors = tempfile.TemporaryFile("a+b", buffering=0, dir=workspace)  # noqa: SIM115
        fcntl.fcntl(self.errors, fcntl.F_SETFL, os.O_APPEND)

    def _end_of(self, descriptor: int, most: int) -> str:
        skipped = max(os.fstat(descriptor).st_size - most, 0)
        text = os.pread(descriptor, most, skipped).decode(errors="replace").replace(f"{self._copy}/", "")
        return f"[{skipped:,} bytes before this]\n{text}" if skipped else text

    def take_errors(self) -> str:
        """Return what was written to standard error since the last call, where pytest did not capture it."""
        text = self._end_of(self.errors.fileno(), _MOST_ERRORS)
        self.errors.truncate(0)
        return text.strip()

    def printed(self, step: int) -> str:
        """Return what a step of the last session printed, if that was kept."""
        file = self._workspace / printing.FOLDER / str(step)
        if file.resolve() != file or not file.is_file():
            return ""
        with file.open("rb") as opened:
            return self._end_of(opened.fileno(), _MOST_PRINTED)
