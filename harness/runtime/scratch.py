"""One folder for all that a command writes in passing. What a killed command left, the next one clears."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from harness.runtime.processes import stop_marked
from harness.runtime.signals import uninterrupted

MARK = "HARNESS_SCRATCH"
"""Processes that have this variable set to a scratch folder end when that folder does."""
_PREFIX = "harness-"
_LOCK = "harness-scratch.lock"
_LONGEST_PARENT = 24


def remove_tree(folder: str | Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A mutant may lock a folder, or nest folders deeper than Python can follow.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, folder], capture_output=True)


def _clear(folder: Path) -> None:
    stop_marked(MARK, str(folder))
    # The lock goes last, so that a clearing which is cut short is taken up again.
    for path in list(folder.iterdir()):
        if path.is_dir() and not path.is_symlink():
            remove_tree(path)
    remove_tree(folder)


def _clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / _LOCK).open("rb") as lock:
            if not folder.is_symlink() and folder.stat().st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear(folder)


@contextmanager
def _locked_folder(parent: Path) -> Iterator[Path]:
    _clear_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    with (folder / "unlocked").open("wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "unlocked").rename(folder / _LOCK)
            yield folder
        finally:
            with uninterrupted(), suppress(FileNotFoundError):
                _clear(folder)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """While it lasts, it is also where `tempfile` puts things."""
    before = tempfile.tempdir
    with _locked_folder(Path(tempfile.gettempdir()).resolve()) as folder:
        try:
            tempfile.tempdir = str(folder)
            yield folder
        finally:
            tempfile.tempdir = before


def with_short_path(scratch: Path) -> AbstractContextManager[Path]:
    """Return this scratch folder or, if its path leaves little room for a socket's, a second one in /tmp."""
    is_long = len(os.fsencode(scratch.parent)) > _LONGEST_PARENT and os.access("/tmp", os.W_OK | os.X_OK)
    return _locked_folder(Path("/tmp").resolve()) if is_long else nullcontext(scratch)
