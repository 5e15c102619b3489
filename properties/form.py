"""Whether a result's fields have the types that the invariants do arithmetic on."""

from itertools import chain

from harness.model.result import Event

_ONLY_INT = {int}
_ONLY_TUPLE = {tuple}


def is_grid(value: object, shape: tuple[int, int]) -> bool:
    return (
        type(value) is tuple
        and len(value) == shape[0]
        and set(map(type, value)) == _ONLY_TUPLE
        and set(map(len, value)) == {shape[1]}
        and set(map(type, chain.from_iterable(value))) == _ONLY_INT
    )


def _is_sample(value: object, shape: tuple[int, int]) -> bool:
    if type(value) is not tuple:
        return False
    rows, columns = shape
    for event in value:
        if type(event) is not Event:
            return False
        number, toppled, height, pushed = event
        if not (type(number) is type(height) is int and type(pushed) is tuple):
            return False
        for cell in (toppled, *pushed):
            if type(cell) is not tuple or len(cell) != 2:
                return False
            row, column = cell
            if not (type(row) is type(column) is int and 0 <= row < rows and 0 <= column < columns):
                return False
    return True


def flaw(field: str, value: object, shape: tuple[int, int]) -> str | None:
    """Why `value` cannot be this field of a result, or None if it can."""
    if field in ("heights", "odometer"):
        fits, wanted = is_grid(value, shape), f"{shape[0]}x{shape[1]} integers"
    elif field in ("first_events", "last_events"):
        fits, wanted = _is_sample(value, shape), "topplings of cells in the lattice"
    elif field == "complete":
        fits, wanted = type(value) is bool, "true or false"
    else:
        fits, wanted = type(value) is int, "an integer"
    return None if fits else f"{field} should be {wanted}, but is {value!r:.90}"
