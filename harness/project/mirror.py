"""A private folder that reads like a real one, since it is made of links to what that holds."""

import os
import shutil
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

_MOST_UNFOLDED = 300
_MOST_COPIED_BYTES = 64 << 20


def _names(folder: Path, most: int | None = None) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entry.name for entry in islice(entries, most))
    return []


@dataclass(frozen=True)
class Mirror:
    """Nothing can be written through a link, so one is unfolded where the tests write: into a copy of a file, or a
    folder of further links. What is `spared` stays a link.
    """

    real: Path
    twin: Path
    spared: Collection[Path]

    def _twin_of(self, path: Path) -> Path:
        return self.twin / path.relative_to(self.real)

    def _is_folded(self, path: Path) -> bool:
        twin = self._twin_of(path)
        return twin.is_symlink() and twin.readlink() == path and not path.is_symlink() and path not in self.spared

    def fill(self, folder: Path) -> None:
        """Link whatever the folder's twin does not hold yet."""
        self._twin_of(folder).mkdir(parents=True, exist_ok=True)
        for path in (folder / name for name in _names(folder)):
            twin, target = self._twin_of(path), Path(os.path.realpath(path))
            if os.path.lexists(twin):
                continue
            leads_inside = path.is_symlink() and target.is_relative_to(self.real)
            twin.symlink_to(os.path.relpath(target, folder) if leads_inside else path)

    def spread(self, folder: Path) -> None:
        """Unfold the folders nearest to this one, as far as that stays cheap to put back."""
        room, waiting = _MOST_UNFOLDED, deque([folder])
        while waiting and room > 0:
            for path in [waiting[0] / name for name in _names(self._twin_of(waiting[0]))]:
                if room > 0 and self._is_folded(path) and path.is_dir() and (size := len(_names(path, room))) < room:
                    self._unfold(path)
                    waiting.append(path)
                    room -= size + 1
            waiting.popleft()

    def _unfold(self, path: Path) -> bool:
        is_small_file = path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= _MOST_COPIED_BYTES
        if not self._is_folded(path) or not (path.is_dir() or is_small_file):
            return False
        self._twin_of(path).unlink()
        if path.is_dir():
            self.fill(path)
        else:
            shutil.copy2(path, self._twin_of(path))
        return True

    def make_writable(self, path: Path) -> bool:
        """Give the twin its own of this real path. False if that changed nothing."""
        if not path.is_relative_to(self.real) or any(map(path.is_relative_to, self.spared)):
            return False
        on_the_way = [each for each in (*reversed(path.parents), path) if self.real in each.parents]
        unfolded = [each for each in on_the_way if self._unfold(each)]
        if unfolded:
            self.spread(path if path.is_dir() else path.parent)
        return bool(unfolded)
