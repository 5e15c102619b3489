"""The harness's own pytest, made importable in a Python that has none. The programs that tests start do not get it."""

import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig")
"""These must match each other, so ours come first. Of what else pytest imports, the environment's own is preferred."""


class _Lent:
    def __init__(self, folders: Mapping[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None

    def find_distributions(self, context: Any) -> Any:
        """pytest asks for the version of pluggy."""
        folder = self._folders.get(context.name)
        return PathFinder.find_distributions(type(context)(name=context.name, path=[folder])) if folder else ()


def lend(folders: Mapping[str, str]) -> None:
    """`folders` gives the one that holds each top-level module."""
    if folders:
        sys.meta_path.insert(0, _Lent({name: folder for name, folder in folders.items() if name in PYTEST}))
        sys.meta_path.append(_Lent(folders))
