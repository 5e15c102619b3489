"""A lane's own copy of the project, with its own temporary folder, put back as it was before each mutant."""

import io
import os
import shutil
import stat
import tempfile
import tokenize
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.mutants.mutant import Mutant


class _Stamp(NamedTuple):
    mode: int
    size: int
    modified: int


def _stamps(folder: str) -> Iterator[tuple[str, _Stamp]]:
    """Each folder comes before what it holds, and may be removed or opened up before that is listed."""
    for entry in list(os.scandir(folder)):
        status = entry.stat(follow_symlinks=False)
        is_folder = stat.S_ISDIR(status.st_mode)
        yield entry.path, _Stamp(status.st_mode, *((0, 0) if is_folder else (status.st_size, status.st_mtime_ns)))
        if is_folder and os.path.isdir(entry.path):
            yield from _stamps(entry.path)


def _remove(path: str, mode: int) -> None:
    if not stat.S_ISDIR(mode):
        os.unlink(path)
        return
    os.chmod(path, 0o700)
    for entry in list(os.scandir(path)):
        _remove(entry.path, entry.stat(follow_symlinks=False).st_mode)
    os.rmdir(path)


class Workspace:
    def __init__(self, master: Path, scratch: Path) -> None:
        self._master = master
        self._folder = Path(tempfile.mkdtemp(prefix="", dir=scratch))
        self.root = self._folder / "in" / master.name
        self.temporary = self._folder / "tmp"
        shutil.copytree(master, self.root, symlinks=True)
        self.temporary.mkdir()
        self._copied = dict(_stamps(str(self._folder)))
        self.remember()

    def remember(self) -> None:
        """Make the present state, with whatever importing the tests created, the one that `reset` returns to."""
        self._stamps = dict(_stamps(str(self._folder)))
        self._links = {path: os.readlink(path) for path, stamp in self._stamps.items() if stat.S_ISLNK(stamp.mode)}
        self._held = {
            path: Path(path).read_bytes()
            for path, stamp in self._stamps.items()
            if stat.S_ISREG(stamp.mode) and stamp != self._copied.get(path)
        }

    def reset(self) -> None:
        intact = set()
        for path, stamp in _stamps(str(self._folder)):
            wanted = self._stamps.get(path)
            if wanted and stat.S_ISDIR(stamp.mode) and stat.S_ISDIR(wanted.mode) and stamp != wanted:
                os.chmod(path, wanted.mode)
            elif stamp != wanted:
                _remove(path, stamp.mode)
                continue
            intact.add(path)
        for path, stamp in self._stamps.items():
            if path not in intact:
                self._restore(path, stamp)

    def _restore(self, path: str, stamp: _Stamp) -> None:
        if stat.S_ISDIR(stamp.mode):
            os.mkdir(path, stamp.mode)
        elif path in self._links:
            os.symlink(self._links[path], path)
        elif stat.S_ISREG(stamp.mode):
            if path in self._held:
                Path(path).write_bytes(self._held[path])
            else:
                shutil.copyfile(self._master / Path(path).relative_to(self.root), path)
            os.chmod(path, stamp.mode)
            os.utime(path, ns=(stamp.modified, stamp.modified))

    def write(self, mutant: Mutant, *, mutated: bool = True) -> None:
        """Put the mutant, or its original, on disk, for later imports and for the programs that tests start."""
        file = self.root / mutant.source.path
        stamp = self._stamps[str(file)]
        text = mutant.text if mutated else mutant.source.text
        encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
        file.unlink()
        file.write_bytes(text.encode(encoding, "backslashreplace"))
        file.chmod(stamp.mode)
        # Cached bytecode is told from its source by size and whole seconds, and a mutant may have the same size.
        os.utime(file, ns=(stamp.modified + 2 * 10**9,) * 2)
