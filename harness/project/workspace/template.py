"""What every workspace starts as: the project, what lies around it, a HOME and a temporary folder."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.errors import IncompleteError, UsageError
from harness.mutants.mutant import Source
from harness.project.workspace.copying import copy_git, copy_project, is_small
from harness.project.workspace.layout import Layout, is_tool_state, read_source
from harness.project.workspace.mirror import Mirror

HOME, TEMPORARY = "home", "t"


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
