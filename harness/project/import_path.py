"""Making a process, and the programs that it starts, import the project from a workspace."""

import os
import sys
import tempfile
from pathlib import Path
from pkgutil import iter_modules

from harness.project.layout import Layout, package_parent
from harness.project.workspace import Workspace


def _forget(names: set[str]) -> None:
    """The project may be, or be named like, a library that we have loaded."""
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]


def module_name(layout: Layout, path: str) -> str:
    file = layout.root / path
    parts = file.relative_to(package_parent(file.parent)).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def move_into(workspace: Workspace, layout: Layout) -> None:
    def moved(entry: str) -> str:
        real = Path(entry).resolve()
        twin = workspace.root / real.relative_to(layout.root) if real.is_relative_to(layout.root) else None
        # An environment inside the project is linked, not copied, and keeps its own name.
        return str(twin) if twin and twin.exists() and twin.resolve() == twin else str(real)

    files = [workspace.root / source.path for source in layout.sources]
    homes = {package_parent(file.parent) for file in files if (file.parent / "__init__.py").exists()}
    homes |= {folder for folder in [workspace.root / "src"] if any(file.is_relative_to(folder) for file in files)}
    loose = {package_parent(file.parent) for file in files} - homes
    start, before = workspace.root / layout.start, list(map(moved, sys.path))
    installed = next((n for n, entry in enumerate(before) if entry.endswith("-packages")), len(before))
    # As under `python -m pytest`, and as if the project were installed, but ahead of any copy that is.
    ahead = list(map(str, sorted(homes)))
    sys.path[:] = dict.fromkeys(
        [str(start), *before[:installed], *ahead, *before[installed:], *map(str, sorted(loose))]
    )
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
