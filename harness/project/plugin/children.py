"""Making a program import the working copy, although a test starts it with an environment of its own."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

from ...runtime.confinement.policy import is_within

_SHORT_OPTIONS = re.compile(r"-[bBdEiIOPqsSuv]+")
# What each of Python's options for ignoring its environment does besides. -B, which stands for nothing, is harmless.
_WITHOUT_IGNORING = str.maketrans({"E": "B", "I": "sP" if hasattr(sys.flags, "safe_path") else "s"})


class Children:
    """A program gets our `PYTHONPATH`, if it `is_on`. It `has_meddled` where that was not what the test asked for."""

    def __init__(self, workspace: str) -> None:
        self._entries = [
            each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if is_within(each, [workspace])
        ]
        self.is_on, self.has_meddled = True, False

    def install(self) -> None:
        start = subprocess.Popen.__init__

        @wraps(start)
        def start_with_path(process: Any, args: Any, *more: Any, **options: Any) -> None:
            if len(more) < start.__code__.co_varnames.index("env") - 1:
                args, options["env"] = self._adjusted(args, options.get("env"))
            start(process, args, *more, **options)

        subprocess.Popen.__init__ = start_with_path  # type: ignore[method-assign,assignment]
        for name in ("execve", "posix_spawn", "posix_spawnp"):
            vars(os)[name] = self._with_path(getattr(os, name))

    def _with_path(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(path: Any, argv: Any, env: Any, **options: Any) -> Any:
            return function(path, *self._adjusted(argv, env), **options)

        return call

    def _adjusted(self, words: Any, given: Mapping[Any, Any] | None) -> tuple[Any, Mapping[Any, Any] | None]:
        if not self.is_on or not self._entries:
            return words, given
        ignoring = _options_that_ignore_environment(words)
        variables = os.environ if given is None else given
        if ignoring:
            variables = {name: value for name, value in variables.items() if os.fsdecode(name)[:6] != "PYTHON"}
        name: Any = b"PYTHONPATH" if given is not None and b"PYTHONPATH" in list(variables) else "PYTHONPATH"
        own = list(filter(None, os.fsdecode(variables.get(name, "")).split(os.pathsep)))
        if not (missing := [entry for entry in self._entries if entry not in own]):
            return words, given
        self.has_meddled = True
        if ignoring:
            words = [word.translate(_WITHOUT_IGNORING) if at in ignoring else word for at, word in enumerate(words)]
        return words, {**variables, name: os.pathsep.join([*own, *missing])}


def _options_that_ignore_environment(words: Any) -> Sequence[int]:
    """Return their positions, if the command is our own Python."""
    if not isinstance(words, list | tuple) or not words or str(words[0]) != sys.executable:
        return []
    found = []
    for at, word in enumerate(map(str, words[1:]), 1):
        if _SHORT_OPTIONS.fullmatch(word):
            found += [at] if {"E", "I"}.intersection(word) else []
        elif not (word.startswith(("-X", "-W")) or words[at - 1] in ("-X", "-W")):
            break
    return found
