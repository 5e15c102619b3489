"""From whatever a Python stabilizer gives back to named fields. Nothing is rounded, and nothing is guessed."""

import math
import reprlib
from collections.abc import Coroutine, Generator, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from harness.model.result import Rows
from harness.sandpile.check.contract import ARGUMENT, FIELDS, GRIDS, Contract, Reply, Unreadable
from harness.wording import counted

_NAMES = (*FIELDS, "area", "complete")
_IN_A_TUPLE: dict[tuple[str, ...], tuple[str, ...]] = {
    ("lattice",): ("heights",),
    ("lattice", "flag"): ("heights",),
    ("lattice", "number"): ("heights", "number"),
    ("lattice", "lattice"): GRIDS,
    ("lattice", "lattice", "number"): (*GRIDS, "number"),
}


def _is_number(value: object) -> bool:
    return isinstance(value, Number) or getattr(value, "shape", None) == ()


def _dimensions(value: Any) -> int:
    """How deeply it is nested, going by first items, so that a ragged lattice still counts as one."""
    if hasattr(value, "ndim"):
        return int(value.ndim)
    if isinstance(value, str | Mapping) or not hasattr(value, "__getitem__") or not hasattr(value, "__len__"):
        return np.ndim(value)
    return 1 + _dimensions(next(iter(value), None))


def _whole(value: Any) -> int:
    if not isinstance(value, bool | np.bool_) and _is_number(value):
        try:
            if value == int(value):
                return int(value)
        except (TypeError, ValueError, OverflowError):
            pass
    raise ValueError(f"{reprlib.repr(value)} is not a whole number")


def whole_rows(value: object, shape: tuple[int, int]) -> Rows:
    """Raises ValueError unless `value` is a lattice of this shape. Heights out of range are for the judge."""
    value = value.toarray() if hasattr(value, "toarray") else value
    array = np.asarray(value, dtype=object) if isinstance(value, list | tuple) else np.asarray(value)
    if array.shape != shape:
        found = "{}x{}".format(*array.shape) if array.ndim == 2 else reprlib.repr(value)
        raise ValueError(f"there should be {shape[0]}x{shape[1]} of them, but it gave {found}")
    rows = array.tolist()
    if array.dtype.kind in "iu":
        return tuple(map(tuple, rows))
    return tuple(tuple(cell if type(cell) is int else _whole(cell) for cell in row) for row in rows)


def _is_mask(lattice: Any) -> bool:
    if isinstance(lattice, list | tuple):
        return any(isinstance(cell, bool | np.bool_) for cell in lattice[0])
    return getattr(lattice, "dtype", None) == np.dtype(bool)


def _kind(part: object) -> str:
    if _dimensions(part) == 2:
        return "mask" if _is_mask(part) else "lattice"
    return "flag" if isinstance(part, bool | np.bool_) else "number" if _is_number(part) else "other"


def _in_a_tuple(returned: object, parts: Sequence[object]) -> dict[str, tuple[str, object]]:
    """A named tuple's fields go by their names where we know those, and all else by its place."""
    fields = getattr(returned, "_fields", ())
    named = {name: index for index, name in enumerate(fields) if name in _NAMES}
    rest = [index for index in range(len(parts)) if index not in named.values()] if len(parts) <= 8 else []
    names = _IN_A_TUPLE.get(tuple(_kind(parts[index]) for index in rest), ())
    if not names or (len(rest) == 1 and not named) or not named.keys().isdisjoint(names):
        return {}
    return {name: (f"result[{at}]", parts[at]) for name, at in (dict(zip(names, rest, strict=False)) | named).items()}


def _located(returned: Any, argument: object) -> dict[str, tuple[str, object]] | str:
    """The expression for each field and its value, or else what it returned. A bare number goes under `number`."""
    if returned is None or isinstance(returned, bool | np.bool_):
        return {"heights": (ARGUMENT, argument)}
    if _is_number(returned):
        return {"heights": (ARGUMENT, argument), "number": ("result", returned)}
    if isinstance(returned, Mapping):
        if "heights" in returned:
            return {field: (f'result["{field}"]', returned[field]) for field in _NAMES if field in returned}
        return f"a mapping with the keys {reprlib.repr(list(returned))}, and none is 'heights'"
    if hasattr(returned, "heights"):
        # On a pile's own class, `area` is as likely to be the size of its lattice.
        names = _NAMES if isinstance(returned, tuple) else (*FIELDS, "complete")
        return {field: (f"result.{field}", getattr(returned, field)) for field in names if hasattr(returned, field)}
    parts = returned if isinstance(returned, tuple | list) else ()
    if located := _in_a_tuple(returned, parts):
        return located
    if len(parts) == 2 and _dimensions(parts[0]) == 1 and _is_number(parts[1]):
        return "a flat list and a number"
    if grids := sum(_dimensions(part) == 2 for part in parts):
        return f"a {type(returned).__name__} with {counted(grids, 'lattice')} in it, and no names"
    if _dimensions(returned) == 2:
        return "a lattice of booleans" if _is_mask(returned) else {"heights": ("result", returned)}
    if isinstance(returned, Generator | Coroutine):
        return f"a {type(returned).__name__} that has yet to run"
    return f"{reprlib.repr(returned)} ({type(returned).__name__}), which is not rows and has no `heights`"


def may_be_frames(returned: object) -> bool:
    if isinstance(returned, list | np.ndarray) and _dimensions(returned) == 3:
        return all(_dimensions(part) == 2 for part in returned)
    return isinstance(returned, Generator)


def read(returned: object, argument: object, shape: tuple[int, int], contract: Contract) -> Reply | Unreadable:
    """`argument` is the lattice that the function was given, as it left it."""
    if isinstance(located := _located(returned, argument), str):
        return Unreadable(f"returned {located}")
    if callable(located["heights"][1]):
        return Unreadable("returned an object whose `heights` is a method")
    if "topplings" in located and _dimensions(located["topplings"][1]) == 2:
        return Unreadable("returned a lattice as `topplings`, which should be one number")
    if contract.returns_odometer:
        located |= {"heights": (ARGUMENT, argument), "odometer": located["heights"]}
    number, (_, complete) = located.pop("number", None), located.pop("complete", ("", True))
    if number and contract.judged_count:
        located[contract.judged_count] = number
    values: dict[str, object] = {}
    flaws = {}
    for field, (_, value) in located.items():
        try:
            if value is not None or field == "heights":
                values[field] = whole_rows(value, shape) if field in GRIDS else _whole(value)
        except ValueError as error:
            flaws[field] = str(error)
    access = {field: expression for field, (expression, _) in located.items()}
    unjudged = None
    if number and not contract.count:
        access["number"], unjudged = number[0], _plain(number[1])
    says_incomplete = isinstance(complete, bool | np.bool_ | int) and not complete
    return Reply(values, flaws, access, unjudged, says_incomplete)


def _plain(number: object) -> int | float:
    """It goes to another process, which must not need the user's code to load it."""
    try:
        return _whole(number)
    except ValueError:
        return math.nan
