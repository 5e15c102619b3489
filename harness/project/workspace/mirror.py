"""A private folder that reads like a real one, since it is made of links to what that holds."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_MOST_COPIED_BYTES = 64 << 20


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
