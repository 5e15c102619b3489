"""A pool process's workspace, and the confined Python in it from which every pytest session is forked."""

import fcntl
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
from harness.errors import IncompleteError
from harness.project.plugin.channel import Channel
from harness.project.plugin.messages import Fork, Setup
from harness.project.settings import ProjectSettings
from harness.project.workspace.files import LASTING, Snapshot, Workspace
from harness.project.workspace.layout import Layout
from harness.project.workspace.processes import Forked, Output, PytestProcess, Started
from harness.project.workspace.python import Python
from harness.project.workspace.template import HOME, inside
from harness.runtime.confinement.guard import Guards
from harness.runtime.confinement.journal import Journal
from harness.runtime.confinement.launch import answer_hooks, launch
from harness.runtime.confinement.monitor import Monitor, wake_up
from harness.runtime.confinement.policy import Policy
from harness.runtime.pool import worker_number
from harness.runtime.processes import descendants, end_orphans, reap_orphans, remove_segments_of, stop_descendants
from harness.runtime.scratch import MARK
from harness.runtime.signals import uninterrupted
from harness.runtime.supervision import Process

_HOME_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_OF_OUTER_PYTEST = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID")
# The project may have a `harness` of its own, so ours goes by another name.
_BOOTSTRAP = """
import faulthandler, sys
faulthandler.enable()
sys.path[:] = filter(None, sys.path)
import importlib.util
spec = importlib.util.spec_from_file_location("_topple", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
from _topple.project.plugin.libraries import LibraryBytecode
bytecode = LibraryBytecode(*sys.argv[3:])
bytecode.install()
from _topple.project.plugin.main import main
main(int(sys.argv[2]), bytecode)
"""


def _environment_of(workspace: Workspace, seed: int, database_suffix: str) -> dict[str, str]:
    folder, home, temporary = workspace.folder, Path.home(), str(workspace.temporary)
    moved = {
        name: str(folder / HOME / Path(os.environ[name]).relative_to(home))
        for name in _HOME_VARIABLES
        if Path(os.environ.get(name, "")).is_relative_to(home)
    }
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(_OF_OUTER_PYTEST)},
        # This is pytest-django's public way to tell one run's databases from another's.
        **({"TOX_PARALLEL_ENV": os.environ.get("TOX_PARALLEL_ENV", "") + database_suffix} if database_suffix else {}),
        **moved,
        **{name: temporary for name in ("TEMP", "TMP", "PYTEST_DEBUG_TEMPROOT") if name in os.environ},
        "HOME": str(folder / HOME),
        "TMPDIR": temporary,
        "NUMBA_CACHE_DIR": f"{temporary}/numba",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / LASTING / "hypothesis"),
        "PYTHONHASHSEED": str(seed % 2**32),
        "PYTHONDONTWRITEBYTECODE": "1",
        # `uv run` would install the copy into the user's environment.
        "UV_NO_SYNC": "1",
        MARK: str(folder.parent),
    }


@dataclass(frozen=True, kw_only=True)
class SandboxConfig:
    """`sources` are the paths of the files that may be mutated. `allowed` and `servers` are as in `Policy`.

    With a `database_mark`, each worker has test databases of its own under Django. `keeping_environment` is as in
    `Collect`, and `secrets` as in `Setup`. One that `is_attached` prints its errors where we do.
    """

    settings: ProjectSettings
    layout: Layout
    python: Python
    sources: tuple[str, ...]
    template: Path
    pristine: Snapshot
    short_scratch: Path
    allowed: tuple[Path, ...]
    servers: tuple[str, ...]
    seed: int
    keeping_environment: frozenset[str]
    secrets: frozenset[str]
    database_mark: str
    is_attached: bool = False

    @property
    def may_select(self) -> bool:
        """Plugins decide from the collected tests whether to leave the real database, so with one they get them all."""
        return not (self.servers or self.allowed)


