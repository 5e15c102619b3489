"""What the audit needs from the thing that it audits."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from harness.audit.budget import Budget
from harness.audit.outcome import MutantOutcome, Scope, Witness
from harness.audit.verdict import Observation, Trouble
from harness.mutants.mutant import Mutant, Source
from harness.progress import Progress

Loaded = Callable[[Trouble | None], None]
Report = Callable[[Observation], None]


class Subject(Protocol):
    """Source code, and numbered steps that try it against named checks."""

    sources: Sequence[Source]
    deliberate: Sequence[Mutant]
    accepted: Mapping[str, str]
    batch: int
    """How many steps a worker reports at a time. A message can cost more than a quick step does."""

    def prepare(self, progress: Progress) -> Scope:
        """Try the unmutated code, which sets the budgets. Raises BaselineError if it fails."""

    def steps(self, mutant: Mutant) -> Sequence[int]:
        """The steps that could tell this mutant from the original."""

    def is_self_contained(self, mutant: Mutant) -> bool:
        """Whether it can leave no trace in its process, and so may share one with others like it."""

    def budget(self, step: int | None, hung_before: bool) -> Budget:
        """What a step may use. The step None is loading the code."""

    def attempt(
        self, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, loaded: Loaded, report: Report
    ) -> None:
        """In a worker: load the code, tell `loaded` how that went, then report each step."""

    def witness(self, outcome: MutantOutcome) -> Witness | None:
        """The smallest example that shows the mutant's verdict, or its difference from the original."""
