"""Wrappers that may fit a function which is called, or answers, in a way of its own. None is offered untried."""

from collections.abc import Callable, Generator, Iterator, Mapping
from inspect import Parameter, Signature, iscoroutine
from itertools import islice, permutations
from typing import Any, NamedTuple

from harness.sandpile.check.nesting import dimensions

CALLEE = "STABILIZER"
_CALLED = f"result = {CALLEE}(lattice)"
_MOST_PLACES = 4


class Wrapper(NamedTuple):
    """The body of `adapted(lattice)`, in which `CALLEE` stands for the function's name."""

    lines: tuple[str, ...]

    @classmethod
    def of(cls, *lines: str) -> "Wrapper":
        return cls(lines)

    def text(self, callee: str) -> str:
        heading = f"    def {'adapted_again' if callee == 'adapted' else 'adapted'}(lattice):"
        return "\n".join([heading, *(f"        {line}" for line in self.lines)]).replace(CALLEE, callee)

    def around(self, function: Callable[..., object]) -> Callable[..., object]:
        namespace: dict[str, Any] = {CALLEE: function}
        exec(f"if True:\n{self.text(CALLEE)}", namespace)
        adapted: Callable[..., object] = namespace["adapted"]
        return adapted


def _places(value: Any, at: str, depth: int = 2) -> Iterator[str]:
    """The expressions within `value` that give a lattice."""
    if dimensions(value) == 2:
        yield at
        return
    parts: dict[str, object] = {}
    if isinstance(value, Mapping):
        parts = {f"{at}[{key!r}]": part for key, part in value.items() if isinstance(key, str)}
    elif dimensions(value) == 3 or isinstance(value, list | tuple):
        # The last of several frames is the result.
        own = range(len(value)) if len(value) <= _MOST_PLACES else ()
        parts = {f"{at}[{index}]": value[index] for index in ([-1, *own] if len(value) else ())}
    elif hasattr(value, "__dict__"):
        parts = {f"{at}.{name}": part for name, part in vars(value).items() if name.isidentifier()}
    for place, part in parts.items() if depth else ():
        yield from _places(part, place, depth - 1)


def for_result(returned: Any) -> tuple[Wrapper, ...]:
    """The likeliest first."""
    if iscoroutine(returned):
        returned.close()
        return (Wrapper.of("import asyncio", f"return asyncio.run({CALLEE}(lattice))"),)
    places = [] if isinstance(returned, Generator) else list(islice(_places(returned, "result"), _MOST_PLACES))
    fixed = [place for place in places if "[-1]" not in place]
    values = [f'{{"heights": {one}, "odometer": {other}}}' for one, other in permutations(fixed, 2)]
    values += [*places, "[lattice, *result][-1]  # its last frame"]
    if callable(getattr(returned, "heights", None)):
        values.append("result.heights()")
    return tuple(Wrapper.of(_CALLED, f"return {value}") for value in [*values, "lattice"])


def _grain_by_grain(place: str, *, lists: bool) -> Iterator[Wrapper]:
    for keeping in ("", "pile = "):
        yield Wrapper.of(
            "pile = [[0] * len(row) for row in lattice]" if lists else "pile = lattice * 0",
            "for row, heights in enumerate(lattice):",
            "    for column, grains in enumerate(heights):",
            "        for _ in range(grains):",
            f"            {keeping}{CALLEE}(pile, {place})",
            "return pile",
        )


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


def for_one_sweep(heights_at: str, tallest: int) -> tuple[Wrapper, ...]:
    """`heights_at` is the expression for the heights after a call, and `tallest` the greatest stable height."""
    call = f"{CALLEE}(lattice)"
    step = call if heights_at == "lattice" else f"lattice = {heights_at.replace('result', call, 1)}"
    highest = ("lattice.max()", "max(map(max, lattice))")
    return tuple(Wrapper.of(f"while {each} > {tallest}:", f"    {step}", "return lattice") for each in highest)
