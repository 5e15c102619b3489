"""Making a process, and the programs that it starts, import the project from a workspace."""

import os
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from harness.project.layout import Layout, package_parent
from harness.project.workspace import Workspace


def _forget(names: set[str]) -> None:
    """The project may be, or be named like, a library that we have loaded."""
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]


class _Redirected:
    """The finder of an editable install, which knows the user's own files by their paths."""

    def __init__(self, finder: Any, moved: Callable[[str], str]) -> None:
        self._finder, self._moved = finder, moved

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec and spec.origin and (twin := self._moved(spec.origin)) != os.path.realpath(spec.origin):
            return spec_from_file_location(name, twin)
        return spec


def _home(file: Path, root: Path) -> Path:
    """The folder that a file is most likely imported from."""
    parent = package_parent(file.parent)
    return next(
        (folder for folder in (parent, *parent.parents) if folder.name == "src" and root in folder.parents), parent
    )


def module_name(layout: Layout, path: str) -> str:
    file = layout.root / path
    return ".".join(file.relative_to(_home(file, layout.root)).with_suffix("").parts).removesuffix(".__init__")


def move_into(workspace: Workspace, layout: Layout) -> None:
    def moved(entry: str) -> str:
        real = Path(entry).resolve()
        twin = workspace.root / real.relative_to(layout.root) if real.is_relative_to(layout.root) else None
        # An environment inside the project is linked, not copied, and keeps its own name.
        return str(twin) if twin and twin.exists() and twin.resolve() == twin else str(real)

    files = [workspace.root / source.path for source in layout.sources]
    homes = {_home(file, workspace.root) for file in files}
    # Any other folder may be a namespace package, whose modules must not hide libraries, so it goes last.
    sure = {home for home in homes if home.name == "src" or home == workspace.root}
    loose = (homes | {package_parent(file.parent) for file in files}) - sure
    start, before = workspace.root / layout.start, list(map(moved, sys.path))
    installed = next((n for n, entry in enumerate(before) if entry.endswith("-packages")), len(before))
    # As under `python -m pytest`, and as if the project were installed, but ahead of any copy that is.
    ahead = [str(home) for home in sorted(sure, key=lambda home: (len(home.parts), home))]
    sys.path[:] = dict.fromkeys(
        [str(start), *before[:installed], *ahead, *before[installed:], *map(str, sorted(loose))]
    )
    sys.meta_path[:] = [
        _Redirected(finder, moved) if "editable" in finder.__module__ else finder for finder in sys.meta_path
    ]
    inherited = [moved(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    linked = [entry for entry in before if Path(entry).is_relative_to(workspace.root)]
    os.environ.update(
        PYTHONPATH=os.pathsep.join(dict.fromkeys([*inherited, *ahead, *linked])),
        PYTHONDONTWRITEBYTECODE="1",
        NUMBA_CACHE_DIR=str(workspace.temporary / "numba"),
        TMPDIR=str(workspace.temporary),
        PWD=str(start),
    )
    tempfile.tempdir, sys.dont_write_bytecode, sys.pycache_prefix = None, True, None
    os.chdir(start)
    _forget({module.name for module in iter_modules([str(start), *ahead])} - {"__main__", *sys.stdlib_module_names})
