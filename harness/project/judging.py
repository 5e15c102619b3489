"""What the unmutated runs have made ready for trying mutants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger

from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.plan import Plan
from harness.project.runners import PlainRunner
from harness.project.sandbox import Sandbox
from harness.project.witness import witness_of
from harness.results.record import Record
from harness.runtime.pool import Pool
from harness.wording import counted

_log = getLogger(__name__)


def _first_failure(plan: Plan, sandbox: Sandbox, tests: tuple[str, ...]) -> str | None:
    failures = PlainRunner(sandbox, plan).run((), tests, first_kill=True, shortcuts=True).failures
    return (failures[0].test or tests[-1]) if failures else None


@dataclass(frozen=True)
class Judging:
    """`suite_seconds` is how long plain pytest takes."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    is_forkable: bool
    first_kill: bool
    suite_seconds: float

    def first_failure(self, tests: Sequence[str]) -> str | None:
        _log.info("Trying the advice: the unmutated code against only %s", counted(len(tests), "test"))
        return self.pool.map(partial(_first_failure, self.plan), [tuple(tests)])[0]

    def with_witness(self, mutant: Mutant, record: Record) -> Record:
        _log.info("Running %s once more, for its tests' messages and output", mutant.id)
        [witness] = self.pool.map(partial(witness_of, self.plan, mutant), [record])
        return replace(record, witness=witness)
