"""The invariants that `--invariants` names, and what they make of a stabilizer on one case."""

from collections.abc import Sequence
from difflib import get_close_matches

from harness.errors import UsageError, require_known
from harness.properties.case import Runs
from harness.properties.invariants import INVARIANTS
from harness.runtime.budget import CpuTimer, OverBudget
from harness.sandpile import importing
from harness.sandpile.reference.baseline import Baseline, Crash, Observation
from harness.sandpile.reference.loader import LoadedStabilizer
from harness.sandpile.reference.own_invariants import OwnInvariant


def _is_own(name: str) -> bool:
    return ":" in name or importing.is_file(name)


def meaning(name: str) -> str | None:
    if _is_own(name):
        return OwnInvariant(name).meaning
    if name not in INVARIANTS and get_close_matches(name, INVARIANTS, cutoff=0.85):
        require_known(name, INVARIANTS, "invariant")
    return INVARIANTS[name].meaning if name in INVARIANTS else None


class Judge:
    """Ours come in their usual order, and then the user's `own`."""

    def __init__(self, names: Sequence[str], original: LoadedStabilizer) -> None:
        own = list(filter(_is_own, names))
        known = [*INVARIANTS, "all"]
        for name in (name for name in names if name not in own):
            if not get_close_matches(name, known):
                raise UsageError(f"we have no invariant {name!r}; name your own as FILE.py:{name}")
            require_known(name, known, "invariant")
        self._ours = [each for each in INVARIANTS.values() if not names or "all" in names or each.name in names]
        self.original = original
        self.own = list(map(OwnInvariant, own))
        self.names = (*(each.name for each in self._ours), *own)

    def broken_by_original(self, baseline: Baseline) -> dict[str, str]:
        """Return the evidence of each of the user's that is false of the unmutated code."""
        found = {each.name: each.failure(baseline, baseline.runs, self.original) for each in self.own}
        return {name: each.detail if isinstance(each, Crash) else each for name, each in found.items() if each}

    def observe(
        self, case: int, baseline: Baseline, mutant: LoadedStabilizer, runs: Runs | Crash, cpu: float
    ) -> Observation:
        """Judge the mutant's `runs`. Each of the user's invariants may take `cpu` seconds."""
        if isinstance(runs, Crash):
            return Observation(case, crash=runs)
        # The original passed, so an invariant that reads nothing that changed passes again.
        changed = baseline.changes(runs)
        failures = baseline.failures(runs, self._ours, changed) if changed else {}
        crash = None
        for own in (each for each in self.own if each.may_notice(changed)):
            try:
                with CpuTimer(cpu):
                    found = own.failure(baseline, runs, mutant)
                    # Ours are pure. The user's may keep state or draw random numbers, so a kill has a control.
                    if found and own.failure(baseline, baseline.runs, self.original):
                        return Observation(case, erratic=own.name)
            except OverBudget:
                return Observation(case, stuck=own.name)
            if isinstance(found, Crash):
                crash = found
            elif found:
                failures[own.name] = found
        return Observation(case, tuple(failures.items()), crash, differs=bool(changed or failures))
