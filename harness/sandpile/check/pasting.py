"""A failing lattice as a test for the user to paste."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.model.result import Rows
from harness.sandpile.check.answer import GRIDS

_MOST_CELLS_IN_FULL = 400


def _literal(rows: object) -> str:
    """An expression for these rows, with a wide even margin left to `np.pad`."""
    array = np.array(rows)
    if array.size > _MOST_CELLS_IN_FULL and (array != (low := int(array.min()))).any():
        (top, left), (bottom, right) = (edge(np.argwhere(array != low), axis=0).tolist() for edge in (np.min, np.max))
        margins = (top, len(array) - 1 - bottom), (left, len(array[0]) - 1 - right)
        if (middle := array[top : bottom + 1, left : right + 1]).size < array.size / 2:
            return f"np.pad({middle.tolist()}, {margins}, constant_values={low}).tolist()"
    if array.size > 16 and not np.ptp(array):
        return f"np.full({array.shape}, {array.min()}).tolist()"
    return str(array.tolist())


def _test(imports: Sequence[str], start: Rows, *body: str) -> str:
    opening = f"def test_stabilizes_{len(start)}x{len(start[0])}_lattice():"
    return "\n".join([*filter(None, imports), "", opening, *(f"    {line}" for line in body)])


def function_test(
    importing: str, callee: str, start: Rows, right: Mapping[str, object], access: Mapping[str, str], *, lists: bool
) -> str:
    assertions = [
        f"assert np.array_equal({expression}, {_literal(right[field])})"
        if field in GRIDS
        else f"assert {expression} == {right[field]}"
        for field, expression in (access or {"heights": "result"}).items()
    ]
    return _test(
        ["import numpy as np", importing],
        start,
        f"lattice = {_literal(start)}" if lists else f"lattice = np.array({_literal(start)})",
        ("result = " if any("result" in line for line in assertions) else "") + f"{callee}(lattice)",
        *assertions,
    )


def program_test(words: Sequence[str], start: Rows, right: object) -> str:
    return _test(
        ["import subprocess", "import numpy as np"],
        start,
        f"lattice = {_literal(start)}",
        f'text = "".join(" ".join(map(str, row)) + "\\n" for row in [[{len(start)}, {len(start[0])}], *lattice])',
        f"output = subprocess.check_output({list(words)!r}, input=text, text=True, timeout=60)",
        f"assert np.array_equal(np.loadtxt(output.splitlines(), ndmin=2), {_literal(right)})",
    )
