"""What an invariant says about a case: a state, and the evidence for it."""

from enum import StrEnum
from typing import NamedTuple

from harness.model.result import Cell


class State(StrEnum):
    PASS = "pass"
    MISMATCH = "mismatch"
    UNRESOLVED = "unresolved"


class Finding(NamedTuple):
    state: State
    evidence: str


def holds(evidence: str) -> Finding:
    return Finding(State.PASS, evidence)


def fails(evidence: str) -> Finding:
    return Finding(State.MISMATCH, evidence)


def unresolved(evidence: str) -> Finding:
    return Finding(State.UNRESOLVED, evidence)


def listed(cells: list[Cell], count: int | None = None, most: int = 6) -> str:
    """The first few of `count` cells, for a line of evidence."""
    count = len(cells) if count is None else count
    shown = " ".join(f"({row},{column})" for row, column in cells[:most])
    return shown if count <= most else f"{shown} and {count - most:,} more"
