"""How a test holds the clock and the random numbers as a scenario had them."""

import ast
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from harness.project.plugin.calls.messages import ADVANCE, DATE, Observed, Scenario

_SLEEPERS = {"sleep": "sleeps.append", "asyncio.sleep": "AsyncMock(side_effect=sleeps.append)"}
_UPTIME = 1000
IMPORTS_FOR_FREEZING = {
    "AsyncMock": "from unittest.mock import AsyncMock",
    "freeze_time": "from freezegun import freeze_time",
    "time_machine": "import time_machine",
    "random": "import random",
}


class _Freezer(NamedTuple):
    """`start` and `step` are templates for a moment and for some seconds."""

    start: str
    step: str
    has_monotonic: bool


_FREEZERS = {
    "freezegun": _Freezer("freeze_time('{}')", "frozen.tick({})", has_monotonic=True),
    "time_machine": _Freezer("time_machine.travel('{}+00:00', tick=False)", "frozen.shift({})", has_monotonic=False),
}


def readings(observed: Observed) -> dict[str, str]:
    """Return the stand-ins by which it has read the clock."""
    return {name: kind for name, kind in observed.clock if kind not in _SLEEPERS}


def _freezer(observed: Observed) -> _Freezer | None:
    """Return the project's own way to freeze time, if it has one that will do."""
    freezer = _FREEZERS.get(observed.freezer)
    is_of_wall = all(kind.startswith((DATE, "time")) for kind in readings(observed).values())
    return freezer if freezer and (freezer.has_monotonic or is_of_wall) else None


def can_freeze(observed: Observed) -> bool:
    return bool(_freezer(observed)) or DATE not in readings(observed)


def _seconds_in(statement: str) -> float | None:
    match ast.parse(statement).body:
        case [ast.Expr(ast.Call(ast.Name(name), [seconds]))] if name == ADVANCE:
            return float(ast.literal_eval(seconds))
    return None


def _patches(observed: Observed, instant: float, elapsed: float) -> list[str]:
    patches = []
    for name, kind in readings(observed).items():
        seconds = (instant if kind.startswith("time") else _UPTIME) + elapsed
        value = round(seconds * 10**9) if kind.endswith("_ns") else float(seconds)
        patches.append(f"monkeypatch.setattr({name!r}, lambda: {value!r})")
    return patches


def without_sleeping(observed: Observed) -> list[str]:
    """Return the statements after which sleeping only adds to the list `sleeps`."""
    patches = [
        f"monkeypatch.setattr({name!r}, {_SLEEPERS[kind]})" for name, kind in observed.clock if kind in _SLEEPERS
    ]
    return ["sleeps = []", *patches] if patches else []


def frozen(statements: Sequence[str], scenario: Scenario, observed: Observed) -> list[str]:
    """Return these statements, which may advance the clock, with what it takes to hold the clock still."""
    freezer, lines, elapsed = _freezer(observed), [], 0.0
    for statement in statements:
        if (seconds := _seconds_in(statement)) is None:
            lines += statement.split("\n")
        elif freezer:
            lines.append(freezer.step.format(f"{seconds:.15g}"))
        else:
            lines += _patches(observed, scenario.instant, elapsed := elapsed + seconds)
    if not freezer:
        return [*_patches(observed, scenario.instant, 0), *lines]
    start = freezer.start.format(datetime.fromtimestamp(scenario.instant, UTC).replace(tzinfo=None))
    name = " as frozen" if any(line.startswith("frozen.") for line in lines) else ""
    return [f"with {start}{name}:", *(f"    {line}" for line in lines)]
