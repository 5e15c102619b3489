"""Where each test's code is, for the cache."""

import os
import re
from typing import Any

import pytest

from .messages import Origin


def origin_of(item: Any, copy: str) -> Origin | None:
    if not isinstance(item, pytest.Function | pytest.DoctestItem):
        return None
    doctest = (item.dtest.docstring or "") if isinstance(item, pytest.DoctestItem) else None
    fixtures = [each for same_name in item._fixtureinfo.name2fixturedefs.values() for each in same_name]
    names = [getattr(fixture.func, "__name__", "") for fixture in fixtures]
    for example in item.dtest.examples if isinstance(item, pytest.DoctestItem) else ():
        names += re.findall(r"\w+", example.source)
    return Origin(os.path.relpath(item.path, copy), tuple(names), doctest)
