"""A pool process's workspace, and the confined Python in it from which every pytest session is forked."""

import fcntl
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import harness
from harness.errors import IncompleteError
from harness.project.layout import Layout
from harness.project.plugin import printing
from harness.project.plugin.channel import Channel
from harness.project.plugin.messages import Fork, OwnError, Reap, Setup
from harness.project.template import HOME, inside
from harness.project.workspace import LASTING, Snapshot, Workspace
from harness.runtime.budget import Budget
from harness.runtime.confinement.guard import Guards
from harness.runtime.confinement.journal import Journal
from harness.runtime.confinement.launch import answer_hooks, launch
from harness.runtime.confinement.monitor import Monitor
from harness.runtime.confinement.policy import Policy
from harness.runtime.processes import descendants, end_orphans, reap_orphans, stop_descendants
from harness.runtime.scratch import MARK
from harness.runtime.signals import uninterrupted
from harness.runtime.supervision import Process, Worker, WorkerLost

# The project may have a `harness` of its own, so ours goes by another name.
_BOOTSTRAP = """
import faulthandler, sys
faulthandler.enable()
sys.path[:] = filter(None, sys.path)
import importlib.util
spec = importlib.util.spec_from_file_location("_topple", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("_topple.project.plugin.main").main(int(sys.argv[2]))
"""
_HOME_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_MOST_PRINTED, _MOST_ERRORS = 1_500, 6_000
_GATHERING_MILLISECONDS = 4
_CHORE_BUDGET = Budget(cpu=600, wall=900, memory=sys.maxsize)


@dataclass(frozen=True)
class SandboxConfig:
    """`sources` are the paths of the files that may be mutated."""

    layout: Layout
    sources: tuple[str, ...]
    template: Path
    pristine: Snapshot
    short_scratch: Path
    allowed: tuple[Path, ...]
    servers: tuple[str, ...]
    seed: int
    examples: int | None
    pytest_args: tuple[str, ...]


class PytestProcess(Worker):
    channel: Channel

    def let_answers_gather(self) -> None:
        """Until it ends, or for a moment. Waking up for each answer would cost as much as a small test does."""
        hung_up = select.poll()
        hung_up.register(self.channel, 0)
        hung_up.poll(_GATHERING_MILLISECONDS)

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
            return self.receive(_CHORE_BUDGET)
        except WorkerLost as lost:
            raise IncompleteError(f"a process that was waiting to run tests {lost.detail}; run again") from None


class _Child:
    """Only its parent can wait for it."""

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


class _Started:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def join(self, timeout: float | None = None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)

    @property
    def exitcode(self) -> int | None:
        return self._process.poll()


def _environment(workspace: Workspace, seed: int) -> dict[str, str]:
    folder, home, temporary = workspace.folder, Path.home(), str(workspace.temporary)
    moved = {
        name: str(folder / HOME / Path(os.environ[name]).relative_to(home))
        for name in _HOME_VARIABLES
        if Path(os.environ.get(name, "")).is_relative_to(home)
    }
    return {
        **os.environ,
        **moved,
        **{name: temporary for name in ("TEMP", "TMP", "PYTEST_DEBUG_TEMPROOT") if name in os.environ},
        "HOME": str(folder / HOME),
        "TMPDIR": temporary,
        "NUMBA_CACHE_DIR": f"{temporary}/numba",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / LASTING / "hypothesis"),
        "PYTHONHASHSEED": str(seed % 2**32),
        "PYTHONDONTWRITEBYTECODE": "1",
        MARK: str(folder.parent),
    }


