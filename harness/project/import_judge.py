"""Mutants that run at import. With `first_kill`, each first meets the file of tests that is likeliest to kill it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.audit.attempt import Attempt, Job
from harness.audit.confirmation import Judge
from harness.mutants.mutant import Mutant
from harness.project.plan import DEAR_SECONDS, Plan
from harness.project.plugin.node_ids import file_of
from harness.project.runners import ImportRunner
from harness.project.sandbox import Sandbox
from harness.results.record import Record
from harness.results.verdict import DETECTED


class Suspect(NamedTuple):
    """`file` holds the most tests that run code near the mutant."""

    mutant: Mutant
    file: str | None


class ImportJudge(Judge):
    def __init__(self, sandbox: Sandbox, plan: Plan, *, first_kill: bool) -> None:
        super().__init__(ImportRunner(sandbox, plan), plan.passing, first_kill=first_kill, is_faithful=False)
        self._plan = plan
        self._files: Mapping[str, str | None] = {}
        self._neighbours_file: str | None = None

    def judge_suspects(self, suspects: Sequence[Suspect]) -> list[Record]:
        self._files, self._neighbours_file = {each.mutant.id: each.file for each in suspects}, None
        return self.judge([Job(each.mutant, None) for each in suspects])

    def _short_ways(self, mutant: Mutant) -> Iterator[tuple[str, ...]]:
        """The suite up to the end of a likely file, without the files that leave nothing behind for it."""
        plan = self._plan
        for file in filter(None, dict.fromkeys([self._neighbours_file, self._files[mutant.id]])):
            stop = max((at + 1 for at, test in enumerate(plan.suite) if file_of(test) == file), default=0)
            kept = {file, *plan.leaving_files}
            tests = tuple(test for test in plan.suite[:stop] if file_of(test) in kept)
            saved = plan.seconds_between(0, stop) - sum(plan.seconds.get(test, 0) for test in tests)
            if saved >= DEAR_SECONDS:
                yield tests

    def _attempt(self, job: Job) -> Attempt:
        if not self._first_kill or self._plan.dependent:
            return super()._attempt(job)
        for tests in self._short_ways(job.mutant):
            attempt = super()._attempt(job._replace(tests=tests))
            # After the last of these tests, fixtures are torn down sooner than in the whole suite.
            if attempt.verdict in DETECTED and attempt.failures[0].test != tests[-1]:
                break
        else:
            attempt = super()._attempt(job)
        if attempt.failures and (killer := attempt.failures[0].test):
            self._neighbours_file = file_of(killer)
        return attempt
