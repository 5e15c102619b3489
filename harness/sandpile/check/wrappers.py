"""Wrappers that may fit a function which is called, or answers, in a way of its own. None is offered untried."""

from collections.abc import Callable, Generator, Iterator, Mapping
from inspect import Parameter, Signature, iscoroutine
from itertools import islice
from typing import Any, NamedTuple

from harness.sandpile.check.nesting import dimensions, is_number

CALLEE = "STABILIZER"
_CALLED = f"result = {CALLEE}(lattice)"
_MOST_PLACES = 4
_NUMBERS = ("topplings", "sink_loss", "area")


class Wrapper(NamedTuple):
    """The body of `adapted(lattice)`, in which `CALLEE` stands for the function's name. It ends with a `return`.

    Each of the `extras` is another expression that it could return, with the fields that this might be.
    """

    lines: tuple[str, ...]
    extras: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def of(cls, *lines: str) -> "Wrapper":
        return cls(lines)

    def keeping(self, fields: Mapping[str, str]) -> "Wrapper":
        """Return the same, but with these expressions beside the heights."""
        *body, ending = self.lines
        named = {"heights": ending.removeprefix("return "), **fields}
        entries = ", ".join(f'"{field}": {expression}' for field, expression in named.items())
        return Wrapper((*body, f"return {{{entries}}}")) if fields else self

    def text(self, callee: str) -> str:
        heading = f"    def {'adapted_again' if callee == 'adapted' else 'adapted'}(lattice):"
        return "\n".join([heading, *(f"        {line}" for line in self.lines)]).replace(CALLEE, callee)

    def around(self, function: Callable[..., object]) -> Callable[..., object]:
        namespace: dict[str, Any] = {CALLEE: function}
        exec(f"if True:\n{self.text(CALLEE)}", namespace)
        adapted: Callable[..., object] = namespace["adapted"]
        return adapted


def _places(value: Any, at: str, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Yield the expressions within `value` that give a lattice or a number, each with what it gives."""
    if is_number(value) or dimensions(value) == 2:
        yield at, value
        return
    parts: dict[str, object] = {}
    if isinstance(value, Mapping):
        parts = {f"{at}[{key!r}]": part for key, part in value.items() if isinstance(key, str)}
    elif hasattr(value, "_asdict"):
        parts = {f"{at}.{name}": part for name, part in value._asdict().items()}
    elif isinstance(value, tuple) and len(value) <= 2 * _MOST_PLACES:
        parts = {f"{at}[{index}]": part for index, part in enumerate(value)}
    elif dimensions(value) == 3 or isinstance(value, list | tuple):
        own = range(len(value)) if len(value) <= _MOST_PLACES else ()
        parts = {f"{at}[{index}]": value[index] for index in own}
    elif hasattr(value, "__dict__"):
        parts = {f"{at}.{name}": part for name, part in vars(value).items() if name.isidentifier()}
    # The last of several frames is the result.
    if dimensions(value) == 3 and len(value):
        parts[f"{at}[-1]"] = value[-1]
    for place, part in parts.items() if depth else ():
        yield from _places(part, place, depth - 1)


def _extra(place: str, value: Any) -> tuple[str, tuple[str, ...]]:
    name = place.rstrip("']").replace("['", ".").rpartition(".")[2]
    if is_number(value):
        return place, (name,) if name in (*_NUMBERS, "complete") else _NUMBERS
    return (f"int({place}.sum())", ("area",)) if getattr(value, "dtype", None) == "bool" else (place, ("odometer",))


def for_result(returned: Any) -> tuple[Wrapper, ...]:
    """The likeliest first."""
    if iscoroutine(returned):
        returned.close()
        return (Wrapper.of("import asyncio", f"return asyncio.run({CALLEE}(lattice))"),)
    places = {} if isinstance(returned, Generator) else dict(islice(_places(returned, "result"), 3 * _MOST_PLACES))
    heights = [place for place, value in places.items() if not is_number(value)]
    heights += ["result.heights()"] * callable(getattr(returned, "heights", None))
    may_be_frames = isinstance(returned, Generator) or not any(map(is_number, places.values()))
    others = {place: _extra(place, value) for place, value in places.items() if "[-1]" not in place}
    return tuple(
        Wrapper((_CALLED, f"return {own}"), tuple(extra for place, extra in others.items() if place != own))
        for own in [*heights, *["[lattice, *result][-1]"] * may_be_frames, "lattice"]
    )


def _grain_by_grain(place: str, *, lists: bool) -> Iterator[Wrapper]:
    """A call may return the size of its avalanche, the pile, both or nothing."""
    empty = "pile = [[0] * len(row) for row in lattice]" if lists else "pile = lattice * 0"
    call = f"{CALLEE}(pile, {place})"
    for steps in ([f"total += {call}"], [f"pile, size = {call}", "total += size"], [call], [f"pile = {call}"]):
        is_counting = steps[-1].startswith("total")
        loops = ("for row, heights in enumerate(lattice):", "    for column, grains in enumerate(heights):")
        body = (*loops, "        for _ in range(grains):", *(" " * 12 + step for step in steps))
        yield Wrapper((empty, *["total = 0"] * is_counting, *body, "return pile"), (("total", _NUMBERS),) * is_counting)


def _cell_by_cell(place: str) -> Wrapper:
    return Wrapper.of(
        "while max(map(max, lattice)) > 3:",
        "    for row in range(len(lattice)):",
        "        for column in range(len(lattice[0])):",
        "            if lattice[row][column] > 3:",
        f"                {CALLEE}(lattice, {place})",
        "return lattice",
    )


def for_signature(signature: Signature, *, lists: bool) -> tuple[Wrapper, ...]:
    """For a function that needs more than the lattice: a cell, a threshold or a size."""
    needed = sum(each.default is Parameter.empty for each in signature.parameters.values())
    places = {2: ["(row, column)"], 3: ["row, column", "column, row"]}.get(needed, [])
    sizes = {2: ["4", "3", "len(lattice)", "max(len(lattice), len(lattice[0]))"]}.get(needed, [])
    sizes += ["len(lattice), len(lattice[0])", "len(lattice[0]), len(lattice)"] if needed == 3 else []
    return (
        *(wrapper for place in places for wrapper in _grain_by_grain(place, lists=lists)),
        *map(_cell_by_cell, places),
        *(Wrapper.of(f"return {CALLEE}(lattice, {size})") for size in sizes),
    )


def for_one_sweep(access: Mapping[str, str], tallest: int) -> tuple[Wrapper, ...]:
    """`access` has the expression for each field after a call, and `tallest` is the greatest stable height."""
    counts = {"total" if field == "number" else field: at for field, at in access.items() if field != "heights"}
    zeros = [f"{name} = {'numpy.zeros_like(lattice)' if name == 'odometer' else 0}" for name in counts]
    steps = [_CALLED, *[f"lattice = {access['heights']}"] * (access["heights"] != "lattice")]
    steps += (f"{name} += {at}" for name, at in counts.items())
    extras = tuple((name, _NUMBERS if name == "total" else (name,)) for name in counts)
    opening = (*["import numpy"] * ("odometer" in counts), *zeros)
    return tuple(
        Wrapper(
            (*opening, f"while {highest} > {tallest}:", *(f"    {step}" for step in steps), "return lattice"), extras
        )
        for highest in ("lattice.max()", "max(map(max, lattice))")
    )
