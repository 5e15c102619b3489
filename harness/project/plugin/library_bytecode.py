"""Bytecode for libraries that were installed without any, as by uv. It is kept outside the user's environment."""

import hashlib
import marshal
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any


class LibraryBytecode:
    """It reads from the folder `kept`, and writes to the folder `new` until that is set to None.

    The files of the `workspace` are left to Python.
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
