"""Each mutant sent to the quickest runner that suits it, and each survivor on to the most faithful."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from functools import partial
from logging import getLogger
from typing import TypeVar

from harness.audit.confirmation import Judge
from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.coverage import Selection, TestCoverage
from harness.project.explanation import witness_of
from harness.project.forecast import Forecast
from harness.project.import_judge import ImportJudge, Suspect
from harness.project.plan import Plan
from harness.project.runners import PlainRunner
from harness.project.sandbox import Sandbox
from harness.project.survivors import groups_of
from harness.project.swap_judge import Claim, SwapJudge
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.runtime.pool import Pool
from harness.wording import counted

_MOST_TO_A_BATCH, _FEWEST_BATCHES = 24, 16
# What may be spent on keeping survivors apart that could share a run.
_SPARE_SECONDS = 3
T = TypeVar("T")
R = TypeVar("R")
J = TypeVar("J", bound=Judge)
_log = getLogger(__name__)


class _PlainJudge(Judge):
    def __init__(self, sandbox: Sandbox, plan: Plan, *, first_kill: bool) -> None:
        super().__init__(PlainRunner(sandbox, plan), plan.passing, first_kill=first_kill, is_faithful=True)


def _opened(judge: Callable[..., J], plan: Plan, first_kill: bool, sandbox: Sandbox) -> AbstractContextManager[J]:
    return closing(judge(sandbox, plan, first_kill=first_kill))


def _first_failure(plan: Plan, sandbox: Sandbox, tests: tuple[str, ...]) -> str | None:
    failures = PlainRunner(sandbox, plan).run((), tests, first_kill=True, shortcuts=True).failures
    return (failures[0].test or tests[-1]) if failures else None


def _batched(items: Sequence[T]) -> list[Sequence[T]]:
    """A batch's size decides who is whose neighbour, so it does not depend on the number of workers."""
    size = min(len(items) // _FEWEST_BATCHES + 1, _MOST_TO_A_BATCH)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _survived_plainly(record: Record) -> bool:
    return record.verdict is Verdict.SURVIVED and not record.detail


@dataclass(frozen=True)
class Judging:
    """`suite_seconds` is how long plain pytest takes."""

    pool: Pool[Sandbox]
    plan: Plan
    coverage: TestCoverage
    is_forkable: bool
    first_kill: bool
    suite_seconds: float

    def run(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        _Docket(self, mutants, on_done, progress).work_through()

    def first_failure(self, tests: Sequence[str]) -> str | None:
        _log.info("Trying the advice: the unmutated code against only %s", counted(len(tests), "test"))
        return self.pool.map(partial(_first_failure, self.plan), [tuple(tests)])[0]

    def explained(self, mutant: Mutant, record: Record) -> Record:
        _log.info("Running %s once more, for its tests' messages and output", mutant.id)
        [witness] = self.pool.map(partial(witness_of, self.plan, mutant), [record])
        return replace(record, witness=witness)


class _Docket:
    """The mutants that have no verdict yet. `passed` ones have so far survived, and await the plain run."""

    def __init__(
        self, judging: Judging, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress
    ) -> None:
        self._judging, self._coverage, self._on_done = judging, judging.coverage, on_done
        self._unfinished = {mutant.id: mutant for mutant in mutants}
        # A mutant that no test was seen to reach has nothing to meet in a quick run.
        self._passed = {
            mutant.id: Record(mutant_id=mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=())
            for mutant in mutants
            if self._coverage.is_out_of_reach(mutant)
        }
        self._forecast = Forecast(progress, judging.suite_seconds / judging.pool.jobs)
        self._forecast.survivors = len(self._passed)
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}

    def _waiting(self) -> list[Mutant]:
        return [mutant for mutant in self._unfinished.values() if mutant.id not in self._passed]

    def _spread(
        self,
        stage: str,
        judge: type[J],
        task: Callable[[J, Sequence[T]], list[R]],
        batches: Sequence[Sequence[T]],
        sessions_after: int = 0,
    ) -> Iterator[R]:
        """`sessions_after` is how many runs of the suite are known to follow this stage."""
        judging, total = self._judging, sum(map(len, batches))
        if batches:
            _log.info("%s: %s, in %s", stage.capitalize(), f"{total:,}", counted(len(batches), "group"))
            self._forecast.begin(stage, total, sessions_after)
            judging.pool.watch = self._forecast.show
            for found in judging.pool.within(partial(_opened, judge, judging.plan, judging.first_kill), task, batches):
                self._forecast.done += len(found)
                yield from found

    def _finish(self, record: Record) -> None:
        reached = self._coverage.reaches(self._unfinished.pop(record.mutant_id))
        is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
        self._on_done(replace(record, reached=None if is_refuted else reached))

    def _take(self, record: Record) -> None:
        # Mutants of one line met the same tests, which may be thousands.
        record = replace(record, ran=self._test_lists.setdefault(record.ran, record.ran))
        if record.verdict is Verdict.SURVIVED:
            self._passed[record.mutant_id] = record
            self._forecast.survivors += 1
        else:
            self._finish(record)

    def _selections(self) -> list[Selection]:
        if not self._judging.is_forkable:
            return []
        found = [self._coverage.selection(each) for each in self._waiting() if not self._coverage.needs_import(each)]
        return sorted(found, key=lambda selection: selection.start)

    def _swap_in(self) -> None:
        selections, claims = self._selections(), []
        imported = len(self._waiting()) - len(selections)
        batches = _batched(selections)
        for found in self._spread("mutants swapped in", SwapJudge, SwapJudge.judge_selections, batches, imported):
            if isinstance(found, Claim):
                claims.append(found)
            else:
                self._take(found)
        settle = SwapJudge.confirm_claims if self._judging.first_kill else SwapJudge.try_needs
        claims.sort(key=lambda claim: claim.start)
        for record in self._spread("kills confirmed", SwapJudge, settle, _batched(claims), imported):
            self._take(record)

    def _import_afresh(self) -> None:
        suspects = [Suspect(mutant, self._coverage.likeliest_file(mutant)) for mutant in self._waiting()]
        for record in self._spread(
            "mutants imported afresh", ImportJudge, ImportJudge.judge_suspects, _batched(suspects)
        ):
            self._take(record)

    def _confirm_survivors(self) -> None:
        plain = {id for id, record in self._passed.items() if _survived_plainly(record)}
        groups = [[mutant] for id, mutant in self._unfinished.items() if id not in plain]
        survivors = [mutant for id, mutant in self._unfinished.items() if id in plain]
        groups += groups_of(survivors, self._coverage, int(_SPARE_SECONDS / self._judging.suite_seconds))
        for record in self._spread("survivors confirmed", _PlainJudge, Judge.confirm_survivors, groups):
            self._forecast.survivors -= record.mutant_id in self._passed and record.verdict is not Verdict.SURVIVED
            # The earlier record names the tests that matter.
            is_as_before = record.mutant_id in plain and _survived_plainly(record)
            self._finish(self._passed[record.mutant_id] if is_as_before else record)

    def work_through(self) -> None:
        self._swap_in()
        self._import_afresh()
        self._confirm_survivors()
