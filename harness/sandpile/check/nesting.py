"""What a returned value is like, whatever its type."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np


def is_number(value: object) -> bool:
    return isinstance(value, Number) or getattr(value, "shape", None) == ()


def dimensions(value: Any) -> int:
    """How deeply it is nested, going by first items, so that a ragged lattice still counts as one."""
    if hasattr(value, "ndim"):
        return int(value.ndim)
    if isinstance(value, str | Mapping) or not hasattr(value, "__getitem__") or not hasattr(value, "__len__"):
        return np.ndim(value)
    return 1 + dimensions(next(iter(value), None))
