"""Making a process, and the programs that it starts, import the project from its working copy."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from ...runtime.confinement.policy import is_within
from ...runtime.imports import forget_clashing_modules, import_root, package_parent
from .messages import Setup

_SHORT_OPTIONS = re.compile(r"-[bBdEiIOPqsSuv]+")
# What each of Python's options for ignoring its environment does besides. -B, which stands for nothing, is harmless.
_WITHOUT_IGNORING = str.maketrans({"E": "B", "I": "sP" if hasattr(sys.flags, "safe_path") else "s"})


class _Redirected:
    """The finder of an editable install, which knows the user's own files by their paths."""

    def __init__(self, finder: Any, moved: Callable[[str], str]) -> None:
        self._finder, self._moved = finder, moved

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec and spec.origin and (twin := self._moved(spec.origin)) != os.path.realpath(spec.origin):
            return spec_from_file_location(name, twin)
        return spec


def _link_renamed(finders: list[Any], moved: Callable[[str], str], folder: Path) -> list[str]:
    """setuptools can install a folder under another name. Links say the same to the programs that tests start."""
    names = {
        name: moved(path)
        for finder in finders
        for name, path in getattr(sys.modules.get(finder.__module__), "MAPPING", {}).items()
        if name.isidentifier() and moved(path) != os.path.realpath(path)
    }
    for name, path in names.items():
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(path)
    return [str(folder)] if names else []


def go_first(finder: Any) -> None:
    sys.meta_path[:] = [finder, *(each for each in sys.meta_path if each is not finder)]


def move_into(setup: Setup) -> None:
    project, copy = Path(setup.project), Path(setup.copy)

    def moved(entry: str) -> str:
        real = Path(entry).resolve()
        twin = Path(os.path.normpath(copy / os.path.relpath(real, project)))
        # An environment inside the project is linked, not copied, and keeps its own name.
        is_copied = twin.is_relative_to(f"{setup.roots[0]}/in") and twin.name == real.name and twin.resolve() == twin
        return str(twin if is_copied and twin.exists() else real)

    files = [copy / source for source in setup.sources]
    roots = {import_root(file, copy) for file in files}
    # Any other folder may be a namespace package, whose modules must not hide libraries, so it goes last.
    sure = {root for root in roots if root.name == "src" or root == copy}
    loose = (roots | {package_parent(file.parent) for file in files}) - sure
    before = list(map(moved, sys.path))
    installed = next((n for n, entry in enumerate(before) if entry.endswith("-packages")), len(before))
    # As under `python -m pytest`, and as if the project were installed, but ahead of any copy that is.
    ahead = [str(root) for root in sorted(sure, key=lambda root: (len(root.parts), root))]
    sys.path[:] = dict.fromkeys(
        [setup.start, *before[:installed], *ahead, *before[installed:], *map(str, sorted(loose))]
    )
    editable = [finder for finder in sys.meta_path if "editable" in finder.__module__]
    sys.meta_path[:] = [_Redirected(finder, moved) if finder in editable else finder for finder in sys.meta_path]
    renamed = _link_renamed(editable, moved, Path(setup.lasting, "path"))
    inherited = [moved(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    linked = [entry for entry in before if Path(entry).is_relative_to(copy)]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(dict.fromkeys([*inherited, *ahead, *linked, *renamed])),
        PYTHONDONTWRITEBYTECODE="1",
        PWD=setup.start,
    )
    os.environ.pop("PYTHONPYCACHEPREFIX", None)
    sys.dont_write_bytecode, sys.pycache_prefix = True, None
    forget_clashing_modules(map(Path, [setup.start, *ahead]), kept=sys.stdlib_module_names)


class Children:
    """If it `is_on`, a program gets our `PYTHONPATH` although a test starts it with an environment of its own.

    It `has_meddled` where that was not what the test asked for.
    """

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
