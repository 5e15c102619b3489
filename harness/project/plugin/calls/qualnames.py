"""The qualified name of a code object, which before Python 3.11 does not know it."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from inspect import CO_NEWLOCALS
from types import CodeType


def _named(code: CodeType, prefix: str) -> Iterator[tuple[CodeType, str]]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner, (name := prefix + inner.co_name)
            yield from _named(inner, name + (".<locals>." if inner.co_flags & CO_NEWLOCALS else "."))


@cache
def _in_file(file: str) -> list[tuple[CodeType, str]]:
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(_named(compile(SourceFileLoader("", file).get_data(file), file, "exec", dont_inherit=True), ""))
    return []


@cache
def _from_source(file: str, name: str, line: int) -> str:
    """The nearest of that name is taken, since a mutant on disk may have moved it by a few lines."""
    namesakes = [(abs(code.co_firstlineno - line), full) for code, full in _in_file(file) if code.co_name == name]
    return min(namesakes, default=(0, name))[1]


def qualname_of(code: CodeType) -> str:
    return getattr(code, "co_qualname", "") or _from_source(code.co_filename, code.co_name, code.co_firstlineno)
