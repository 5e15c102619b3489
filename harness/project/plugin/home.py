"""Noting where a test is misled by the links that the private HOME is made of."""

import os
import posixpath
import sys
from functools import wraps
from typing import Any

from ...runtime.confinement.journal import Access, Journal
from ...runtime.confinement.policy import is_within


def watch_links(home: str, journal: Journal) -> None:
    realpath = posixpath.realpath

    def real_one(given: Any) -> str | None:
        """Return where a path in the private HOME leads, if that is outside it."""
        path = os.fsdecode(given)
        return real if is_within(path, [home]) and not is_within(real := realpath(path), [home]) else None

    @wraps(realpath)
    def resolve(filename: Any, **options: Any) -> Any:
        if real := real_one(filename):
            journal.add(Access.RESOLVED_LINK, real)
        return realpath(filename, **options)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.chdir" and not isinstance(arguments[0], int):
            resolve(arguments[0])
        # `rmtree` refuses a link. For one that stands in for a folder, that is our refusal and not Python's.
        elif event == "shutil.rmtree" and os.path.islink(arguments[0]) and os.path.isdir(arguments[0]):
            path = os.path.abspath(arguments[0])
            if (real := real_one(path)) and os.path.basename(real) == os.fsdecode(os.path.basename(path)):
                journal.add(Access.REFUSED_WRITE, real)

    posixpath.realpath = resolve
    sys.addaudithook(note)
