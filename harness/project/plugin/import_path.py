"""Making a process, and the programs that it starts, import the project from its working copy."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from ...runtime.imports import forget_clashing_modules, import_root, package_parent
from .messages import Setup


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
