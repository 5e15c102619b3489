"""A runner that starts no process. Each test is a function of whether the mutant is in, and of the tests before it."""

from contextlib import contextmanager
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.records import Result, Trial
from harness.results.record import Verdict

SOURCE = Source("m.py", "A = 1\n")


def candidate(tests=None, stage=None, name="m"):
    stage = stage or (Stage.IMPORT if tests is None else Stage.COLLECTED)
    return Candidate(
        Mutant(name, Origin.GENERATED, "", SOURCE, 4, 5, "2"), stage, tests if tests is None else (*tests,)
    )


class Situation(NamedTuple):
    is_mutated: bool
    before: str
    is_hasty: bool
    process: int
    stage: Stage
    ends_session: bool


def on_mutant(verdict):
    return lambda now: now.is_mutated and verdict


KILLS = on_mutant("killed")


class FakeProcess:
    def __init__(self, runner, stage, tests, is_mutated):
        self._collected = tests
        self._runner, self._stage, self._is_mutated, self._before = runner, stage, is_mutated, ""
        self._number, self._is_alive = len(runner.log), True
        runner.log.append(f"{stage.name.lower()}:")

    def _verdict(self, name, is_hasty, ends_session):
        now = Situation(self._is_mutated, self._before, is_hasty, self._number, self._stage, ends_session)
        return Verdict(self._runner.behaviours.get(name, lambda now: None)(now) or "survived")

    def _run(self, tests, is_hasty, ends_session):
        assert self._collected == tests or self._before
        planned, results = tuple(self._runner.suite if tests is None else tests), []
        self._runner.log[self._number] += " "
        if (
            self._stage is not Stage.COLLECTED
            and (verdict := self._verdict("collection", is_hasty, False)) != "survived"
        ):
            return Trial((Result(None, verdict, "at import"),), uncollected=tuple(self._runner.suite[1:]))
        for position, test in enumerate(planned):
            self._runner.log[self._number] += test.upper() if self._is_mutated else test
            verdict = self._verdict(test, is_hasty, ends_session)
            results.append(Result(test, verdict, f"{test} {verdict}", in_teardown=test == "t", has_died=test == "x"))
            self._before += test
            if verdict != "survived":
                self._is_alive = verdict == "killed"
                return Trial(tuple(results), planned[position + 1 :], renamed=self._runner.renamed, seconds=1)
        if tests is None and (verdict := self._verdict("end", is_hasty, ends_session)) != "survived":
            results.append(Result(None, verdict, "at the end"))
        return Trial(tuple(results), seconds=1)

    def search(self, tests):
        return self._run(tests, True, tests is None)

    def run(self, tests, *, ends_session=False):
        return self._run(tests, False, ends_session)

    def original_passes(self, tests):
        self._is_mutated = False
        return self._stage is Stage.COLLECTED and self._is_alive and not self.run(tests).failure


class FakeRunner:
    """`log` has a line for each process, with the tests that it ran: on the mutant in capitals.

    The test `p` is a property whose examples depend on what else is collected, and `x` fails by ending its process.
    """

    def __init__(self, suite="abcd", renamed=frozenset(), **behaviours):
        self.suite, self.renamed, self.behaviours, self.log, self._alone = suite, renamed, behaviours, [], {}

    @contextmanager
    def process(self, candidate, tests):
        assert candidate.mutant.source is SOURCE
        yield FakeProcess(self, candidate.stage, tests, True)

    def control(self, candidate, tests):
        return FakeProcess(self, candidate.stage, tests, False).run(tests)

    def draws_as_alone(self, candidate, test):
        assert candidate.mutant.source is SOURCE
        return test != "p"

    def can_run_alone(self, candidate, tests):
        if tests not in self._alone:
            self._alone[tests] = not self.control(candidate.at_import(), tests).failure
        return self._alone[tests]
