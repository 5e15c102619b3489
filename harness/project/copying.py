"""The one copy that is taken of a user's tree. Tests and mutants only ever see copies of this copy."""

import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import UsageError
from harness.project.globs import Globs
from harness.project.layout import is_environment, is_tool_state

MOST_BYTES = 1 << 30
MOST_FILES = 100_000
_COPIED_FROM_GIT = ("refs", "info", "reftable")


def copy_git(git: Path, twin: Path) -> None:
    """A repository of the tests' own, which borrows the real one's objects."""
    if git.is_file():
        elsewhere = os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        twin.write_bytes(os.fsencode(f"gitdir: {(git.parent / elsewhere).resolve()}\n"))
        return
    (twin / "objects" / "info").mkdir(parents=True)
    (twin / "objects" / "info" / "alternates").write_bytes(os.fsencode(git.resolve() / "objects") + b"\n")
    for path in git.iterdir():
        if path.is_file() and path.suffix != ".lock":
            shutil.copy2(path, twin / path.name)
        elif path.name in _COPIED_FROM_GIT:
            shutil.copytree(path, twin / path.name)
        elif path.is_dir() and path.name not in ("objects", "logs"):
            (twin / path.name).symlink_to(path.resolve())


@dataclass(frozen=True)
class _Tree:
    """`followed` links lead out of the project to source, which is copied in their place."""

    left_out: Globs
    scratch: Path
    followed: Collection[Path]

    def is_link(self, path: Path) -> bool:
        return path.is_symlink() and path not in self.followed

    def entries(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path == self.scratch or self.left_out.match(path):
                continue
            if path.name == ".git":
                yield path
            # Sockets and pipes cannot be copied, and what we may not read, the tests may not either.
            elif not is_tool_state(path) and (
                self.is_link(path) or ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK))
            ):
                yield path
                if path.is_dir() and not self.is_link(path) and not is_environment(path):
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


def copy_project(root: Path, copy: Path, left_out: Globs, scratch: Path, sources: Sequence[str] = ()) -> None:
    on_the_way = {path for source in sources for path in (root / source, *(root / source).parents)}
    tree = _Tree(left_out, scratch, on_the_way)
    entries = _within_limits(root, tree.entries(root))
    copied = set(entries) | {root}
    copy.mkdir(parents=True)
    for path in entries:
        twin, real = copy / path.relative_to(root), Path(os.path.realpath(path))
        if path.name == ".git" and path.exists():
            copy_git(path, twin)
        elif tree.is_link(path) and (real in copied or (real.is_relative_to(root) and not real.exists())):
            # Even an absolute link must lead into the copy, or a test would meet the unmutated code through it.
            twin.symlink_to(os.path.relpath(real, path.parent))
        elif tree.is_link(path) or (path.is_dir() and is_environment(path)):
            twin.symlink_to(real)
        elif path.is_dir():
            twin.mkdir()
        else:
            shutil.copy2(path, twin)