class Sandbox(ExitStack):
    """Make it in a pool process, which it takes over: any other child of that counts as the tests'."""

    def __init__(self, config: SandboxConfig) -> None:
        super().__init__()
        self.config, layout = config, config.layout
        self.workspace = Workspace(config.template, config.pristine, inside(layout, layout.root), config.short_scratch)
        self.workspace.restore(self.workspace.pristine)
        folder = self.workspace.folder
        self.copy = folder / inside(layout, layout.root)
        self.journal = Journal(self.enter_context(tempfile.TemporaryFile("a+b")).fileno())  # noqa: SIM115
        fcntl.fcntl(self.journal.descriptor, fcntl.F_SETFL, os.O_APPEND)
        protected = str(folder.parent), str(config.short_scratch), str(layout.root)
        self.policy = Policy(self.workspace.roots, tuple(map(str, config.allowed)), protected, config.servers)
        self._guards = Guards(self.policy, self.journal)
        self._line = f"{self.workspace.temporary.parent}.guard"
        # It lies in the workspace, since a test may open /dev/stderr anew.
        self._errors = self.enter_context(tempfile.TemporaryFile("a+b", buffering=0, dir=folder))  # noqa: SIM115
        fcntl.fcntl(self._errors, fcntl.F_SETFL, os.O_APPEND)
        self._servers: list[int] = []
        self.has_bytecode = False
        self.zygote = self._launch(config.seed)
        self._other_zygotes: dict[int, PytestProcess] = {}
        if self.protection.monitor:
            self.workspace.touched = self._guards.usual.touched
        else:
            answer_hooks(self._line, self._guards)

    def take_errors(self) -> str:
        """Return the end of what was written to standard error since the last call, where pytest did not capture it."""
        size = os.fstat(self._errors.fileno()).st_size
        text = os.pread(self._errors.fileno(), _MOST_ERRORS, max(size - _MOST_ERRORS, 0)).decode(errors="replace")
        self._errors.truncate(0)
        return text.replace(f"{self.copy}/", "").strip()

    def keep_bytecode(self) -> None:
        self.workspace.keep_bytecode()
        self.has_bytecode = True

    def other_zygote(self, number: int) -> PytestProcess:
        """Each, from 1, has other addresses and hashes strings in another way."""
        if number not in self._other_zygotes:
            self._other_zygotes[number] = self._launch(self.config.seed + number)
        return self._other_zygotes[number]

    def _launch(self, hash_seed: int) -> PytestProcess:
        layout, folder, (near, far) = self.config.layout, self.workspace.folder, socket.socketpair()

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, harness.__file__, str(far.fileno())],
                env=_environment(self.workspace, hash_seed),
                stderr=self._errors,
                pass_fds=(far.fileno(), self.journal.descriptor),
                start_new_session=True,
            )

        with far:
            process, self.protection = launch(start, self.policy, Monitor(self._guards, self.family))
        self._servers.append(process.pid)
        zygote = PytestProcess(_Started(process), Channel(near), list)
        start_folder = str(folder / inside(layout, layout.start))
        place = (str(layout.root), str(self.copy), start_folder, self.config.sources, str(folder / LASTING))
        line = None if self.protection.monitor else self._line
        try:
            zygote.ask(Setup(*place, self.workspace.roots, self.journal.descriptor, line))
        except IncompleteError:
            raise IncompleteError(f"Python ended before it had loaded pytest:\n{self.take_errors()}") from None
        return zygote

    def printed(self, step: int) -> str:
        """The end of what a step of the last session printed, if that was kept."""
        file = self.workspace.folder / printing.FOLDER / str(step)
        if file.resolve() != file or not file.is_file():
            return ""
        with file.open("rb") as opened:
            skipped = opened.seek(max(file.stat().st_size - _MOST_PRINTED, 0))
            text = opened.read().decode(errors="replace").replace(f"{self.copy}/", "")
        return f"[{skipped:,} bytes before this]\n{text}" if skipped else text

    def family(self) -> list[int]:
        """The running session, and all that it started."""
        return [pid for pid in descendants(os.getpid()) if pid not in self._servers]

    def _tended(self, server: int | None) -> list[int]:
        """What counts against the budget of a server, or of the running session."""
        reap_orphans(spared=self._servers)
        return [server] if server else self.family()

    @contextmanager
    def fork(
        self, parent: PytestProcess, *, is_server: bool = False, policy: Policy | None = None
    ) -> Iterator[PytestProcess]:
        """A server is there to be forked in turn, and outlasts its forks. Nothing else outlasts this block.

        A stricter `policy` holds for a server's own session, and otherwise for all that runs meanwhile.
        """
        near, far = socket.socketpair()
        with near, ExitStack() as restrictions:
            with far:
                pid: int = parent.ask(Fork(), far.fileno())
            child: Process = _Child(parent, pid)
            if is_server:
                self._servers.append(pid)
            if policy:
                restrictions.enter_context(self._guards.stricter(policy, pid if is_server else None))
            try:
                yield PytestProcess(child, Channel(near), partial(self._tended, pid if is_server else None))
            finally:
                with uninterrupted():
                    if is_server:
                        self._servers.remove(pid)
                    stop_descendants(os.getpid(), spared=self._servers)
                    with suppress(OSError):
                        os.killpg(pid, signal.SIGKILL)
                # After a signal or a fault the whole sandbox goes, and its parent may be in mid-answer.
                if not isinstance(sys.exception(), SystemExit | IncompleteError | RuntimeError):
                    child.join(_CHORE_BUDGET.wall)
                    end_orphans(spared=self._servers)
