"""From whatever a Python stabilizer gives back to named fields. Nothing is rounded, and nothing is guessed."""

import reprlib
from collections.abc import Coroutine, Generator, Mapping
from numbers import Number
from typing import Any

import numpy as np

from harness.model.result import Rows
from harness.sandpile.check.answer import ARGUMENT, FIELDS, GRIDS, Reply, Unreadable
from harness.sandpile.check.contract import Contract


def wrapper(*body: str) -> str:
    return "\n".join(["    def adapted(lattice):", *(f"        {line}" for line in body)])


def mend(*body: str) -> str:
    return f"Say which is which in a wrapper such as this, and check `adapted`:\n\n{wrapper(*body)}"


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


def _located(returned: Any, argument: object, name: str) -> dict[str, tuple[str, object]] | Unreadable:
    """The expression for each field, and its value. A bare number goes under `number`."""
    if returned is None or isinstance(returned, bool | np.bool_):
        return {"heights": (ARGUMENT, argument)}
    if _is_number(returned):
        return {"heights": (ARGUMENT, argument), "number": ("result", returned)}
    called = f"result = {name}(lattice)"
    if isinstance(returned, Mapping):
        if "heights" in returned:
            return {field: (f'result["{field}"]', returned[field]) for field in FIELDS if field in returned}
        keys = [key for key in returned if isinstance(key, str) and _dimensions(returned[key]) == 2]
        return Unreadable(
            f"returned a mapping with the keys {reprlib.repr(list(returned))}, and none is 'heights'",
            mend(called, f'return {{"heights": result[{keys[0]!r}]}}' if keys else "return lattice"),
        )
    if hasattr(returned, "heights"):
        return {field: (f"result.{field}", getattr(returned, field)) for field in FIELDS if hasattr(returned, field)}
    parts = returned if isinstance(returned, tuple | list) else ()
    if len(parts) == 2 and _dimensions(parts[0]) == 2 and _is_number(parts[1]):
        return {"heights": ("result[0]", parts[0]), "number": ("result[1]", parts[1])}
    if grids := [index for index, part in enumerate(parts) if _dimensions(part) == 2]:
        named = ", ".join(f'"{field}": result[{index}]' for field, index in zip(GRIDS, grids, strict=False))
        return Unreadable(
            f"returned {len(parts)} values with no names, {len(grids)} of them a lattice",
            mend(called, f"return {{{named}}}"),
        )
    if _dimensions(returned) == 2:
        return {"heights": ("result", returned)}
    if isinstance(returned, Generator | Coroutine):
        run = "asyncio.run(result)" if isinstance(returned, Coroutine) else "[lattice, *result][-1]  # its last frame"
        return Unreadable(f"returned a {type(returned).__name__} that has yet to run", mend(called, f"return {run}"))
    attributes = [key for key, value in getattr(returned, "__dict__", {}).items() if _dimensions(value) == 2]
    return Unreadable(
        f"returned {reprlib.repr(returned)} ({type(returned).__name__}), which is not rows and has no `heights`",
        mend(called, f"return result.{attributes[0]}" if attributes else "return lattice  # or where the heights are"),
    )


def read(
    returned: object, argument: object, shape: tuple[int, int], contract: Contract, name: str
) -> Reply | Unreadable:
    """`argument` is the lattice that the function was given, as it left it."""
    located = _located(None if contract.in_place else returned, argument, name)
    if isinstance(located, Unreadable):
        return located
    (heights_at, heights), called = located["heights"], f"result = {name}(lattice)"
    if callable(heights):
        return Unreadable("returned an object whose `heights` is a method", mend(called, f"return {heights_at}()"))
    if "topplings" in located and _dimensions(located["topplings"][1]) == 2:
        named = f'return {{"heights": {heights_at}, "odometer": {located["topplings"][0]}}}'
        return Unreadable("returned a lattice as `topplings`, which should be one number", mend(called, named))
    number = located.pop("number", None)
    if number and contract.count:
        located[contract.count] = number
    values: dict[str, object] = {}
    flaws = {}
    for field, (_, value) in located.items():
        try:
            if value is not None or field == "heights":
                values[field] = whole_rows(value, shape) if field in GRIDS else _whole(value)
        except ValueError as error:
            flaws[field] = str(error)
    access = {field: expression for field, (expression, _) in located.items()}
    return Reply(values, flaws, access, unjudged_number=bool(number and not contract.count))
