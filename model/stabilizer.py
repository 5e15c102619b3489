"""The toppling rule and its two schedules: the definition of the model, and what the audit mutates."""

from collections import deque
from collections.abc import Iterable
from itertools import product

from harness.model.result import Cell, Event, Result, Rows, Schedule

THRESHOLD = 4
NORTH_EAST_SOUTH_WEST = ((-1, 0), (0, 1), (1, 0), (0, -1))
SAMPLE_SIZE = 8


class Run:
    """One stabilization, advanced some topplings at a time. `reference.begin` validates its input."""

    def __init__(self, lattice: Rows, schedule: Schedule, cap: int, seed: int) -> None:
        self.rows = len(lattice)
        self.columns = len(lattice[0])
        self.heights = [list(row) for row in lattice]
        self.odometer = [[0] * self.columns for _ in lattice]
        self.schedule = schedule
        self.cap = cap
        self.seed = seed
        self.sink_loss = 0
        self.topplings = 0
        self.pushes = 0
        self.pops = 0
        self.peak = 0
        self.first_events: list[Event] = []
        self.last_events: deque[Event] = deque(maxlen=SAMPLE_SIZE)
        self.worklist: deque[Cell] = deque()
        self.waiting: set[Cell] = set()
        self.push_unstable(product(range(self.rows), range(self.columns)))

    def advance(self, topplings: int) -> None:
        """Topple this many times more, or until no cell waits, or until the cap."""
        stop = min(self.topplings + topplings, self.cap)
        while self.worklist and self.topplings < stop:
            self.topple(*self.pop())

    def pop(self) -> Cell:
        cell = self.worklist.popleft() if self.schedule is Schedule.QUEUE else self.worklist.pop()
        self.waiting.discard(cell)
        self.pops += 1
        return cell

    def topple(self, row: int, column: int) -> None:
        height = self.heights[row][column]
        self.heights[row][column] -= THRESHOLD
        self.odometer[row][column] += 1
        self.topplings += 1
        neighbours = []
        for down, right in NORTH_EAST_SOUTH_WEST:
            to_row, to_column = row + down, column + right
            if 0 <= to_row < self.rows and 0 <= to_column < self.columns:
                self.heights[to_row][to_column] += 1
                neighbours.append((to_row, to_column))
            else:
                self.sink_loss += 1
        pushed = self.push_unstable([*neighbours, (row, column)])
        self.record(Event(self.topplings, (row, column), height, pushed))

    def push_unstable(self, cells: Iterable[Cell]) -> tuple[Cell, ...]:
        pushed = [
            (row, column)
            for row, column in cells
            if self.heights[row][column] >= THRESHOLD and (row, column) not in self.waiting
        ]
        self.worklist.extend(pushed)
        self.waiting.update(pushed)
        self.pushes += len(pushed)
        self.peak = max(self.peak, len(self.worklist))
        return tuple(pushed)

    def record(self, event: Event) -> None:
        if len(self.first_events) < SAMPLE_SIZE:
            self.first_events.append(event)
        self.last_events.append(event)

    def result(self) -> Result:
        """A snapshot, which later topplings leave unchanged."""
        return Result(
            heights=tuple(map(tuple, self.heights)),
            odometer=tuple(map(tuple, self.odometer)),
            sink_loss=self.sink_loss,
            complete=not self.worklist,
            seed=self.seed,
            topplings=self.topplings,
            pushes=self.pushes,
            pops=self.pops,
            peak=self.peak,
            first_events=tuple(self.first_events),
            last_events=tuple(self.last_events),
        )
