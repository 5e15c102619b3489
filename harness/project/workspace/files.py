"""A pool process's own copy of the template, put back as it was before each run."""

import os
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from harness.errors import IncompleteError
from harness.mutants.mutant import Mutant
from harness.project.workspace.editing import edited
from harness.project.workspace.template import TEMPORARY
from harness.runtime.scratch import remove_tree

LASTING = "lasting"
"""A folder of ours that is not put back, for such things as Hypothesis's tables, which take seconds to make."""


class Entry(NamedTuple):
    """A file, folder or link. A file without `content` is the template's."""

    mode: int
    modified: int = 0
    link: str = ""
    content: bytes | None = None


Snapshot = Mapping[str, Entry]
"""By relative path, each folder before what it holds."""
_Stamp = tuple[int, ...]


class _Unlocked(dict[str, int]):
    """The modes of folders that are open to us for the moment. Tests take permissions away, to provoke errors."""

    def unlock(self, folder: str, mode: int) -> None:
        if mode & stat.S_IRWXU != stat.S_IRWXU:
            self[folder] = mode
            os.chmod(folder, mode | stat.S_IRWXU)

    def __enter__(self) -> "_Unlocked":
        return self

    def __exit__(self, *exception: object) -> None:
        for folder in sorted(self, reverse=True):
            os.chmod(folder, self[folder])


def _stamp(status: os.stat_result) -> _Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _walk(
    top: str, unlocked: _Unlocked, only: Set[str] | None = None, folder: str = ""
) -> Iterator[tuple[str, os.stat_result]]:
    """With `only`, just those entries of `top`. The caller may remove a folder before it is listed."""
    for entry in list(os.scandir(f"{top}/{folder}")):
        if (path := folder + entry.name) != LASTING and (only is None or path in only):
            status = entry.stat(follow_symlinks=False)
            yield path, status
            if stat.S_ISDIR(status.st_mode) and os.path.isdir(entry.path):
                unlocked.unlock(entry.path, status.st_mode)
                yield from _walk(top, unlocked, None, f"{path}/")


def _lies_in(path: str, entries: Set[str] | None) -> bool:
    return entries is None or path.partition("/")[0] in entries


def _entry(file: str, status: os.stat_result) -> Entry:
    if stat.S_ISLNK(status.st_mode):
        return Entry(status.st_mode, link=os.readlink(file))
    return Entry(status.st_mode, status.st_mtime_ns if stat.S_ISREG(status.st_mode) else 0)


def _content(file: str, mode: int) -> bytes:
    os.chmod(file, mode | stat.S_IRUSR)
    try:
        return Path(file).read_bytes()
    finally:
        os.chmod(file, mode)


def snapshot_of(template: Path) -> Snapshot:
    with _Unlocked() as unlocked:
        return {path: _entry(f"{template}/{path}", status) for path, status in _walk(str(template), unlocked)}


def _new_folder(parent: Path) -> Path:
    """With a short name, since a socket's path may have only about a hundred characters."""
    for number in count():
        with suppress(FileExistsError):
            (parent / str(number)).mkdir()
            break
    return parent / str(number)


