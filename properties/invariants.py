"""The twelve invariants: which runs and fields each one reads, and when it applies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from harness.model.result import Result
from harness.properties import history, relations, state
from harness.properties.case import Case, Role, Runs
from harness.properties.finding import Finding, State, fails, holds, unresolved
from harness.properties.form import flaw
from harness.properties.relations import HISTORY, OUTCOME

Reading = tuple[Role, str]
_OneRun = Callable[[Case, Result], Finding]


_FOLLOWED = {Role.FOLLOWED_QUEUE: Role.QUEUE, Role.FOLLOWED_STACK: Role.STACK}
_Test = Callable[[Case, Runs], Finding]


def _on_both_schedules(queue: _OneRun, stack: _OneRun | None = None, *, followed: bool = False) -> _Test:
    tests = {Role.QUEUE: queue, Role.STACK: stack or queue}
    further = {role: tests[like] for role, like in _FOLLOWED.items() if followed}

    def test(case: Case, runs: Runs) -> Finding:
        evidence = []
        for role, test_one in (tests | further).items():
            if role in runs:
                finding = test_one(case, runs[role])
                if finding.state is State.MISMATCH:
                    return fails(f"{role}: {finding.evidence}")
                evidence.append(finding.evidence)
        same = evidence[0] == evidence[1]
        return holds(evidence[0] if same else f"queue: {evidence[0]}; stack: {evidence[1]}")

    return test


def _and_against(test: _Test, compare: Callable[[Case, Result, Result], Finding], pairs: Mapping[Role, Role]) -> _Test:
    """`test` and then, where the case has such runs, a comparison of each with its plain one."""

    def both(case: Case, runs: Runs) -> Finding:
        finding = test(case, runs)
        for role, plain in pairs.items() if finding.state is State.PASS else ():
            if role in runs and (compared := compare(case, runs[role], runs[plain])).state is State.MISMATCH:
                return fails(f"{role}: {compared.evidence}")
        return finding

    return both


@dataclass(frozen=True)
class Invariant:
    """It needs the runs in `roles`, and reads the `optional` ones where a case has them."""

    name: str
    meaning: str
    test: Callable[[Case, Runs], Finding]
    fields: tuple[str, ...]
    roles: tuple[Role, ...] = (Role.QUEUE, Role.STACK)
    needs_complete: bool = False
    optional: tuple[Role, ...] = ()

    @cached_property
    def readings(self) -> tuple[Reading, ...]:
        return tuple((role, field) for role in (*self.roles, *self.optional) for field in self.fields)

    @cached_property
    def depends_on(self) -> frozenset[Reading]:
        gates = [(role, "complete") for role in self.roles if self.needs_complete]
        return frozenset((*self.readings, *gates))

    def judge(self, case: Case, runs: Runs, flaws: dict[Reading, str]) -> Finding:
        for role in self.roles:
            if role not in runs:
                return unresolved(f"this case has no {role} run")
            if self.needs_complete and runs[role].complete is not True:
                return unresolved(f"the {role} run is incomplete")
        if flaws:
            for reading in self.readings:
                if reading in flaws:
                    return fails(f"{reading[0]}: {flaws[reading]}")
        return self.test(case, runs)


_GRIDS = ("heights", "odometer")
INVARIANTS = {
    invariant.name: invariant
    for invariant in (
        Invariant(
            "stability",
            "A complete run leaves 0 to 3 grains in every cell, and no count of topplings is negative.",
            _on_both_schedules(state.stability),
            _GRIDS,
            needs_complete=True,
        ),
        Invariant(
            "legality",
            "Only a cell with four grains or more topples, so no height is ever negative.",
            _on_both_schedules(history.legality, followed=True),
            ("heights", "first_events", "last_events"),
            optional=tuple(_FOLLOWED),
        ),
        Invariant(
            "conservation",
            "The grains at the start are those at the end, plus those that were lost over the edge.",
            _on_both_schedules(state.conservation),
            ("heights", "sink_loss"),
        ),
        Invariant(
            "odometer",
            "The odometer counts how often each cell toppled. A cell ends with its start, less four grains for each "
            "of its own topplings, plus one for each of its neighbours'. The counts on the edge give the sink loss.",
            _on_both_schedules(state.odometer, followed=True),
            (*_GRIDS, "sink_loss", "first_events"),
            optional=tuple(_FOLLOWED),
        ),
        Invariant(
            "least-action",
            "No cell toppled more often than it had to. By Dhar's burning test, no set of cells could each have "
            "toppled once less and left the result stable.",
            _on_both_schedules(state.least_action),
            _GRIDS,
            needs_complete=True,
        ),
        Invariant(
            "schedule-agreement",
            "A queue and a stack of waiting cells give the same heights, odometer, sink loss and topplings.",
            relations.schedule_agreement,
            OUTCOME,
            needs_complete=True,
        ),
        Invariant(
            "schedule-order",
            "The queue takes the oldest waiting cell and the stack the newest, and cells begin to wait in a fixed "
            "order. Without this, the two schedules could agree just by being the same.",
            _on_both_schedules(history.queue_order, history.stack_order, followed=True),
            ("first_events",),
            optional=tuple(_FOLLOWED),
        ),
        Invariant(
            "seed-independence",
            "Another seed gives the same history, and each run records its own seed.",
            relations.seed_independence,
            ("seed", *OUTCOME, *HISTORY),
            (Role.QUEUE, Role.RESEEDED),
        ),
        Invariant(
            "ledger",
            "The topplings are the odometer's sum, and the pushes, pops, peak and sampled events fit them.",
            _and_against(_on_both_schedules(history.ledger), history.whole_history, _FOLLOWED),
            ("odometer", "topplings", "complete", *HISTORY),
            optional=tuple(_FOLLOWED),
        ),
        Invariant(
            "cap",
            "A run stops at its cap, and is incomplete exactly when it did so with an unstable cell left. A run "
            "that is advanced by n topples n times.",
            _and_against(_on_both_schedules(history.cap), history.pause, {Role.PAUSED: Role.QUEUE}),
            ("heights", "topplings", "complete"),
            optional=(Role.PAUSED,),
        ),
        Invariant(
            "symmetry",
            "Turning or mirroring the lattice turns or mirrors the result.",
            relations.symmetry,
            OUTCOME,
            (Role.QUEUE, Role.TURNED),
            needs_complete=True,
        ),
        Invariant(
            "additivity",
            "Stabilizing a + b gives the same heights as stabilizing a, adding b, and stabilizing again.",
            relations.additivity,
            ("heights",),
            (Role.QUEUE, Role.FIRST_STAGE, Role.SECOND_STAGE),
            needs_complete=True,
        ),
    )
}
EVERY_READING = frozenset().union(*(invariant.depends_on for invariant in INVARIANTS.values()))


def judge(
    case: Case,
    runs: Runs,
    invariants: Iterable[Invariant] = INVARIANTS.values(),
    changed: frozenset[Reading] = EVERY_READING,
) -> dict[str, Finding]:
    """Return each invariant's finding by its name. A field of the wrong type fails the invariants that read it.

    To judge runs that differ from sound ones in only a few fields, name those in `changed`: the
    invariants that read none of them are left out.
    """
    flaws = {
        (role, field): found
        for role, field in changed & EVERY_READING
        if role in runs and (found := flaw(field, getattr(runs[role], field), case.shape_of(role)))
    }
    return {each.name: each.judge(case, runs, flaws) for each in invariants if not changed.isdisjoint(each.depends_on)}
