"""The one copy that is taken of a user's tree. Tests and mutants only ever see copies of this copy."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.errors import UsageError
from harness.project.layout import is_environment, is_tool_state, matches

MOST_BYTES = 1 << 30
MOST_FILES = 100_000


def _entries(root: Path, folder: Path, left_out: Sequence[str], scratch: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path == scratch or is_tool_state(path) or matches(path.relative_to(root).as_posix(), left_out):
            continue
        # Sockets and pipes cannot be copied, and what we may not read, the tests may not either.
        if path.is_symlink() or ((path.is_file() or path.is_dir()) and os.access(path, os.R_OK)):
            yield path
            if path.is_dir() and not path.is_symlink() and not is_environment(path):
                yield from _entries(root, path, left_out, scratch)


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


def copy_project(root: Path, copy: Path, left_out: Sequence[str], scratch: Path) -> None:
    try:
        entries = _within_limits(root, _entries(root, root, left_out, scratch))
        copied = set(entries) | {root}
        copy.mkdir(parents=True)
        for path in entries:
            twin, real = copy / path.relative_to(root), Path(os.path.realpath(path))
            if path.is_symlink() and real in copied:
                # Even an absolute link must lead into the copy, or a test could write through it.
                twin.symlink_to(os.path.relpath(real, path.parent))
            elif path.is_symlink() or (path.is_dir() and is_environment(path)):
                twin.symlink_to(real)
            elif path.is_dir():
                twin.mkdir()
            else:
                shutil.copy2(path, twin)
    except OSError as error:
        raise UsageError(f"cannot copy {error.filename} for the tests to run in: {error.strerror}") from None
