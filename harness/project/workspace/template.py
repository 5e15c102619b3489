"""What every workspace starts as: the project, what lies around it, a HOME and a temporary folder."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import IncompleteError, UsageError
from harness.mutants.mutant import Source
from harness.project.workspace.copying import copy_git, copy_project, is_small
from harness.project.workspace.layout import Layout, is_tool_state, read_source
from harness.runtime.imports import import_root

_MOST_COPIED_BYTES = 64 << 20
HOME, TEMPORARY = "home", "t"


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


@dataclass(frozen=True)
class Mirror:
    """Nothing can be written through a link, and a path through one resolves to the real folder. So where the tests
    do either, the link is unfolded: into a copy of a file, or a folder of further links. What is `spared` stays a link.

    No other folder is listed, since macOS asks the user's consent for several in HOME.
    """

    real: Path
    twin: Path
    spared: Collection[Path]

    def _twin_of(self, path: Path) -> Path:
        return self.twin / path.relative_to(self.real)

    def _is_folded(self, path: Path) -> bool:
        twin = self._twin_of(path)
        return os.path.islink(twin) and twin.readlink() == path and not path.is_symlink()

    def fill(self, folder: Path) -> None:
        """Link whatever the folder's twin does not hold yet."""
        self._twin_of(folder).mkdir(parents=True, exist_ok=True)
        for path in (folder / name for name in _names(folder)):
            twin, target = self._twin_of(path), Path(os.path.realpath(path))
            if os.path.lexists(twin):
                continue
            leads_inside = os.path.islink(path) and target.is_relative_to(self.real)
            twin.symlink_to(os.path.relpath(target, folder) if leads_inside else path)

    def _unfold_one(self, path: Path) -> bool:
        if not self._is_folded(path) or not os.access(path, os.R_OK):
            return False
        if path.is_dir() and os.access(path, os.X_OK):
            self._twin_of(path).unlink()
            self.fill(path)
        elif path.is_file() and path.stat().st_size <= _MOST_COPIED_BYTES:
            self._twin_of(path).unlink()
            shutil.copy2(path, self._twin_of(path))
        return not self._is_folded(path)

    def unfold(self, path: Path) -> bool:
        """Give the twin its own of this real path. Return whether that changed anything."""
        if not path.is_relative_to(self.real) or any(map(path.is_relative_to, self.spared)):
            return False
        on_the_way = [each for each in (*reversed(path.parents), path) if self.real in each.parents]
        return sum(map(self._unfold_one, on_the_way)) > 0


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


def inside(layout: Layout, path: Path) -> Path:
    """Where a workspace keeps this path of the project, or of a folder above it.

    It lies as deep as the real one, so that a relative link can lead as far up.
    """
    above = ["_"] * (len(layout.top.parents) - 1)
    return Path("in", *above, layout.top.name or "top", path.relative_to(layout.top))


class Template:
    def __init__(self, layout: Layout, scratch: Path, short_scratch: Path, allowed: Sequence[Path]) -> None:
        self._layout, self._scratch, self.short_scratch = layout, scratch, short_scratch
        self.folder = scratch / "template"
        self.copy = self.folder / inside(layout, layout.root)
        spared = {*allowed, scratch, layout.root}
        self._home = Mirror(Path.home().resolve(), self.folder / HOME, spared)
        self._around = Mirror(layout.top, self.folder / inside(layout, layout.top), spared)

    def build(self, sources: Sequence[Source]) -> None:
        try:
            whole, top = self._copied_whole(), self._layout.top
            paths = [str((self._layout.root / source.path).relative_to(whole)) for source in sources]
            copy_project(whole, self.folder / inside(self._layout, whole), self._layout.left_out, self._scratch, paths)
            for folder in whole.parents:
                if folder.is_relative_to(top):
                    self._surround(folder)
            self._home.fill(self._home.real)
            (self.folder / TEMPORARY).mkdir()
        except OSError as error:
            raise UsageError(f"cannot copy {error.filename} for the tests to run in: {error.strerror}") from None
        for source in sources:
            file = self.copy / source.path
            if not file.exists() or not file.resolve().is_relative_to(self.copy):
                raise UsageError(f"{source.path} is source, but lies in an environment or under --leave-out")
            if read_source(file, self.copy) != source:
                raise IncompleteError(f"{source.path} changed while the audit was starting; run again")

    def _copied_whole(self) -> Path:
        """The project or, if that adds little, its repository. A link would lead a script back to the original."""
        layout = self._layout
        if (repository := layout.repository) and repository in layout.root.parents:
            is_home = self._home.real.is_relative_to(repository)
            if not is_home and is_small(repository, layout.root, layout.left_out, self._scratch):
                return repository
        return layout.root

    def _surround(self, folder: Path) -> None:
        twin = self.folder / inside(self._layout, folder)
        self._around.fill(folder)
        for link in filter(Path.is_symlink, list(twin.iterdir())):
            real = folder / link.name
            if is_tool_state(real) or real == self._scratch:
                link.unlink()
            if link.name == ".git" and real.exists():
                copy_git(real, link)
            elif link.name == "conftest.py" and real.is_file():
                # It may find the project from its own real path.
                link.unlink()
                shutil.copy2(real, link)

    def original_of(self, path: str) -> Path | None:
        """Return the file that a path in any workspace was at the start, or None for a temporary one."""
        if Path(path).is_relative_to(self._scratch):
            return Path(self.folder, *Path(path).relative_to(self._scratch).parts[1:])
        return None if Path(path).is_relative_to(self.short_scratch) else Path(path)

    def unfold(self, paths: Iterable[str]) -> bool:
        """Give the tests their own of these real paths, where a link stands for one. Return whether any did."""
        return sum(mirror.unfold(Path(path)) for path in paths for mirror in (self._home, self._around)) > 0