class Workspace:
    """`copy` is the project's place in it, relative to `folder`. Its temporary folder lies under `short_scratch`.

    Where a guard sees every change, it keeps `touched` up to date, and only those entries are looked through.
    """

    def __init__(self, template: Path, pristine: Snapshot, copy: Path, short_scratch: Path) -> None:
        self.folder = _new_folder(template.parent)
        (self.folder / LASTING).mkdir()
        self.temporary = short_scratch / self.folder.name / TEMPORARY
        self.temporary.parent.mkdir(exist_ok=True)
        self.roots = tuple(dict.fromkeys(map(str, (self.folder, self.temporary.parent))))
        self.pristine = pristine
        self._template, self._copy = template, copy
        self._on_disk: dict[str, tuple[Entry, _Stamp]] = {}
        # A build tool must find a mutant newer than what it has made from the original.
        self._writes, self._began = 0, time.time_ns()
        self.touched: set[str] | None = None
        # The disk is as this says, but for what was touched and for the mutated files.
        self._last: Snapshot | None = None
        self._mutated: set[str] = set()

    def _file(self, path: str) -> str:
        return f"{self.roots[-1] if path.partition('/')[0] == TEMPORARY else self.roots[0]}/{path}"

    def _take_touched(self) -> Set[str] | None:
        if self.touched is None:
            return None
        return {self.touched.pop() for _ in range(len(self.touched))}

    def snapshot(self) -> Snapshot:
        """Return the files as they are now. No mutant may be on disk."""
        touched = self._take_touched()
        if touched == set() and self._last is not None:
            return self._last
        found = {}
        with _Unlocked() as unlocked:
            for root in self.roots:
                for path, status in _walk(root, unlocked):
                    if path not in self._on_disk or self._on_disk[path][1] != _stamp(status):
                        entry = _entry(file := f"{root}/{path}", status)
                        if stat.S_ISREG(entry.mode):
                            entry, status = entry._replace(content=_content(file, entry.mode)), os.lstat(file)
                        self._on_disk[path] = entry, _stamp(status)
                    found[path] = self._on_disk[path][0]
        self._last = found
        return found

    def keep_bytecode(self, but_of: Iterable[str]) -> None:
        """Later runs write none, and would each compile the whole project again."""
        kept = dict(self.pristine)
        modules = {path for path in kept if path.endswith(".py")} - {str(self._copy / path) for path in but_of}
        for cache in {os.path.join(os.path.dirname(path), "__pycache__") for path in modules}:
            if os.path.realpath(self.folder / cache) != str(self.folder / cache):
                continue
            with suppress(OSError):
                for file in (self.folder / cache).glob("*.pyc"):
                    if os.path.join(os.path.dirname(cache), f"{file.name.partition('.')[0]}.py") in modules:
                        kept[cache] = Entry(file.parent.stat().st_mode)
                        kept[f"{cache}/{file.name}"] = Entry(file.stat().st_mode, content=file.read_bytes())
        self.pristine = kept

    def restore(self, wanted: Snapshot, *, trusts_guard: bool = False) -> None:
        touched, mutated, self._mutated = self._take_touched(), self._mutated, set()
        if wanted is not self._last or not trusts_guard:
            touched = None
        try:
            if touched != set():
                self._restore(wanted, touched)
            for path in mutated:
                if not _lies_in(path, touched):
                    self._replace(path, wanted.get(path))
        except OSError as error:
            raise IncompleteError(f"cannot restore the tests' working copy ({error}); run again") from None
        self._last = wanted

    def _restore(self, wanted: Snapshot, only: Set[str] | None) -> None:
        intact = {path: each for path, each in self._on_disk.items() if not _lies_in(path, only)}
        with _Unlocked() as unlocked:
            for root in self.roots:
                for path, status in _walk(root, unlocked, only):
                    entry = wanted.get(path)
                    if entry and self._on_disk.get(path) == (entry, _stamp(status)):
                        intact[path] = self._on_disk[path]
                    elif stat.S_ISDIR(status.st_mode):
                        remove_tree(f"{root}/{path}")
                    else:
                        os.unlink(f"{root}/{path}")
            self._on_disk = intact
            for path, entry in wanted.items():
                if path not in intact:
                    self._make(path, entry)
                    if stat.S_ISDIR(entry.mode):
                        unlocked.unlock(self._file(path), entry.mode)

    def _make(self, path: str, entry: Entry) -> None:
        file = self._file(path)
        if stat.S_ISLNK(entry.mode):
            os.symlink(entry.link, file)
        elif stat.S_ISDIR(entry.mode):
            os.mkdir(file)
            os.chmod(file, entry.mode)
        elif stat.S_ISREG(entry.mode):
            if entry.content is None:
                shutil.copyfile(self._template / path, file)
            else:
                Path(file).write_bytes(entry.content)
            os.chmod(file, entry.mode)
            os.utime(file, ns=(entry.modified, entry.modified))
        elif stat.S_ISFIFO(entry.mode):
            os.mkfifo(file, stat.S_IMODE(entry.mode))
        else:
            return
        self._on_disk[path] = entry, _stamp(os.lstat(file))

    def write(self, mutants: Iterable[Mutant], *, mutated: bool = True) -> None:
        """Put these mutants on disk together, or put their originals back."""
        by_path = defaultdict(list)
        for mutant in mutants:
            by_path[str(self._copy / mutant.source.path)].append(mutant)
        for path, edits in by_path.items():
            entry = self.pristine[path]
            with _writing("a mutant"):
                if mutated:
                    # Bytecode is told from its source by size and whole seconds, and a mutant may have the same size.
                    self._writes += 1
                    content = edited((self._template / path).read_bytes(), edits)
                    modified = max(entry.modified, self._began) + self._writes * 10**9
                    entry = Entry(entry.mode, modified, content=content)
                self._mutated.add(path)
                self._replace(path, entry)

    def add(self, path: str, content: bytes) -> None:
        """Put a file in the project, until the next `restore`."""
        self._mutated.add(path := os.path.normpath(self._copy / path))
        with _writing("a test"):
            self._replace(path, Entry(stat.S_IFREG | 0o644, content=content))

    def _replace(self, path: str, entry: Entry | None) -> None:
        folder = os.path.dirname(file := self._file(path))
        # This runs unconfined, so it must not follow a link that a test has left.
        if os.path.realpath(folder) != folder or not os.path.isdir(folder):
            return
        with _Unlocked() as unlocked:
            unlocked.unlock(folder, os.stat(folder).st_mode)
            Path(file).unlink(missing_ok=True)
            if entry:
                self._make(path, entry)


@contextmanager
def _writing(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IncompleteError(f"cannot write {what} to the working copy ({error}); run again") from None
