"""Importing the libraries that the tests use, once, for all the workers that must import the project afresh."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib import import_module


class _Refused(BaseException):
    """Not an ImportError, which a library might catch and remember."""


class _Guard:
    """A library that imports the project would keep the original, where the mutant should be."""

    def __init__(self, own: Collection[str]) -> None:
        self._own = own

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] in self._own:
            raise _Refused


def preload(libraries: Iterable[str], own: Collection[str]) -> None:
    """`own` holds the project's top-level names. What cannot be imported here is left to the workers."""
    sys.meta_path.insert(0, guard := _Guard(own))
    refused = set()
    for name in libraries:
        if (package := name.partition(".")[0]) not in refused:
            try:
                with suppress(Exception):
                    import_module(name)
            except _Refused:
                refused.add(package)
    sys.meta_path.remove(guard)
