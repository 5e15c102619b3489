"""Stabilizer source text made runnable, with a meter on its loops.

The original and every mutant come through here. The meter counts rounds of loops, so an endless one
is stopped at the same point on any machine under any load.
"""

import ast
from collections.abc import Callable, Iterator
from itertools import chain, count, repeat
from typing import Any

from harness.model.result import Result, Rows, Schedule
from harness.properties.case import Run, Runs, advanced
from harness.runtime.budget import OverBudget

_TICK = "__tick__"


class OutOfWork(OverBudget):
    """Unlike the CPU timer's, this is always the stabilizer's own fault."""


def _exhausted() -> None:
    raise OutOfWork("ran past its work budget")


def _loops(node: ast.AST) -> Iterator[ast.While | ast.For]:
    if isinstance(node, ast.While | ast.For):
        yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield from _loops(statement)


class LoadedStabilizer:
    def __init__(self, text: str) -> None:
        tree = ast.parse(text)
        for loop in list(_loops(tree)):
            tick = ast.Expr(ast.Call(ast.Name(_TICK, ast.Load()), [], []))
            loop.body.insert(0, ast.fix_missing_locations(ast.copy_location(tick, loop)))
        self._namespace: dict[str, Any] = {"__name__": "stabilizer", _TICK: count().__next__}
        exec(compile(tree, "<stabilizer>", "exec"), self._namespace)

    def begin(self, lattice: Rows, schedule: Schedule, cap: int, seed: int) -> Run:
        run: Run = self._namespace["Run"](lattice, schedule, cap, seed)
        return run

    def __call__(self, lattice: Rows, schedule: Schedule, cap: int, seed: int) -> Result:
        return advanced(self.begin(lattice, schedule, cap, seed), cap)

    def limit(self, work: int) -> None:
        """Raise OutOfWork once the loops have gone round `work` more times."""
        self._meter(chain(repeat(None, work), iter(_exhausted, True)))

    def measure(self, job: Callable[[], Runs]) -> tuple[Runs, int]:
        rounds = count()
        self._meter(rounds)
        return job(), next(rounds)

    def _meter(self, ticks: Iterator[object]) -> None:
        self._namespace[_TICK] = ticks.__next__