class Sandbox(ExitStack):
    """Make it in a pool process, which it takes over: any other child of that counts as the tests'.

    The project's `copy` lies in its workspace. All the sandboxes of an audit share the folder `scratch`.
    """

    def __init__(self, config: SandboxConfig) -> None:
        super().__init__()
        self.config, layout = config, config.layout
        self.workspace = Workspace(config.template, config.pristine, inside(layout, layout.root), config.short_scratch)
        self.workspace.restore(self.workspace.pristine)
        folder = self.workspace.folder
        self.scratch = folder.parent
        self.copy, self._top = folder / inside(layout, layout.root), folder / inside(layout, layout.top)
        self.journal = Journal(self.enter_context(tempfile.TemporaryFile("a+b")).fileno())  # noqa: SIM115
        fcntl.fcntl(self.journal.descriptor, fcntl.F_SETFL, os.O_APPEND)
        protected = str(self.scratch), str(config.short_scratch), str(layout.root)
        self.policy = Policy(self.workspace.roots, tuple(map(str, config.allowed)), protected, config.servers)
        self._guards = Guards(self.policy, self.journal)
        self._line = f"{self.workspace.temporary.parent}.guard"
        self.output = Output(folder, self.copy)
        self.enter_context(self.output.errors)
        self._servers: list[int] = []
        self.has_bytecode = False
        self._database_suffix = config.database_mark and f"{config.database_mark}w{worker_number()}"
        self._kept_bytecode, self._new_bytecode = self.scratch / "bytecode", folder / LASTING / "bytecode"
        self.zygote = self._launch(config.seed, self._top)
        self._other_zygotes: dict[int, PytestProcess] = {}
        if self.protection.monitor:
            self.workspace.touched = self._guards.usual.touched
        else:
            answer_hooks(self._line, self._guards)

    def keep_bytecode(self, but_of: Collection[str] = ()) -> None:
        """Call this after a run that has written the project's, and name the sources that it had edited."""
        self.workspace.keep_bytecode(but_of)
        # A few changed files are compiled again sooner than the tests are collected again.
        self.has_bytecode = len(but_of) < len(self.config.sources)

    def share_library_bytecode(self) -> None:
        """Move it to where every sandbox reads it, and none can write."""
        self._kept_bytecode.mkdir(exist_ok=True)
        for file in self._new_bytecode.glob("*"):
            file.replace(self._kept_bytecode / file.name)

    def other_zygote(self, number: int, top: Path | None = None) -> PytestProcess:
        """Each, from 1, has other addresses and hashes strings in another way. It finds the project under `top`."""
        if number not in self._other_zygotes:
            self._other_zygotes[number] = self._launch(self.config.seed + number, top or self._top)
        return self._other_zygotes[number]

    def zygote_with_reads_noted(self) -> PytestProcess:
        """Its journal also has the Python files that are read outside the workspace, which slows every import."""
        return self._launch(self.config.seed, self._top, notes_reads=True)

    @contextmanager
    def moved(self, number: int) -> Iterator[tuple[PytestProcess, Path]]:
        """In this block the project lies two folders deeper. Yield the other zygote of this number, and that place.

        The workspace must just have been restored.
        """
        layout, top = self.config.layout, self._top
        deeper = top.with_name(f"{top.name}-moved") / "deeper" / top.name
        os.renames(top, deeper)
        try:
            yield self.other_zygote(number, deeper), deeper / layout.root.relative_to(layout.top)
        finally:
            # This runs unconfined, so it must not follow a link that a test has left. The next restore does the rest.
            with suppress(OSError):
                if os.path.realpath(deeper) == str(deeper):
                    os.renames(deeper, top)

    def _launch(self, hash_seed: int, top: Path, *, notes_reads: bool = False) -> PytestProcess:
        config, layout = self.config, self.config.layout
        near, far = socket.socketpair()
        arguments = map(str, (harness.__file__, far.fileno(), self._kept_bytecode, self._new_bytecode, self.scratch))

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [config.python.executable, "-c", _BOOTSTRAP, *arguments],
                env=config.python.activated(_environment_of(self.workspace, hash_seed, self._database_suffix)),
                stderr=None if config.is_attached else self.output.errors,
                pass_fds=(far.fileno(), self.journal.descriptor),
                start_new_session=True,
            )

        with far:
            process, self.protection = launch(
                start, self.policy, Monitor(self._guards, self.family), notes_reads=notes_reads
            )
        self._servers.append(process.pid)
        zygote = PytestProcess(Started(process), Channel(near), list)
        setup = Setup(
            project=str(layout.root),
            copy=str(top / layout.root.relative_to(layout.top)),
            start=str(top / layout.start.relative_to(layout.top)),
            sources=config.sources,
            lasting=str(self.workspace.folder / LASTING),
            basetemp=str(self.workspace.temporary / "p"),
            roots=self.workspace.roots,
            journal=self.journal.descriptor,
            guard=None if self.protection.monitor else self._line,
            database_suffix=self._database_suffix,
            secrets=config.secrets,
            lent=config.python.lent(is_django=bool(config.settings.django_settings)),
            command=config.settings.test_command or "",
        )
        try:
            zygote.ask(setup)
        except IncompleteError:
            errors = self.output.take_errors()
            raise IncompleteError(f"{self.config.python} ended before it had loaded pytest:\n{errors}") from None
        return zygote

    def family(self) -> list[int]:
        """The running session, and all that it started."""
        return [pid for pid in descendants(os.getpid()) if pid not in self._servers]

    def _tended(self, server: int | None) -> list[int]:
        """What counts against the budget of a server, or of the running session."""
        reap_orphans(spared=self._servers)
        tended = [server] if server else self.family()
        for pid in tended[:1]:
            wake_up(pid)
        return tended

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
            child: Process = Forked(parent, pid)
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
                    stopped = stop_descendants(os.getpid(), spared=self._servers)
                    with suppress(OSError):
                        os.killpg(pid, signal.SIGKILL)
                # After a signal or a fault the whole sandbox goes, and its parent may be in mid-answer.
                if not isinstance(sys.exception(), SystemExit | IncompleteError | RuntimeError):
                    child.join(math.inf)
                    end_orphans(spared=self._servers)
                    remove_segments_of(stopped - {pid})
