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


class Unsuited(Exception):
    """Raised by `Way.attempt`, before loading, to leave a mutant to the next way."""


class Way(Protocol):
    """A way of trying mutants: numbered steps, each judged by named checks."""

    batch: int
    """How many steps a worker reports at a time. A message can cost more than a quick step does."""

    def host(self, serve: Callable[[], None]) -> None:
        """In a lane: set up what its workers are to inherit, then call `serve`."""

    def suits(self, mutant: Mutant) -> bool:
        """Whether to try this mutant this way."""

    def steps(self, mutant: Mutant) -> Sequence[int]:
        """The steps that could tell this mutant from the original."""

    def reaches(self, mutant: Mutant) -> bool | None:
        """Whether any step runs the mutated code, if that is known."""

    def is_self_contained(self, mutant: Mutant) -> bool:
        """Whether it can leave no trace in its process, and so may share one with others like it."""

    def budget(self, step: int | None, hung_before: bool) -> Budget:
        """What a step may use. The step None is loading the code."""

    def attempt(
        self, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, loaded: Loaded, report: Report
    ) -> None:
        """In a worker: load the code, tell `loaded` how that went, then report each step."""

    def control(self, observations: Sequence[Observation]) -> tuple[int, ...]:
        """The steps that the original must pass, right afterwards, for these observations to be believed."""

    def witness(self, outcome: MutantOutcome) -> Witness | None:
        """The smallest example that shows the mutant's verdict, or its difference from the original."""


class Subject(Protocol):
    """Source code, its deliberate mutants, and the ways to try them."""

    sources: Sequence[Source]
    deliberate: Sequence[Mutant]
    accepted: Mapping[str, str]

    def covers(self, mutant: Mutant) -> bool:
        """Whether it lies on a line that is being audited."""

    def prepare(self, progress: Progress) -> Scope:
        """Try the unmutated code, which sets the budgets. Raises BaselineError if it fails."""

    def ways(self) -> Sequence[Way]:
        """The quickest first. A mutant goes on to the next if one does not suit it, or its control fails."""
