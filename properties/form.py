"""Whether a result's fields have the types that the invariants do arithmetic on."""

from itertools import chain

from harness.model.result import Event
from harness.properties.finding import listed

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


def _is_cell(value: object, shape: tuple[int, int]) -> bool:
    if type(value) is not tuple or len(value) != 2:
        return False
    row, column = value
    return type(row) is type(column) is int and 0 <= row < shape[0] and 0 <= column < shape[1]


def _sample_flaw(sample: object, shape: tuple[int, int]) -> str | None:
    if type(sample) is not tuple:
        return f"is {told_value(sample)}"
    for event in sample:
        if type(event) is not Event:
            return f"holds {told_value(event)}"
        number, toppled, height, pushed = event
        if not (type(number) is type(height) is int and type(pushed) is tuple):
            name = "number" if type(number) is not int else "height" if type(height) is not int else "pushed"
            return f"holds one whose `{name}` is {told_value(getattr(event, name))}"
        for cell in (toppled, *pushed):
            if not _is_cell(cell, shape):
                return f"toppling {number} names the cell {cell!r:.30}"
    return None


def told_value(value: object) -> str:
    """Rows are written as a lattice is."""
    if type(value) is tuple:
        return f"[{','.join(map(told_value, value[:6]))}{',...' * (len(value) > 6)}]"
    return f"{value!r:.40}"


def told_event(event: Event) -> str:
    pushed = f"set {listed(list(event.pushed))} waiting" if event.pushed else "set no cell waiting"
    return f"toppling {event.number} took cell {event.cell} from {event.height} grains, and {pushed}"


def flaw(field: str, value: object, shape: tuple[int, int]) -> str | None:
    """Why `value` cannot be this field of a result, or None if it can."""
    if field in ("first_events", "last_events"):
        found = _sample_flaw(value, shape)
        return found and f"{field} should be topplings of cells in the lattice, but {found}"
    if field in ("heights", "odometer"):
        fits, wanted = is_grid(value, shape), f"{shape[0]}x{shape[1]} integers"
    elif field == "complete":
        fits, wanted = type(value) is bool, "true or false"
    else:
        fits, wanted = type(value) is int, "an integer"
    return None if fits else f"{field} should be {wanted}, but is {told_value(value):.90}"
