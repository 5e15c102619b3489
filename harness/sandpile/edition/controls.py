"""Negative controls: six wrong stabilizers, run to show that the invariants on a receipt can fail."""

from functools import cache
from typing import NamedTuple

from harness.model.result import Rows
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import Case
from harness.properties.finding import State
from harness.properties.invariants import INVARIANTS, judge
from harness.sandpile.reference.loader import LoadedStabilizer

# These belong to the receipt's format. A recipe's own lattice would not do: it may never reach the sink.
LATTICES: tuple[Rows, ...] = (((4,),), ((8,),), ((4, 4),), ((4, 3, 0), (3, 5, 4)))
_CAP = 100


class Control(NamedTuple):
    id: str
    verdict: str
    killed_by: tuple[str, ...]


@cache
def controls() -> tuple[Control, ...]:
    source = reference_source()
    cases = [Case(rows, tuple((0,) * len(row) for row in rows), _CAP, other_seed=1) for rows in LATTICES]
    results = []
    for entry in REGISTRY[:6]:
        mutant = LoadedStabilizer(entry.apply(source).text)
        findings = [judge(case, case.run(mutant.begin)) for case in cases]
        killers = tuple(name for name in INVARIANTS if any(each[name].state is State.MISMATCH for each in findings))
        results.append(Control(entry.id, "killed" if killers else "survived", killers))
    return tuple(results)
