"""What each step of a session uses, for the cache: the project's functions, files, and environment variables."""

import builtins
import os
import sys
from typing import Any

from ...runtime.confinement.journal import Access, Journal
from .line_tracer import STARTS_A_PROCESS, package_of_caller
from .messages import ANYTHING, CODE_TEXT, EVERY_VARIABLE, FILE, MODULE, VARIABLE, Setup
from .probes import ENTERED, EntryProbes

# These read code, or list folders to find it. What they load is noted when it runs.
_LOADERS = {"importlib", "_pytest", "pkgutil", "hypothesis", __name__.partition(".")[0]}


class _Journaled(dict[str, None]):
    """Each key goes into the journal at once, where it outlasts the process."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def __setitem__(self, use: str, value: None) -> None:
        if use not in self:
            super().__setitem__(use, value)
            self._journal.add(Access.USE, use)


class Uses:
    """A path in the workspace is noted relative to it, so that it is the same for every worker."""

    def __init__(self, setup: Setup, journal: Journal, *, may_compile: bool) -> None:
        self._journal, self._workspace, self._folder = journal, setup.roots[0] + os.sep, os.getcwd
        self._private = (setup.lasting, os.environ["TMPDIR"])
        self._usual: dict[str, None] = {}
        self._start(self._usual)
        EntryProbes(setup.copy, may_compile=may_compile).install()
        sys.addaudithook(self._watch)
        self._watch_variables(type(os.environ))

    def _start(self, seen: dict[str, None]) -> None:
        self._seen = vars(builtins)[ENTERED] = seen

    def expect_loss(self) -> None:
        """The step that begins may well hang, and then never gets to report."""
        self._start(_Journaled(self._journal))

    def take(self) -> tuple[str, ...]:
        """Return those since the last call, in the order of their first use."""
        seen = tuple(self._seen)
        self._usual.clear()
        self._start(self._usual)
        return seen

    def _note_path(self, kind: str, given: object) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        try:
            path = os.fsdecode(given)
            path = os.path.normpath(path if path.startswith("/") else f"{self._folder()}/{path}")
        except OSError:
            return
        # A traceback reads the text of libraries too.
        if not path.startswith(self._private) and (kind != CODE_TEXT or path.startswith(self._workspace)):
            self._seen[kind + path.removeprefix(self._workspace)] = None

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            reader = package_of_caller(sys._getframe(1)) if str(arguments[0]).endswith((".py", ".pyc")) else ""
            if arguments[2] & os.O_ACCMODE != os.O_WRONLY and reader not in _LOADERS:
                self._note_path(CODE_TEXT if reader in ("linecache", "tokenize") else FILE, arguments[0])
        elif event == "exec":
            if getattr(arguments[0], "co_name", "") == "<module>" and arguments[0].co_filename.endswith(".py"):
                self._note_path(MODULE, arguments[0].co_filename)
        elif event in ("os.listdir", "os.scandir", "sqlite3.connect"):
            if package_of_caller(sys._getframe(1)) not in _LOADERS:
                self._note_path(FILE, arguments[0] or ".")
        elif event in STARTS_A_PROCESS:
            self._seen[ANYTHING] = None

    def _watch_variables(self, environment: Any) -> None:
        get, iterate = environment.__getitem__, environment.__iter__

        def get_one(own: object, name: Any) -> Any:
            text = os.fsdecode(name) if isinstance(name, bytes) else str(name)
            # What else pytest reads is about the terminal.
            if text.startswith("PYTEST") or package_of_caller(sys._getframe(1)) != "_pytest":
                self._seen[VARIABLE + text] = None
            return get(own, name)

        def get_all(own: object) -> Any:
            # Hypothesis looks only for its own.
            if package_of_caller(sys._getframe(1)) != "hypothesis":
                self._seen[EVERY_VARIABLE] = None
            return iterate(own)

        environment.__getitem__, environment.__iter__ = get_one, get_all
