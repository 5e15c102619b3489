"""What the tests' Python may lack: pytest, which we lend it, and bytecode for its libraries."""

import hashlib
import marshal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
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
    """`folders` gives the one that holds each top-level module. The programs that tests start do not get them."""
    if folders:
        sys.meta_path.insert(0, _Lent({name: folder for name, folder in folders.items() if name in PYTEST}))
        sys.meta_path.append(_Lent(folders))


class LibraryBytecode:
    """Bytecode for libraries that were installed without any, as by uv. It is kept outside the user's environment.

    It reads from the folder `kept`, and writes to the folder `new` until that is set to None. The files of the
    `workspace` are left to Python.
    """

    def __init__(self, kept: str, new: str | None, workspace: str) -> None:
        self._kept, self.new, self._workspace = kept, new, workspace

    def install(self) -> None:
        compile_source = SourceFileLoader.source_to_code

        # Python comes here only if it has found no bytecode of its own.
        def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
            is_plain = type(loader) is SourceFileLoader and type(data) is bytes and not options
            if not is_plain or str(path).startswith(self._workspace) or not str(path).startswith("/"):
                return compile_source(loader, data, path, *more, **options)
            name = hashlib.sha256(ascii(path).encode() + data).hexdigest()
            with suppress(OSError):
                return marshal.loads(loader.get_data(f"{self._kept}/{name}"))
            code = compile_source(loader, data, path, *more)
            if self.new:
                loader.set_data(f"{self.new}/{name}", marshal.dumps(code))
            return code

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]
