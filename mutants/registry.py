"""The deliberate mutants of the reference stabilizer, each with the invariants meant to kill it."""

import sys
import tomllib
from dataclasses import dataclass, replace
from importlib.resources import files

from harness.mutants.mutant import Edit, Mutant, Source


@dataclass(frozen=True)
class Entry(Edit):
    """`spared_by` names invariants that must hold all the same, or the mutant is cruder than claimed."""

    killed_by: tuple[str, ...]
    spared_by: tuple[str, ...]

    def apply(self, source: Source, python: str = sys.executable) -> Mutant:
        return replace(super().apply(source, python), intended=self.killed_by)


def reference_source() -> Source:
    return Source("model/stabilizer.py", (files("harness.model") / "stabilizer.py").read_text("utf-8"))


def reference_acceptances() -> dict[str, str]:
    return tomllib.loads((files("harness.mutants") / "accepted.toml").read_text("utf-8"))


_INSIDE = "if 0 <= to_row < self.rows and 0 <= to_column < self.columns:"
_SHARING = f"""{_INSIDE}
                self.heights[to_row][to_column] += 1
                neighbours.append((to_row, to_column))"""
_POP = "cell = self.worklist.popleft() if self.schedule is Schedule.QUEUE else self.worklist.pop()"
_BALANCE = ("conservation", "odometer")
_HISTORY = ("legality", "schedule-order", "seed-independence", "ledger", "cap")

