"""A case: a lattice to stabilize, and the runs that the invariants need of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from operator import add
from typing import Protocol

from harness.model.result import Event, Result, Rows, Schedule
from harness.properties.form import is_grid


class Role(StrEnum):
    QUEUE = "queue"
    STACK = "stack"
    RESEEDED = "reseeded"
    TURNED = "turned"
    FIRST_STAGE = "first-stage"
    SECOND_STAGE = "second-stage"
    PAUSED = "paused"
    FOLLOWED_QUEUE = "followed queue"
    FOLLOWED_STACK = "followed stack"


Runs = Mapping[Role, Result]
SAMPLE_SIZE = 8


class Run(Protocol):
    def advance(self, topplings: int) -> None: ...

    def result(self) -> Result: ...


Begin = Callable[[Rows, Schedule, int, int], Run]
"""Starts a run from a lattice, a schedule, a cap and a seed."""


def advanced(run: Run, *steps: int) -> Result:
    for topplings in steps:
        run.advance(topplings)
    result = run.result()
    if not isinstance(result, Result):
        raise TypeError(f"the run's result is {result!r:.40}")
    return result


def followed(run: Run, cap: int) -> Result:
    """Paused so often that its samples show every toppling. They all stand in `first_events`."""
    result, events = advanced(run), list[Event]()
    for _ in range(0, cap, SAMPLE_SIZE):
        before, result = result.topplings, advanced(run, SAMPLE_SIZE)
        if result.topplings == before:
            break
        events += result.last_events[before - result.topplings :]
    return replace(result, first_events=tuple(events))


_MIRRORED, _FLIPPED, _TRANSPOSED = (1, 3, 5, 7), (2, 3, 6, 7), (4, 5, 6, 7)


def turned(rows: Rows, turn: int) -> Rows:
    """One of the rectangle's eight symmetries, numbered from 0."""
    if turn in _MIRRORED:
        rows = tuple(row[::-1] for row in rows)
    if turn in _FLIPPED:
        rows = rows[::-1]
    return tuple(zip(*rows, strict=True)) if turn in _TRANSPOSED else rows


def turned_back(rows: Rows, turn: int) -> Rows:
    # The two quarter turns undo each other, and each of the other six undoes itself.
    return turned(rows, {5: 6, 6: 5}.get(turn, turn))


def plus(left: Rows, right: Rows) -> Rows:
    return tuple(tuple(map(add, a, b)) for a, b in zip(left, right, strict=True))


def total(rows: Rows) -> int:
    return sum(map(sum, rows))


@dataclass(frozen=True)
class Case:
    """`added` falls on `initial`. Both schedules always run; the optional fields ask for more runs."""

    initial: Rows
    added: Rows
    cap: int
    seed: int = 0
    other_seed: int | None = None
    turn: int | None = None
    staged: bool = False
    pauses: tuple[int, ...] = ()
    is_followed: bool = False

    @cached_property
    def start(self) -> Rows:
        return plus(self.initial, self.added)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.initial), len(self.initial[0])

    @cached_property
    def totals(self) -> tuple[int, int]:
        return total(self.initial), total(self.added)

    @cached_property
    def unstable_at_start(self) -> tuple[tuple[int, int], ...]:
        return tuple((r, c) for r, row in enumerate(self.start) for c, height in enumerate(row) if height > 3)

    def shape_of(self, role: Role) -> tuple[int, int]:
        rows, columns = self.shape
        return (columns, rows) if role is Role.TURNED and self.turn in _TRANSPOSED else (rows, columns)

    def start_of(self, role: Role, runs: Runs) -> Rows:
        match role:
            case Role.TURNED:
                return turned(self.start, self.turn or 0)
            case Role.FIRST_STAGE:
                return self.initial
            case Role.SECOND_STAGE:
                return plus(runs[Role.FIRST_STAGE].heights, self.added)
        return self.start

    def run(self, begin: Begin) -> Runs:
        """Do every run that this case lists."""

        def stabilizer(start: Rows, schedule: Schedule, cap: int, seed: int) -> Result:
            # In two steps, so that pausing a run is audited as well.
            return advanced(begin(start, schedule, cap, seed), 1, cap)

        queue, cap, seed = Schedule.QUEUE, self.cap, self.seed
        runs = {
            Role.QUEUE: stabilizer(self.start, queue, cap, seed),
            Role.STACK: stabilizer(self.start, Schedule.STACK, cap, seed),
        }
        if self.other_seed is not None:
            runs[Role.RESEEDED] = stabilizer(self.start, queue, cap, self.other_seed)
        if self.turn is not None:
            runs[Role.TURNED] = stabilizer(turned(self.start, self.turn), queue, cap, seed)
        if self.staged:
            first = runs[Role.FIRST_STAGE] = stabilizer(self.initial, queue, cap, seed)
            if is_grid(getattr(first, "heights", None), self.shape):
                runs[Role.SECOND_STAGE] = stabilizer(plus(first.heights, self.added), queue, cap, seed)
        if self.pauses:
            runs[Role.PAUSED] = advanced(begin(self.start, queue, cap, seed), *self.pauses)
        if self.is_followed:
            runs[Role.FOLLOWED_QUEUE] = followed(begin(self.start, queue, cap, seed), cap)
            runs[Role.FOLLOWED_STACK] = followed(begin(self.start, Schedule.STACK, cap, seed), cap)
        return runs
