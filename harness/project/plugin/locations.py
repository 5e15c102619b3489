"""Where each test's code is, for the cache."""

import os
import re
from typing import Any

import pytest

from .messages import Location


def location_of(item: Any, copy: str) -> Location | None:
    if isinstance(item, pytest.DoctestItem):
        names = (name for example in item.dtest.examples for name in re.findall(r"\w+", example.source))
        return Location(os.path.relpath(item.path, copy), tuple(names), item.dtest.docstring or "")
    return Location(os.path.relpath(item.path, copy), (), None) if isinstance(item, pytest.Function) else None
