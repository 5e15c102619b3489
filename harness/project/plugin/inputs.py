"""What a session opens or lists, the environment variables that it asks for, and the secrets that it sets."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from os import getcwd
from typing import Any

from ...runtime.imports import module_path
from .line_tracer import STARTS_A_PROCESS, children_ended, has_children, package_of_caller
from .messages import Inputs
from .python_internals import frame_above
from .secrets import secret_values

_SEARCHERS = ("_pytest", "importlib")


def watch_variables(note: Callable[[Any], None]) -> None:
    """`note` gets the name of each environment variable that is asked for."""
    environment: Any = type(os.environ)
    get = environment.__getitem__

    def note_and_get(own: object, name: Any) -> Any:
        note(name)
        return get(own, name)

    environment.__getitem__ = note_and_get


class InputWatcher:
    def __init__(self) -> None:
        self._files: set[str] = set()
        self._variables: set[str] = set()
        self._secrets: set[str] = set()
        self._started_program, self._ended = False, children_ended()

    def install(self) -> None:
        sys.addaudithook(self._note)
        watch_variables(self._note_variable)

    def _note_variable(self, name: object) -> None:
        # What pytest itself asks is about the terminal.
        if isinstance(name, str | bytes) and package_of_caller(frame_above(2)) != "_pytest":
            self._variables.add(os.fsdecode(name))

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        # pytest and imports list the folders around what they look for, and what they find is opened.
        lists = event in ("os.listdir", "os.scandir") and package_of_caller(frame_above(1)) not in _SEARCHERS
        if (lists or event in ("open", "sqlite3.connect")) and isinstance(arguments[0], str | bytes | os.PathLike):
            with suppress(OSError):
                path = os.fsdecode(arguments[0])
                self._files.add(path if path.startswith("/") else f"{getcwd()}/{path}")
        elif event == "os.putenv":
            self._secrets.update(secret_values({os.fsdecode(arguments[0]): os.fsdecode(arguments[1])}))
        elif event in STARTS_A_PROCESS:
            self._started_program = True

    def seen(self) -> Inputs:
        # A module's text is not read if it has bytecode.
        files = frozenset(f"{module_path(each)}.py" if each.endswith(".pyc") else each for each in list(self._files))
        # C code starts programs without an event.
        started_program = self._started_program or self._ended != children_ended() or has_children()
        return Inputs(files, frozenset(self._variables), frozenset(self._secrets), started_program)
