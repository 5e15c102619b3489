"""The receipt's writer. docs/editions.md defines the format; a change to its content needs a new number."""

import hashlib
import json
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from harness.model.lattice import digest
from harness.model.result import Result, Rows
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import Case
from harness.properties.finding import State
from harness.properties.invariants import INVARIANTS, judge
from harness.sandpile.edition.recipe import Look, Recipe
from harness.sandpile.edition.study import Study
from harness.sandpile.reference.loader import LoadedStabilizer

# The controls' lattices belong to the format. A recipe's own would not do: it may never reach the sink.
_LATTICES: tuple[Rows, ...] = (((4,),), ((8,),), ((4, 4),), ((4, 3, 0), (3, 5, 4)))
_CAP = 100
FORMAT = 1
MODEL_VERSION = 1
TRUTH_BOUNDARY = (
    "A bounded study in the style of Bak, Tang and Wiesenfeld, on a square lattice. "
    "It shows a legal stabilization, and that two schedules agree, for this recipe under its cap. "
    "It says nothing of physical sand, of critical exponents or of other sandpile variants."
)


class Control(NamedTuple):
    id: str
    verdict: str
    killed_by: tuple[str, ...]


@cache
def controls() -> tuple[Control, ...]:
    """Run six wrong stabilizers, to show that the invariants on a receipt can fail."""
    source = reference_source()
    cases = [Case(rows, tuple((0,) * len(row) for row in rows), _CAP, other_seed=1) for rows in _LATTICES]
    results = []
    for entry in REGISTRY[:6]:
        mutant = LoadedStabilizer(entry.apply(source).text)
        findings = [judge(case, case.run(mutant.begin)) for case in cases]
        killers = tuple(name for name in INVARIANTS if any(each[name].state is State.MISMATCH for each in findings))
        results.append(Control(entry.id, "killed" if killers else "survived", killers))
    return tuple(results)


def hashes(result: Result) -> dict[str, str]:
    return {"heights": digest(np.array(result.heights)), "odometer": digest(np.array(result.odometer))}


def _canonical_recipe(study: Study, look: Look) -> dict[str, Any]:
    fields = Recipe(study.physics, look).fields()
    return {"model_version": MODEL_VERSION, **fields, "hashes": hashes(study.queue), "sink_loss": study.queue.sink_loss}


def recipe_id(study: Study, look: Look) -> str:
    canonical = json.dumps(_canonical_recipe(study, look), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def _content(study: Study, look: Look) -> dict[str, Any]:
    queue, stack = study.queue, study.stack
    initial, added, final, _ = study.balance(queue)
    return {
        "format": FORMAT,
        "recipe": _canonical_recipe(study, look),
        "recipe_id": recipe_id(study, look),
        "totals": {"initial": initial, "added": added, "final": final},
        "sink_loss": queue.sink_loss,
        "hashes": hashes(queue),
        "queue": {
            "topplings": queue.topplings,
            "pushes": queue.pushes,
            "pops": queue.pops,
            "peak": queue.peak,
            "first_events": queue.first_events,
            "last_events": queue.last_events,
        },
        "schedule_comparison": {
            "stack": {"topplings": stack.topplings, "sink_loss": stack.sink_loss, "hashes": hashes(stack)},
            "largest_difference": {name: int(cells.max()) for name, cells in study.differences.items()},
        },
        "invariants": {name: finding.state for name, finding in study.findings.items()},
        "mutant_lattices": _LATTICES,
        "mutants": [control._asdict() for control in controls()],
        "truth_boundary": TRUTH_BOUNDARY,
        "heights": list(chain.from_iterable(queue.heights)),
        "odometer": list(chain.from_iterable(queue.odometer)),
    }


def render(study: Study, look: Look) -> bytes:
    """One key a line: readable, without a line for each of thousands of cells."""
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in _content(study, look).items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()
