"""Compiled modules in the copy: none may hide the mutated source, and none that is needed may be missing."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.runtime.imports import import_root


def _source_of(extension: Path) -> Path:
    return extension.with_name(f"{extension.name.partition('.')[0]}.py")


def remove_hiding_extensions(copy: Path, sources: Iterable[Path]) -> list[str]:
    """Python prefers what Cython or mypyc has built beside a source file. Return the paths of those removed."""
    files = set(sources)
    folders = {file.parent for file in files}
    hiding = sorted(each for folder in folders for each in folder.glob("*.so") if _source_of(each) in files)
    for extension in hiding:
        extension.unlink()
    return [str(each.relative_to(copy)) for each in hiding]


def link_installed_extensions(copy: Path, sources: Iterable[Path], import_path: Sequence[str]) -> bool:
    """`pip install .` builds them into the environment alone. Return whether the sources' packages lacked any."""
    packages = {(root := import_root(file, copy), file.relative_to(root).parts[0]) for file in sources}
    links = {
        root / extension.relative_to(folder): extension
        for folder in reversed([Path(entry) for entry in import_path if entry.endswith("-packages")])
        for root, name in packages
        for extension in (folder / name).rglob("*.so")
    }
    missing = [
        link
        for link in links
        if link.parent.resolve().is_relative_to(copy)
        and link.parent.is_dir()
        and not (link.is_symlink() or link.exists() or _source_of(link).exists())
    ]
    for link in missing:
        link.symlink_to(links[link])
    return bool(missing)
