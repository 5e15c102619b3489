"""The files that a session opens, the environment variables that it asks for, and the secrets that it sets."""

import os
import sys
from contextlib import suppress
from os import getcwd
from typing import Any

from ...runtime.imports import module_path
from .line_tracer import package_of_caller
from .messages import Inputs
from .python_internals import frame_above
from .secrets import secret_values


class InputWatcher:
    def __init__(self) -> None:
        self._files: set[str] = set()
        self._variables: set[str] = set()
        self._secrets: set[str] = set()

    def install(self) -> None:
        sys.addaudithook(self._note)
        environment: Any = type(os.environ)
        get = environment.__getitem__

        def get_and_note(own: object, name: Any) -> Any:
            # What pytest itself asks is about the terminal.
            if isinstance(name, str | bytes) and package_of_caller(frame_above(1)) != "_pytest":
                self._variables.add(os.fsdecode(name))
            return get(own, name)

        environment.__getitem__ = get_and_note

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | bytes | os.PathLike):
            with suppress(OSError):
                path = os.fsdecode(arguments[0])
                self._files.add(path if path.startswith("/") else f"{getcwd()}/{path}")
        elif event == "os.putenv":
            self._secrets.update(secret_values({os.fsdecode(arguments[0]): os.fsdecode(arguments[1])}))

    def seen(self) -> Inputs:
        # A module's text is not read if it has bytecode.
        files = frozenset(f"{module_path(each)}.py" if each.endswith(".pyc") else each for each in list(self._files))
        return Inputs(files, frozenset(self._variables), frozenset(self._secrets))
