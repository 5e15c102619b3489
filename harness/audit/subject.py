"""What the audit needs from the thing that it audits."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Protocol

from harness.mutants.mutant import Mutant, Source
from harness.progress import Progress
from harness.results.acceptance import Outcome
from harness.results.baseline import Extent
from harness.results.cache import Cache
from harness.results.explanation import Explanation
from harness.results.matrix import Advice
from harness.results.record import Record
from harness.results.scope import Scope


class Subject(Protocol):
    """Source code, its deliberate mutants, and the checks that judge them."""

    sources: Sequence[Source]
    deliberate: Sequence[Mutant]
    accepted: Mapping[str, str]
    cache: Cache
    interpreter: str
    """The path of the Python that runs the mutants."""
    interpreter_version: str
    is_narrowed: bool
    """Whether only the lines that a branch changed are audited."""

    @property
    def extent(self) -> Extent: ...

    def lines_of(self, source: Source) -> Set[int] | None:
        """Those on or beside which it has changed, or None if all of it is audited."""

    def covers(self, mutant: Mutant) -> bool:
        """Whether it lies on a line that is being audited."""

    def prepare(self, progress: Progress) -> Scope:
        """Try the unmutated code, which sets the budgets. Raises BaselineError if it fails."""

    def judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        """Give `on_done` each mutant's record once it is confirmed, in any order."""

    def explain(self, survivors: Sequence[Mutant], progress: Progress) -> dict[str, Explanation]:
        """Compare them with the original, if judging them has not done so."""

    def advice(self, outcomes: Sequence[Outcome], progress: Progress) -> Advice | None:
        """Find out which checks a whole audit can do without. None leaves that to the matrix."""
