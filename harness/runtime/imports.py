"""Importing users' code: where a file is imported from, and making way for it."""

import os
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from pkgutil import iter_modules

_OURS = __name__.partition(".")[0]


def package_parent(folder: Path) -> Path:
    while (folder / "__init__.py").exists() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def import_root(file: Path, project: Path) -> Path:
    """The folder that a file is most likely imported from. Under `src`, its package may be a namespace."""
    parent = package_parent(file.parent)
    sources = (folder for folder in (parent, *parent.parents) if folder.name == "src" and project in folder.parents)
    return next(sources, parent)


def module_name(file: Path, root: Path) -> str:
    """`root` is the folder that it is imported from."""
    parts = file.relative_to(root).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def forget_clashing_modules(folders: Iterable[Path], kept: Collection[str] = ()) -> None:
    """Unload what was loaded from elsewhere under a name that these folders hold too."""
    clashing = set()
    for folder in folders:
        for name in {module.name for module in iter_modules([str(folder)])}.difference(kept, ["__main__"]):
            loaded = getattr(sys.modules.get(name), "__file__", None)
            if loaded and not Path(loaded).is_relative_to(folder):
                clashing.add(name)
    for name in [name for name in sys.modules if name.partition(".")[0] in clashing]:
        # Our own answers are pickled by the names of their modules.
        if not name.startswith(f"{_OURS}."):
            del sys.modules[name]


def module_path(file: str) -> str:
    """Return the same for a source file and for its bytecode."""
    folder, name = os.path.split(file)
    return os.path.join(os.path.realpath(folder.removesuffix("/__pycache__")), name.partition(".")[0])
