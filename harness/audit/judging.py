"""From trials to outcomes. A mutant is believed detected only if the original gets through the same steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from harness.audit.acceptance import accept
from harness.audit.outcome import MutantOutcome
from harness.audit.subject import Unsuited, Way
from harness.audit.trial import Bench
from harness.audit.verdict import Observation, Verdict
from harness.errors import BaselineError, HarnessError, IncompleteError
from harness.mutants.mutant import Mutant, Origin

_CONTROL_REPEATS = 2


def _failed_control(mutant: Mutant, control: Observation) -> HarnessError:
    if control.trouble:
        told = "the hang" if control.trouble.verdict is Verdict.HUNG else "its crash"
        return IncompleteError(
            f"right after mutant {mutant.id}, the unmutated code {control.trouble.detail} too, "
            f"so {told} proves nothing; run again on a quieter machine"
        )
    check, evidence = control.failures[0]
    return BaselineError(
        f"{check} is flaky, so no verdict can be trusted. It passed on the unmutated code, and later failed on it: "
        f"{evidence}\nTests that share a port or a fixed path need --jobs 1."
    )


@dataclass
class Judge:
    """Judges groups of mutants in one lane. `is_last` says that no other way is left to try."""

    way: Way
    reasons: Mapping[str, str]
    first_kill: bool
    explain: bool
    is_last: bool
    _passed_controls: list[tuple[int, ...]] = field(default_factory=list)

    def __call__(self, group: Sequence[Mutant]) -> list[MutantOutcome]:
        """The outcomes, without those of the mutants that are left to the next way."""
        with Bench(self.way, first_kill=self.first_kill) as bench:
            outcomes = [accept(outcome, self.reasons) for mutant in group if (outcome := self._judge(bench, mutant))]
        # Shrinking costs more than judging, so it is kept for the mutants that the report shows in full.
        return [
            replace(outcome, witness=self.way.witness(outcome))
            if outcome.shown_by and (self.explain or outcome.differs or outcome.mutant.origin is Origin.REGISTRY)
            else outcome
            for outcome in outcomes
        ]

    def _judge(self, bench: Bench, mutant: Mutant) -> MutantOutcome | None:
        try:
            observations = list(bench.observe(mutant, self.way.steps(mutant)))
        except Unsuited:
            return None
        outcome = MutantOutcome.of(mutant, observations, self.way.reaches(mutant))
        steps = self.way.control(observations)
        # A hang may be the machine's doing, so an earlier control does not answer for it.
        if steps and (outcome.verdict is Verdict.HUNG or not self._has_passed(steps)):
            bench.dismiss()
            if failure := self._first_failure(steps):
                repeats = (self._first_failure(steps) for _ in range(_CONTROL_REPEATS))
                if self.is_last or (failure.failures and not all(repeats)):
                    raise _failed_control(mutant, failure)
                return None
            self._passed_controls.append(steps)
        return outcome

    def _has_passed(self, steps: tuple[int, ...]) -> bool:
        return any(passed[0] == steps[0] and passed[: len(steps)] == steps for passed in self._passed_controls)

    def _first_failure(self, steps: Sequence[int]) -> Observation | None:
        with Bench(self.way, first_kill=True) as bench:
            return next((seen for seen in bench.observe(None, steps) if seen.verdict is not Verdict.SURVIVED), None)
