"""The one place that imports numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def compiled(function: F) -> F:
    """Compiled on first use, free of the interpreter lock, and cached beside the source or in the user's cache."""
    try:
        return cast(F, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:
        # numba found no folder that it can write to.
        return cast(F, numba.njit(nogil=True)(function))
