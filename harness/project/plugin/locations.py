"""Where each test's code is, for the cache."""

import os
import re
from typing import Any

import pytest

from .messages import Location
from .pytest_internals import fixture_functions


def location_of(item: Any, copy: str) -> Location | None:
    if not isinstance(item, pytest.Function | pytest.DoctestItem):
        return None
    doctest = (item.dtest.docstring or "") if isinstance(item, pytest.DoctestItem) else None
    if (fixtures := fixture_functions(item)) is None:
        return None
    names = [getattr(fixture, "__name__", "") for fixture in fixtures]
    for example in item.dtest.examples if isinstance(item, pytest.DoctestItem) else ():
        names += re.findall(r"\w+", example.source)
    return Location(os.path.relpath(item.path, copy), tuple(names), doctest)
