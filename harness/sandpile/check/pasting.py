"""Code for the user to paste: a failing lattice as a test, and wrappers that make a function fit `check`."""

from collections.abc import Mapping, Sequence

import numpy as np

from harness.model.result import Rows
from harness.sandpile.check.contract import ARGUMENT, GRIDS, Contract

FILL_IN = "Add this wrapper to your file, fill in all that you can, and check that instead:\n\n"
ADD_UP = "If it returns counts, add them up and return them too."
_MOST_CELLS_IN_FULL, _MOST_CELLS_LISTED, _LONGEST = 400, 12, 2_000


def _literal(rows: object) -> str:
    """An expression for these rows, with a wide even margin left to `np.pad`."""
    array = np.array(rows)
    if array.size > _MOST_CELLS_IN_FULL and (array != (low := int(array.min()))).any():
        (top, left), (bottom, right) = (edge(np.argwhere(array != low), axis=0).tolist() for edge in (np.min, np.max))
        margins = (top, len(array) - 1 - bottom), (left, len(array[0]) - 1 - right)
        if (middle := array[top : bottom + 1, left : right + 1]).size < array.size / 2:
            return f"np.pad({middle.tolist()}, {margins}, constant_values={low}).tolist()"
        if (array[2:] == array[:-2]).all() and (array[:, 2:] == array[:, :-2]).all():
            return f"np.tile({array[:2, :2].tolist()}, {array.shape})[:{len(array)}, :{len(array[0])}].tolist()"
        if len(cells := np.argwhere(array).tolist()) <= _MOST_CELLS_LISTED:
            heights = {(r, c): int(array[r, c]) for r, c in cells}
            return f"[[{heights}.get((r, c), 0) for c in range({len(array[0])})] for r in range({len(array)})]"
    if array.size > 16 and not np.ptp(array):
        return f"np.full({array.shape}, {array.min()}).tolist()"
    return str(array.tolist())


def _test(imports: Sequence[str], start: Rows, *body: str) -> str:
    opening = f"def test_stabilizes_{len(start)}x{len(start[0])}_lattice():"
    return "\n".join([*filter(None, imports), "", opening, *(f"    {line}" for line in body)])


def _assertions(right: Mapping[str, object], access: Mapping[str, str], start: str, contract: Contract) -> list[str]:
    """A result that is too long to write out is left to the certificate."""
    lines, low = [], " - 1" * contract.heights_from
    proof = f"harness.certify(np.array({start}){low}, np.array({access.get('heights')}){low})"
    if not right["complete"]:
        # Whatever point a capped run has come to, the rest of the way must lead to the true result.
        whole = f"harness.stabilize(np.array({start}){low}).heights"
        return [f"assert harness.certify(np.array({access['heights']}){low}, {whole})"]
    for field, expression in access.items():
        if field not in GRIDS:
            lines.append(f"assert {expression} == {right[field]}")
        elif len(text := _literal(right[field])) <= _LONGEST:
            lines.append(f"assert np.array_equal({expression}, {text})")
        else:
            lines.append(
                f"assert {proof}" if field == "heights" else f"assert np.array_equal({expression}, {proof}.odometer)"
            )
    return lines


def _imports(lines: Sequence[str]) -> list[str]:
    calls = (call for call in ("re.sub(", "harness.certify(") if call in "".join(lines))
    return [f"import {call.partition('.')[0]}" for call in calls]


def function_test(
    importing: str, callee: str, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract
) -> str:
    assertions = _assertions(right, access or {"heights": "result"}, _literal(start), contract)
    return _test(
        [*_imports(assertions), "import numpy as np", importing],
        start,
        f"lattice = {_literal(start)}" if contract.lists else f"lattice = np.array({_literal(start)})",
        ("result = " if any("result" in line for line in assertions) else "") + f"{callee}(lattice)",
        *assertions,
    )


def program_test(
    words: Sequence[str], start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract
) -> str:
    assertions = _assertions(right, access, "lattice", contract)
    return _test(
        [*_imports(assertions), "import subprocess", "import numpy as np"],
        start,
        f"lattice = {_literal(start)}",
        f'text = "".join(" ".join(map(str, row)) + "\\n" for row in [[{len(start)}, {len(start[0])}], *lattice])',
        f"output = subprocess.check_output({list(words)!r}, input=text, text=True, timeout=60)",
        "lines = [line for line in output.splitlines() if line.strip()]",
        *assertions,
    )


def _wrapper(callee: str, *body: str) -> str:
    name = "adapted_again" if callee == "adapted" else "adapted"
    imports = ["import numpy as np"] if any("np." in line for line in body) else []
    return "\n".join([f"    def {name}(lattice):", *(f"        {line}" for line in (*imports, *body))])


def result_wrapper(callee: str, arguments: str = "lattice") -> str:
    """It names every field, so that none that could be checked is forgotten."""
    return _wrapper(
        callee,
        f"result = {callee}({arguments})",
        "return {",
        '    "heights": ...,  # the final rows, from `result` or `lattice`',
        '    "odometer": None,  # or how often each cell toppled',
        '    "topplings": None,  # or how many topplings there were in all',
        '    "area": None,  # or how many cells toppled at all',
        '    "sink_loss": None,  # or how many grains fell off the edge',
        "}",
    )


def frames_wrapper(callee: str) -> str:
    return _wrapper(callee, f"return [lattice, *{callee}(lattice)][-1]")


def method_wrapper(callee: str) -> str:
    owner, _, method = callee.rpartition(".")
    return _wrapper(
        callee, f"pile = {owner}(...)  # made to hold the lattice", f"pile.{method}(...)", "return pile.grid"
    )


def grain_wrapper(callee: str) -> str:
    return _wrapper(
        callee,
        "pile = np.zeros_like(lattice)",
        "for (row, column), grains in np.ndenumerate(lattice):",
        "    for _ in range(grains):",
        f"        {callee}(pile, row, column)  # assign to `pile` if it returns a new one",
        "return pile",
    )


def sweep_wrapper(callee: str, access: Mapping[str, str], contract: Contract) -> str:
    keeping = [] if access["heights"] == ARGUMENT else [f"    lattice[:] = {access['heights']}"]
    loop = f"while np.max(lattice) > {3 + contract.heights_from}:"
    return _wrapper(callee, loop, f"    result = {callee}(lattice)", *keeping, "return lattice")


def ring_wrapper(callee: str, access: Mapping[str, str], contract: Contract) -> str:
    padded = "np.pad(lattice, 1, constant_values=1)" if contract.heights_from else "np.pad(lattice, 1)"
    if contract.lists:
        padded += ".tolist()"
    # What lies in the ring has not left the lattice, so a sink loss would be of no use.
    kept = {
        field: f"np.array({expression})[1:-1, 1:-1]" if field in GRIDS else expression
        for field, expression in {"heights": "result", **access}.items()
        if field != "sink_loss"
    }
    if len(kept) == 1 or "number" in kept:
        returned = ", ".join(kept.values())
    else:
        returned = "{" + ", ".join(f'"{field}": {expression}' for field, expression in kept.items()) + "}"
    return _wrapper(callee, f"lattice = {padded}", f"result = {callee}(lattice)", f"return {returned}")
