"""Whether the rows that were read are the whole lattice, and nothing more."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from harness.model.errors import ModelError
from harness.model.lattice import Lattice
from harness.sandpile.large.digits import Ambiguous, Hints


@dataclass
class Layout:
    """How a text lays its rows out. `blank_row` is a line of empty cells right above or below them.

    With a `blank_column`, every row ends in a separator.
    """

    lines: list[int] = field(default_factory=list)
    blank_row: int = 0
    blank_column: bool = True

    @property
    def breaks(self) -> list[int]:
        """The rows that begin a new block. Rows that are all spaced alike form one."""
        steps = [after - before for before, after in pairwise(self.lines)]
        closest = min(steps, default=0)
        return [index for index, step in enumerate(steps, 1) if step > closest]


def _refuse_doubts(lattice: Lattice, layout: Layout) -> None:
    """Refuse a text that may have lost an empty edge, or may hold several lattices."""
    (rows, columns), breaks = lattice.shape, layout.breaks
    advice = f"if the lattice is {rows}x{columns}, give --size {rows}x{columns}"
    blocks = [end - start for start, end in pairwise([0, *breaks, rows])]
    # A stray blank line leaves blocks that are neither alike nor square.
    if breaks and (columns in blocks or any(one == other > 1 for one, other in pairwise(blocks))):
        raise Ambiguous(f"line {layout.lines[breaks[0]]} may begin a second lattice. Keep one in a file or, {advice}")
    if layout.blank_row:
        raise Ambiguous(f"line {layout.blank_row} is a row of empty cells. Write 0s in it or, {advice}")
    if layout.blank_column:
        place = f"line {layout.lines[0]}, column {columns + 1}"
        raise Ambiguous(f"{place}: every row ends in an empty cell. Write 0s there or, {advice}")


def _refuse_labels(lattice: Lattice, first_line: int) -> None:
    """Refuse a first row or column that counts up, as the labels that pandas or a spreadsheet writes do."""
    if min(lattice.shape) < 2:
        return
    for labels, kind in ((lattice[0], "row"), (lattice[:, 0], "column")):
        first = int(labels[0])
        counts_up = np.array_equal(labels, np.arange(first, first + len(labels)))
        if counts_up and (first == 0 or (first == 1 and len(labels) > 3)):
            raise ModelError(
                f"line {first_line}, column 1: the first {kind} counts up from {first}, like "
                f"{'a header' if kind == 'row' else 'an index'}. Remove it (pandas: header=False, index=False), "
                "or pass --no-header if it is sand"
            )


def settled(lattice: Lattice, layout: Layout, hints: Hints, *, may_have_labels: bool) -> Lattice:
    """Return the lattice that the text means. One that has the hinted shape leaves no room for doubt."""
    if lattice.shape == hints.shape:
        return lattice
    rows, columns = lattice.shape
    # With two columns, a first line ROWS COLS looks like any other row.
    if columns == 2 and lattice[0].tolist() == [rows - 1, 2] and rows > 1 and not hints.no_header:
        if hints.shape == (rows - 1, 2):
            return lattice[1:]
        raise Ambiguous(
            f"line {layout.lines[0]} may be the size or the first row; give --size {rows - 1}x2 or {rows}x2"
        )
    _refuse_doubts(lattice, layout)
    if may_have_labels and not hints.no_header:
        _refuse_labels(lattice, layout.lines[0])
    return lattice