REGISTRY = (
    Entry(
        "threshold-five",
        "a cell topples only from 5 grains",
        old=">= THRESHOLD",
        new=">= 5",
        killed_by=("stability",),
        spared_by=_BALANCE,
    ),
    Entry(
        "three-grain-emission",
        "nothing goes west, to the lattice or to the sink",
        old="in NORTH_EAST_SOUTH_WEST:",
        new="in NORTH_EAST_SOUTH_WEST[:3]:",
        killed_by=_BALANCE,
        spared_by=("stability",),
    ),
    Entry(
        "dropped-neighbor",
        "the east neighbour gets nothing; the sink is counted right",
        old="self.heights[to_row][to_column] += 1",
        new="self.heights[to_row][to_column] += 0 if right == 1 else 1",
        killed_by=_BALANCE,
        spared_by=("stability",),
    ),
    Entry(
        "lost-sink-grain",
        "grains that leave over the north edge are not counted",
        old="self.sink_loss += 1",
        new="self.sink_loss += 0 if to_row < 0 else 1",
        killed_by=_BALANCE,
        spared_by=("stability", "least-action"),
    ),
    Entry(
        "early-stop",
        "a cell that is still unstable after toppling does not wait again",
        old="[*neighbours, (row, column)]",
        new="neighbours",
        killed_by=("stability",),
        spared_by=_BALANCE,
    ),
    Entry(
        "seeded-tie-corruption",
        "the seed picks which of the waiting cells topples next",
        old=_POP,
        new=f"self.worklist.rotate(self.seed + 1)\n        {_POP}",
        killed_by=("seed-independence",),
        spared_by=("stability", *_BALANCE, "least-action", "schedule-agreement"),
    ),
    Entry(
        "threshold-three",
        "a cell topples from 3 grains",
        old=">= THRESHOLD",
        new=">= 3",
        killed_by=("legality",),
        spared_by=_BALANCE,
    ),
    Entry(
        "false-sink-credit",
        "the east neighbour's grain is booked to the sink",
        old=_INSIDE,
        new=_INSIDE.replace(":", " and right != 1:"),
        killed_by=("odometer",),
        spared_by=("conservation",),
    ),
    Entry(
        "forged-odometer",
        "the heights are right, but the odometer stops at 1",
        old="self.odometer[row][column] += 1",
        new="self.odometer[row][column] |= 1",
        killed_by=("odometer",),
        spared_by=("stability", "conservation"),
    ),
    Entry(
        "over-toppling",
        "after a complete run all cells topple once more if no height ends negative, and the history agrees",
        old="        return Result(\n",
        new="""\
        cells = list(product(range(self.rows), range(self.columns)))
        after = [
            [
                height - (r == 0) - (r == self.rows - 1) - (c == 0) - (c == self.columns - 1)
                for c, height in enumerate(row)
            ]
            for r, row in enumerate(self.heights)
        ]
        # The first sample must be full, or it would show the extra topplings.
        is_hidden = SAMPLE_SIZE <= self.topplings <= self.cap - len(cells)
        if is_hidden and not self.worklist and min(map(min, after)) >= 0:
            self.heights = after
            self.sink_loss += 2 * (self.rows + self.columns)
            for row, column in cells:
                self.odometer[row][column] += 1
                self.topplings = self.pushes = self.pops = self.topplings + 1
                self.record(Event(self.topplings, (row, column), THRESHOLD, ((row, column),)))
        return Result(
""",
        killed_by=("least-action",),
        spared_by=("stability", *_BALANCE, "schedule-agreement", "symmetry", *_HISTORY),
    ),
    Entry(
        "stack-is-queue",
        "the stack takes the oldest cell",
        old="else self.worklist.pop()",
        new="else self.worklist.popleft()",
        killed_by=("schedule-order",),
        spared_by=("stability", *_BALANCE, "schedule-agreement"),
    ),
    Entry(
        "late-early-stop",
        "a cell that has toppled 100 times never waits again",
        old="not in self.waiting",
        new="not in self.waiting and self.odometer[row][column] < 100",
        killed_by=("stability",),
        spared_by=(*_BALANCE, "least-action", "schedule-agreement", "symmetry", "additivity", *_HISTORY),
    ),
    Entry(
        "count-wraps",
        "a cell's count is held in a byte",
        old="self.odometer[row][column] += 1",
        new="self.odometer[row][column] = (self.odometer[row][column] + 1) % 256",
        killed_by=("odometer",),
        spared_by=("conservation",),
    ),
    # Faults that were found in public stabilizers. One more, a cell that is not put back, is `early-stop`.
    Entry(
        "wraps-at-edges",
        "index -1 wraps around, so grains that should leave north or west land on the far edge",
        old=_SHARING,
        new="""\
if to_row < self.rows and to_column < self.columns:
                self.heights[to_row][to_column] += 1
                if (cell := (to_row % self.rows, to_column % self.columns)) not in [*neighbours, (row, column)]:
                    neighbours.append(cell)""",
        killed_by=("odometer",),
        spared_by=("stability", "conservation"),
    ),
    Entry(
        "rows-bound-columns",
        "the number of rows is the bound on a neighbour's column",
        old="to_column < self.columns",
        new="to_column < self.rows",
        killed_by=("odometer",),
        spared_by=("stability", "conservation"),
    ),
    Entry(
        "assumes-square",
        "the number of rows is taken for the number of columns throughout",
        old="self.push_unstable(product(",
        new="self.columns = self.rows\n        self.push_unstable(product(",
        killed_by=("stability", "odometer"),
        spared_by=("conservation",),
    ),
    Entry(
        "stale-topple",
        "a cell can wait twice, and topples without being looked at again",
        old=" and (row, column) not in self.waiting",
        new="",
        killed_by=("legality",),
        spared_by=_BALANCE,
    ),
    Entry(
        "counts-pops",
        "every neighbour waits, stable or not, and each pop is counted as a toppling",
        old="self.topple(*self.pop())",
        new="""\
row, column = self.pop()
            if self.heights[row][column] < THRESHOLD:
                self.topplings += 1
                continue
            self.topple(row, column)
            for down, right in NORTH_EAST_SOUTH_WEST:
                cell = row + down, column + right
                if 0 <= cell[0] < self.rows and 0 <= cell[1] < self.columns and cell not in self.waiting:
                    self.worklist.append(cell)
                    self.waiting.add(cell)
                    self.pushes += 1""",
        killed_by=("ledger",),
        spared_by=("stability", *_BALANCE, "least-action"),
    ),
)
