"""What a run of the reference stabilizer is told, and what it gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

Cell = tuple[int, int]
Rows = tuple[tuple[int, ...], ...]


class Schedule(StrEnum):
    """Which waiting cell topples next: the queue takes the oldest, the stack the newest."""

    QUEUE = "queue"
    STACK = "stack"


class Event(NamedTuple):
    """One toppling, numbered from 1, with the height it fell from and the cells it set waiting."""

    number: int
    cell: Cell
    height: int
    pushed: tuple[Cell, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """The state and history of a run. An incomplete run holds the ledger so far."""

    heights: Rows
    odometer: Rows
    sink_loss: int
    complete: bool
    seed: int
    topplings: int
    pushes: int
    pops: int
    peak: int
    first_events: tuple[Event, ...]
    last_events: tuple[Event, ...]
