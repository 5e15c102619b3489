"""The one copy that is taken of a user's tree. Tests and mutants only ever see copies of this copy."""

import os
import re
import shutil
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from harness.errors import UsageError
from harness.project.workspace.layout import Globs, is_cache, is_environment, is_tool_state

MOST_BYTES = 1 << 30
MOST_FILES = 100_000
_FEW_FILES, _FEW_BYTES = 1_000, 32 << 20
_LEAST_LINKED = 200
# The settings by which git would find its files in another folder.
_ELSEWHERE = re.compile(rb"^\s*(worktree|bare)\s*=.*$", re.MULTILINE)
_COPIED_FROM_GIT = ("refs", "info", "reftable")


def _named_in(file: Path) -> Path:
    return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def copy_git(git: Path, twin: Path) -> None:
    """A repository of the tests' own, which borrows the real one's objects."""
    # A worktree or a submodule has a file that names its folder.
    own = _named_in(git) if git.is_file() else git.resolve()
    if not own.is_dir():
        shutil.copy2(git, twin)
        return
    common = _named_in(own / "commondir") if (own / "commondir").is_file() else own
    (twin / "objects" / "info").mkdir(parents=True)
    (twin / "objects" / "info" / "alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    for path in [path for folder in dict.fromkeys((common, own)) for path in folder.iterdir()]:
        if path.name == "config":
            (twin / path.name).write_bytes(_ELSEWHERE.sub(b"", path.read_bytes()))
        elif path.is_file() and path.suffix != ".lock" and path.name not in ("commondir", "gitdir"):
            shutil.copyfile(path, twin / path.name)
        elif path.name in _COPIED_FROM_GIT:
            shutil.copytree(path, twin / path.name, dirs_exist_ok=True)
        elif path.is_dir() and path.name not in ("objects", "logs", "worktrees") and not (twin / path.name).exists():
            (twin / path.name).symlink_to(path.resolve())


def _stays_in_place(path: Path) -> bool:
    """Return whether the copy gets a link to it: it is an environment, a socket or a pipe, or we may not read it."""
    if not path.is_dir():
        return not (path.is_file() and os.access(path, os.R_OK))
    if not os.access(path, os.R_OK | os.X_OK):
        return True
    # A small one may be a fixture that only looks like an environment.
    return is_environment(path) and len(list(islice(path.rglob("*"), _LEAST_LINKED))) == _LEAST_LINKED


@dataclass(frozen=True)
class _Tree:
    """`followed` links lead out of the project to source, which is copied in their place."""

    root: Path
    left_out: Globs
    skipped: Collection[Path]
    followed: Collection[Path]

    def is_link(self, path: Path) -> bool:
        return path.is_symlink() and path not in self.followed

    def entries(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path in self.skipped or self.left_out.match(path):
                continue
            if path.name == ".git":
                yield path
            elif not (is_cache(path) or (folder == self.root and is_tool_state(path))):
                yield path
                if not self.is_link(path) and not _stays_in_place(path) and path.is_dir():
                    yield from self.entries(path)


def _within_limits(root: Path, entries: Iterator[Path]) -> list[Path]:
    listed, size, shares = [], 0, Counter[str]()
    for path in entries:
        listed.append(path)
        size += (own := path.lstat().st_size)
        shares[path.relative_to(root).parts[0]] += own + MOST_BYTES // MOST_FILES
        if size > MOST_BYTES or len(listed) > MOST_FILES:
            raise UsageError(
                f"the tests run in a copy of {root}, which is past the limit of {MOST_BYTES >> 30} GiB or "
                f"{MOST_FILES:,} files. Name what they do not need with --leave-out GLOB; "
                f"the largest part so far is {shares.most_common(1)[0][0]}"
            )
    return listed


def is_small(folder: Path, beside: Path, left_out: Globs, scratch: Path) -> bool:
    """Whether copying what it holds beside that one would cost little."""
    listed = list(islice(_Tree(folder, left_out, [scratch, beside], ()).entries(folder), _FEW_FILES))
    return len(listed) < _FEW_FILES and sum(path.lstat().st_size for path in listed) < _FEW_BYTES


def _copy_link(link: Path, twin: Path, root: Path) -> None:
    """It keeps its text. If that leads up and out of the project, another link stands for what it finds there."""
    twin.symlink_to(text := link.readlink())
    steps = Path(os.path.relpath(link.parent / text, root)).parts
    if not text.is_absolute() and 0 < (up := steps.count("..")) < len(steps) and up <= len(root.parents):
        copy, way = twin.parents[len(link.relative_to(root).parts) - 1], Path(*steps[: up + 1])
        with suppress(FileExistsError):
            Path(os.path.normpath(copy / way)).symlink_to(os.path.normpath(root / way))


def copy_project(root: Path, copy: Path, left_out: Globs, scratch: Path, sources: Sequence[str] = ()) -> None:
    """The `copy` must lie under as many folders of ours as `root` has parents."""
    on_the_way = {path for source in sources for path in (root / source, *(root / source).parents)}
    tree = _Tree(root, left_out, [scratch], on_the_way)
    twins = {path: copy / path.relative_to(root) for path in _within_limits(root, tree.entries(root))}
    links = []
    copy.mkdir(parents=True)
    for path, twin in twins.items():
        if path.name == ".git" and path.exists():
            copy_git(path, twin)
        elif tree.is_link(path):
            _copy_link(path, twin, root)
            links.append(path)
        elif _stays_in_place(path):
            twin.symlink_to(os.path.realpath(path))
        elif path.is_dir():
            twin.mkdir()
        else:
            shutil.copy2(path, twin)
    for link in sorted(links, key=lambda each: not each.readlink().is_absolute()):
        twin, real = twins[link], Path(os.path.realpath(link))
        # Even an absolute link must lead into the copy, or a test would meet the unmutated code through it.
        is_copied = real in twins or real == root or (real.is_relative_to(root) and not real.exists())
        if Path(os.path.realpath(twin)) != (copy / real.relative_to(root) if is_copied else real):
            twin.unlink()
            twin.symlink_to(os.path.relpath(real, link.parent) if is_copied else real)
    for path, twin in reversed(twins.items()):
        if not twin.is_symlink() and twin.is_dir():
            # We may read it as one of its group, but own the copy.
            twin.chmod(path.stat().st_mode | stat.S_IRUSR | stat.S_IXUSR)
