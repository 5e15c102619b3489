"""Each mutant sent to the quickest runner that suits it, and each survivor on to the most faithful."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import partial
from logging import getLogger
from typing import TypeVar

from harness.audit.confirmation import Judge
from harness.mutants.mutant import Mutant
from harness.progress import Progress
from harness.project.forecast import Forecast
from harness.project.import_judge import ImportJudge, Suspect
from harness.project.judging import Judging
from harness.project.plan import Plan
from harness.project.plugin.node_ids import file_of
from harness.project.recall import Recall, Recalled, Stage
from harness.project.runners import ConfirmingRunner
from harness.project.sandbox import Sandbox
from harness.project.survivors import groups_of
from harness.project.swap_judge import Claim, SwapJudge, claim_of
from harness.results.record import Record
from harness.results.verdict import Verdict
from harness.wording import counted

_MOST_TO_A_BATCH, _FEWEST_BATCHES = 24, 16
# What may be spent on keeping survivors apart that could share a run.
_SPARE_SECONDS = 3
T = TypeVar("T")
R = TypeVar("R")
J = TypeVar("J", bound=Judge)
_log = getLogger(__name__)


class _SurvivorJudge(Judge):
    runner: ConfirmingRunner

    def __init__(self, sandbox: Sandbox, plan: Plan, *, first_kill: bool) -> None:
        super().__init__(ConfirmingRunner(sandbox, plan), plan.passing, first_kill=first_kill, is_faithful=True)

    def confirm(self, group: Sequence[tuple[Mutant, tuple[tuple[str, int], ...] | None]]) -> list[Record]:
        self.runner.lines = {mutant.id: lines for mutant, lines in group}
        return self.confirm_survivors([mutant for mutant, _ in group])


def _opened(judge: Callable[..., J], plan: Plan, first_kill: bool, sandbox: Sandbox) -> AbstractContextManager[J]:
    return closing(judge(sandbox, plan, first_kill=first_kill))


def _batched(items: Sequence[T]) -> list[Sequence[T]]:
    """A batch's size decides who is whose neighbour, so it does not depend on the number of workers."""
    size = min(len(items) // _FEWEST_BATCHES + 1, _MOST_TO_A_BATCH)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _survived_plainly(record: Record) -> bool:
    return record.verdict is Verdict.SURVIVED and not record.is_doubted


class Docket:
    """The mutants that have no verdict yet. `passed` ones have so far survived, and await the plain run."""

    def __init__(
        self, judging: Judging, recall: Recall | None, on_done: Callable[[Record], None], progress: Progress
    ) -> None:
        self._judging, self._coverage, self._recall, self._on_done = judging, judging.coverage, recall, on_done
        self._unfinished: dict[str, Mutant] = {}
        self._passed: dict[str, Record] = {}
        self._claims: list[Claim] = []
        # Of those that have passed: which met only the tests that reach them, and which passed an earlier plain run.
        self._selected: set[str] = set()
        self._confirmed_before: set[str] = set()
        self._forecast = Forecast(progress, judging.suite_seconds / judging.pool.jobs)
        self._test_lists: dict[tuple[str, ...] | None, tuple[str, ...] | None] = {}

    def work_through(self, mutants: Sequence[Mutant]) -> None:
        self._unfinished = {mutant.id: mutant for mutant in mutants}
        for recalled in self._recall.of(mutants).values() if self._recall else ():
            self._resume(recalled)
        for mutant in self._waiting():
            # It has nothing to meet in a quick run.
            if self._coverage.is_out_of_reach(mutant):
                self._take(
                    Record(mutant_id=mutant.id, verdict=Verdict.SURVIVED, tried=0, ran=(), needs=()), is_selected=True
                )
        self._swap_in()
        self._settle_claims()
        self._import_afresh()
        self._confirm_survivors()

    def _resume(self, recalled: Recalled) -> None:
        record = replace(self._sharing_tests(recalled.record), reused=True)
        if recalled.stage is Stage.CLAIMED:
            selection = self._coverage.selection(self._unfinished[record.mutant_id])
            self._claims.append(claim_of(self._judging.plan, selection, record, first_kill=self._judging.first_kill))
        elif recalled.stage is Stage.FINAL:
            self._forecast.survivors += record.verdict is Verdict.SURVIVED
            self._finish(record)
        else:
            self._pass(record, is_selected=recalled.is_selected)
            if recalled.stage is Stage.CONFIRMED_BEFORE:
                self._confirmed_before.add(record.mutant_id)

    def _waiting(self) -> list[Mutant]:
        claimed = {claim.record.mutant_id for claim in self._claims}
        return [mutant for id, mutant in self._unfinished.items() if id not in self._passed and id not in claimed]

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
                if self._recall:
                    self._recall.save()

    def _finish(self, record: Record) -> None:
        reached = self._coverage.reaches(self._unfinished.pop(record.mutant_id))
        is_refuted = reached is False and record.verdict is not Verdict.SURVIVED
        self._on_done(replace(record, reached=None if is_refuted else reached))

    def _sharing_tests(self, record: Record) -> Record:
        """Mutants of one line met the same tests, which may be thousands."""
        return replace(record, ran=self._test_lists.setdefault(record.ran, record.ran))

    def _keep(self, record: Record, stage: Stage, *, is_selected: bool) -> None:
        if self._recall:
            self._recall.keep(self._unfinished[record.mutant_id], record, stage, is_selected=is_selected)

    def _pass(self, record: Record, *, is_selected: bool) -> None:
        self._passed[record.mutant_id] = record
        self._forecast.survivors += 1
        if is_selected:
            self._selected.add(record.mutant_id)

    def _take(self, record: Record, *, is_selected: bool) -> None:
        """`is_selected` says that it met only the tests that reach it."""
        record, has_passed = self._sharing_tests(record), record.verdict is Verdict.SURVIVED
        self._keep(record, Stage.PASSED if has_passed else Stage.FINAL, is_selected=is_selected)
        if has_passed:
            self._pass(record, is_selected=is_selected)
        else:
            self._finish(record)

    def _killer_before(self, mutant: Mutant) -> str | None:
        return self._recall.last_killers.get(mutant.id) if self._recall else None

    def _swap_in(self) -> None:
        waiting = self._waiting()
        suited = [each for each in waiting if self._judging.is_forkable and not self._coverage.needs_import(each)]
        selections = [self._coverage.selection(each)._replace(last_killer=self._killer_before(each)) for each in suited]
        batches = _batched(sorted(selections, key=lambda selection: selection.start))
        for found in self._spread(
            "mutants swapped in", SwapJudge, SwapJudge.judge_selections, batches, len(waiting) - len(suited)
        ):
            if isinstance(found, Claim):
                self._claims.append(found._replace(record=self._sharing_tests(found.record)))
                self._keep(found.record, Stage.CLAIMED, is_selected=True)
            else:
                self._take(found, is_selected=True)

    def _settle_claims(self) -> None:
        settle = SwapJudge.confirm_claims if self._judging.first_kill else SwapJudge.try_needs
        batches = _batched(sorted(self._claims, key=lambda claim: claim.start))
        for record in self._spread("kills confirmed", SwapJudge, settle, batches, len(self._waiting())):
            self._take(record, is_selected=True)
        self._claims = []

    def _suspect(self, mutant: Mutant) -> Suspect:
        killer = self._killer_before(mutant)
        return Suspect(mutant, file_of(killer) if killer else self._coverage.likeliest_file(mutant))

    def _import_afresh(self) -> None:
        batches = _batched(list(map(self._suspect, self._waiting())))
        for record in self._spread("mutants imported afresh", ImportJudge, ImportJudge.judge_suspects, batches):
            self._take(record, is_selected=False)

    def _groups(self, plain: set[str]) -> list[list[Mutant]]:
        # Those that have met the whole suite once, without the others, are less likely to hide something.
        tried = (plain - self._selected) | self._confirmed_before
        affordable = 0 if plain <= self._confirmed_before else int(_SPARE_SECONDS / self._judging.suite_seconds)
        survivors = [mutant for id, mutant in self._unfinished.items() if id in plain]
        alone = [[mutant] for id, mutant in self._unfinished.items() if id not in plain]
        return alone + groups_of(survivors, self._coverage, affordable, tried)

    def _confirm_survivors(self) -> None:
        plain = {id for id, record in self._passed.items() if _survived_plainly(record)}
        groups = [[(each, self._coverage.telling_lines(each)) for each in group] for group in self._groups(plain)]
        for record in self._spread("survivors confirmed", _SurvivorJudge, _SurvivorJudge.confirm, groups):
            id = record.mutant_id
            self._forecast.survivors -= id in self._passed and record.verdict is not Verdict.SURVIVED
            # The earlier record names the tests that matter.
            is_as_before = id in self._selected and id in plain and _survived_plainly(record)
            self._keep(final := self._passed[id] if is_as_before else record, Stage.FINAL, is_selected=is_as_before)
            self._finish(final)
