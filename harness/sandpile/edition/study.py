"""A recipe run under both real schedules, and judged by the invariants."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from harness.model import presets, reference
from harness.model.lattice import Lattice, as_rows
from harness.model.result import Result, Rows
from harness.properties.case import Case, Role, plus, total, turned
from harness.properties.finding import Finding, State
from harness.properties.invariants import INVARIANTS, judge
from harness.sandpile.edition.recipe import Physics
from harness.sandpile.large.facts import Balance
from harness.sandpile.large.proven import stabilize

_STEP = 8_000
_QUARTER_TURN = 5


class Live(NamedTuple):
    """A run in progress, which will end at `goal` topplings."""

    run: str
    topplings: int
    goal: int
    balance: Balance


Watch = Callable[[Live], None]
Spawn = Callable[[Callable[[], Result]], AbstractContextManager[Callable[[], Result]]]


@dataclass(frozen=True)
class Study:
    """`needed` is the number of topplings that the recipe takes, and so the least cap that would do."""

    physics: Physics
    case: Case
    queue: Result
    stack: Result
    findings: Mapping[str, Finding]
    needed: int

    @property
    def state(self) -> str:
        states = {finding.state for finding in self.findings.values()}
        if State.MISMATCH in states:
            return "mismatch"
        return "incomplete" if State.UNRESOLVED in states else "pass"

    def balance(self, result: Result) -> Balance:
        return Balance(*self.case.totals, total(result.heights), result.sink_loss)

    @cached_property
    def differences(self) -> dict[str, Lattice]:
        """By how much the queue's and the stack's arrays differ at each cell."""
        return {
            name: np.abs(np.subtract(getattr(self.queue, name), getattr(self.stack, name)))
            for name in ("heights", "odometer")
        }


@contextmanager
def in_turn(task: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    yield task


def _by_engine(start: Rows, like: Result) -> Result:
    found = stabilize(start)
    heights, odometer = as_rows(found.heights), as_rows(found.odometer)
    return replace(like, heights=heights, odometer=odometer, sink_loss=found.sink_loss, topplings=found.topplings)


def _relations(case: Case, queue: Result) -> dict[str, Finding]:
    """Symmetry and additivity need no history, so the engine supplies the other side of each."""
    first = as_rows(np.array(case.start) // 2)
    split = replace(case, initial=first, added=as_rows(np.subtract(case.start, first)), turn=_QUARTER_TURN)
    runs = {Role.QUEUE: queue, Role.TURNED: _by_engine(turned(case.start, _QUARTER_TURN), queue)}
    runs[Role.FIRST_STAGE] = _by_engine(first, queue)
    runs[Role.SECOND_STAGE] = _by_engine(plus(runs[Role.FIRST_STAGE].heights, split.added), queue)
    return judge(split, runs, (INVARIANTS["symmetry"], INVARIANTS["additivity"]))


def conduct(physics: Physics, watch: Watch = lambda live: None, spawn: Spawn = in_turn) -> Study:
    """`watch` may raise to cancel. `spawn` may start the stack's and the reseeded run on other cores."""
    side, seed = physics.size, physics.seed
    initial = presets.filled(side, side, physics.fill)
    added = presets.additions(physics.preset, side, side, physics.grains, seed=seed)
    case = Case(as_rows(initial), as_rows(added), physics.cap, seed, other_seed=seed + 1)
    needed = stabilize(case.start).topplings

    def run(role: Role) -> Result:
        schedule = "stack" if role is Role.STACK else "queue"
        run_seed = seed + 1 if role is Role.RESEEDED else seed
        going = reference.begin(case.start, schedule=schedule, cap=case.cap, seed=run_seed)
        while going.worklist and going.topplings < case.cap:
            going.advance(_STEP)
            balance = Balance(*case.totals, sum(map(sum, going.heights)), going.sink_loss)
            watch(Live(role, going.topplings, min(needed, case.cap), balance))
        return going.result()

    others = (Role.STACK, Role.RESEEDED) if needed <= case.cap else (Role.STACK,)
    with ExitStack() as stack:
        started = {role: stack.enter_context(spawn(partial(run, role))) for role in others}
        runs = {Role.QUEUE: run(Role.QUEUE)} | {role: result() for role, result in started.items()}
    findings = judge(case, runs) | _relations(case, runs[Role.QUEUE])
    return Study(physics, case, runs[Role.QUEUE], runs[Role.STACK], findings, needed)
