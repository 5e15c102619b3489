"""Importing users' code: where a file is imported from, and making way for it."""

import sys
from collections.abc import Iterable
from pathlib import Path
from pkgutil import iter_modules


def package_parent(folder: Path) -> Path:
    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def import_root(file: Path, project: Path) -> Path:
    """The folder that a file is most likely imported from. Under `src`, its package may be a namespace."""
    parent = package_parent(file.parent)
    sources = (folder for folder in (parent, *parent.parents) if folder.name == "src" and project in folder.parents)
    return next(sources, parent)


def module_name(file: Path, project: Path) -> str:
    return ".".join(file.relative_to(import_root(file, project)).with_suffix("").parts).removesuffix(".__init__")


def forget_clashing_modules(folders: Iterable[Path], kept: Iterable[str] = ()) -> None:
    """What lies in these folders may be, or be named like, a module that is loaded already."""
    names = {module.name for module in iter_modules(list(map(str, folders)))} - {"__main__", *kept}
    for name in [name for name in sys.modules if name.partition(".")[0] in names]:
        del sys.modules[name]
