"""The files, folders and environment variables that a session reads."""

import os
import sys
from typing import Any

from .line_tracer import package_of_caller
from .messages import Reads

# These list folders to find code, and what they find is known.
_FINDERS = {"importlib", "_pytest", "pkgutil", __name__.partition(".")[0]}
_MOST_PATHS = 100_000


class ReadWatch:
    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._executed: set[str] = set()
        self._variables: set[str] = set()
        self._reads_every_variable = False
        self._folder = os.getcwd
        sys.addaudithook(self._watch)
        self._watch_variables(type(os.environ))

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and getattr(arguments[0], "co_name", "") == "<module>":
            self._executed.add(arguments[0].co_filename)
        is_listing = event in ("os.listdir", "os.scandir") and package_of_caller(sys._getframe(1)) not in _FINDERS
        if (is_listing or event in ("open", "sqlite3.connect")) and len(self._paths) < _MOST_PATHS:
            given = arguments[0] or "."
            if isinstance(given, str | bytes | os.PathLike):
                path = os.fsdecode(given)
                self._paths.add(path if path.startswith("/") else f"{self._current_folder()}/{path}")

    def _current_folder(self) -> str:
        try:
            return self._folder()
        except OSError:
            return "/dev/null"

    def _watch_variables(self, environment: Any) -> None:
        get, iterate = environment.__getitem__, environment.__iter__

        def get_one(own: object, name: Any) -> Any:
            text = os.fsdecode(name) if isinstance(name, bytes) else str(name)
            # What else pytest reads is about the terminal.
            if text.startswith("PYTEST") or package_of_caller(sys._getframe(1)) != "_pytest":
                self._variables.add(text)
            return get(own, name)

        def get_all(own: object) -> Any:
            # Hypothesis looks only for its own.
            self._reads_every_variable |= package_of_caller(sys._getframe(1)) != "hypothesis"
            return iterate(own)

        environment.__getitem__, environment.__iter__ = get_one, get_all

    def so_far(self) -> Reads:
        paths = {os.path.realpath(path) for path in list(self._paths) if "\0" not in path}
        variables = None if self._reads_every_variable else tuple(sorted(self._variables))
        executed = {os.path.realpath(file) for file in list(self._executed) if file.endswith(".py")}
        return Reads(tuple(sorted(paths)), tuple(sorted(executed)), variables)
