"""The audit of the reference stabilizer: every mutant meets the same Hypothesis cases."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import PurePath
from typing import NoReturn, TypeVar

from harness.errors import BaselineError, IncompleteError, UsageError
from harness.mutants.mutant import Edit, Mutant, Origin, Source
from harness.mutants.registry import REGISTRY, reference_acceptances, reference_source
from harness.progress import Progress
from harness.properties.case import Role
from harness.properties.deep import deep_drafts
from harness.properties.drafts import Draft
from harness.properties.invariants import INVARIANTS
from harness.properties.shrinking import size, written
from harness.results.acceptance import Outcome
from harness.results.baseline import Extent
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.explanation import Explanation
from harness.results.record import Failure, Record, Verdict, Witness, gravest
from harness.results.scope import Scope
from harness.runtime.budget import MIB, Budget
from harness.runtime.pool import in_parallel
from harness.runtime.supervision import WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.reference.baseline import Baseline, Crash, Observation
from harness.sandpile.reference.cases import Cases
from harness.sandpile.reference.judge import Judge
from harness.sandpile.reference.loader import LoadedStabilizer
from harness.sandpile.reference.settings import ReferenceSettings
from harness.sandpile.reference.trial import MEMORY, CaseRunner
from harness.sandpile.reference.witness import find_witness, panel, smallest_breach

_MOST_HANDS = 4
_ORIGINAL_BUDGET = Budget(cpu=8, wall=120, memory=MEMORY)
_SHRINK_BUDGET = Budget(cpu=30, wall=120, memory=MEMORY)
_MOST_TO_A_WORKER = 6
T = TypeVar("T")


def _groups(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Those that may share a worker.

    A mutant is loaded into a namespace of its own and given tuples, and swapping an operator or a constant gives it
    no way out of that. A deliberate edit can be any code at all.
    """
    generated = [mutant for mutant in mutants if mutant.origin is Origin.GENERATED]
    shared = [generated[start : start + _MOST_TO_A_WORKER] for start in range(0, len(generated), _MOST_TO_A_WORKER)]
    return [[mutant] for mutant in mutants if mutant.origin is Origin.REGISTRY] + shared


def _deliberate(edits: Sequence[Edit], own: Sequence[tuple[str, Edit]], source: Source) -> list[Mutant]:
    for file, edit in own:
        if PurePath(file) != PurePath(source.path):
            raise UsageError(
                f"mutant {edit.id} edits {file}; name your own code with --source, "
                f'or write file = "{source.path}" to mutate the reference stabilizer'
            )
        if edit.id in (each.id for each in edits):
            raise UsageError(f"the reference stabilizer has a mutant called {edit.id} already; choose another id")
    return [edit.apply(source) for edit in (*edits, *(edit for _, edit in own))]


def _shrunk(search: Callable[[], T]) -> T | None:
    """Return None if the search takes its process down, or takes too long."""
    with forked(lambda channel: channel.send(search())) as worker:
        try:
            found: T = worker.receive(_SHRINK_BUDGET)
        except WorkerLost:
            return None
    return found


class ReferenceSubject:
    """Use it inside `drawing.scratch_storage`. Tests pass another `source` or other `edits`."""

    is_narrowed = False
    # Its whole audit takes seconds.
    cache = Cache(None)
    interpreter, interpreter_version = sys.executable, sys.version

    def __init__(
        self,
        settings: ReferenceSettings,
        source: Source | None = None,
        edits: Sequence[Edit] = REGISTRY,
        *,
        with_witness: bool = False,
    ) -> None:
        self._settings = settings
        # The page draws the lattices of every mutant, and a shard may be merged into one.
        self._with_witness = with_witness or "html" in settings.reports or bool(settings.shard)
        self._source = source or reference_source()
        self._judge = Judge(settings.invariants, LoadedStabilizer(self._source.text))
        self._cases = Cases((), (), None)
        self._baselines: list[Baseline] = []
        self.sources: Sequence[Source] = (self._source,)
        self.deliberate: Sequence[Mutant] = _deliberate(edits, settings.mutants, self._source)
        self.accepted: Mapping[str, str] = reference_acceptances()

    def prepare(self, progress: Progress) -> Scope:
        progress("drawing cases", 0, self._settings.examples)
        self._cases = Cases.of(self._settings)
        drafts = self._cases.every
        progress("unmutated code", 0, len(drafts))
        # Dealt in turn, since the deep ones come last and cost the most.
        hands = min(self._settings.jobs, _MOST_HANDS)
        answers = in_parallel(self._tried_original, [drafts[start::hands] for start in range(hands)], hands)
        self._baselines = []
        for index, draft in enumerate(drafts):
            if not isinstance(answer := answers[index % hands][index // hands], Baseline):
                self._refuse_original(draft, answer)
            self._baselines.append(answer)
        subject = f"the reference stabilizer ({self._source.path})"
        note, *details = self._cases.described([baseline.runs[Role.QUEUE] for baseline in self._baselines])
        own: list[object] = [path.read_bytes().hex() for path in self._settings.inputs]
        own += [draft.case.start for draft in self._cases.drawn if self._cases.strategy]
        return Scope(
            subject,
            self._judge.names,
            check_noun="invariant",
            step_noun="case",
            notes=(note,),
            checks_digest=digest(own) if own else "",
            strategy=self._cases.strategy,
            details=tuple(details),
        )

    def _refuse_original(self, draft: Draft, answer: Crash | dict[str, str]) -> NoReturn:
        start = draft.case.start
        if isinstance(answer, Crash):
            problem = f"it {answer.detail}"
            if names := [each.name for each in self._judge.own]:
                problem = (
                    f"{' or '.join(names)} {answer.detail}; on one lattice it may use {_ORIGINAL_BUDGET.cpu:g} s and "
                    f"{MEMORY // MIB} MiB, so have it return True for lattices that are too large for it"
                )
        else:
            own = [each for each in self._judge.own if each.name in answer]
            smaller = _shrunk(partial(smallest_breach, self._judge, draft, self._settings.seed)) if own else None
            if smaller and smaller[1]:
                start, answer = smaller
            problem = "; ".join(f"{name} does not hold ({evidence})" for name, evidence in answer.items())
            problem += "; shrinking ran out of time, so a smaller lattice may fail too" if own and not smaller else ""
        raise BaselineError(
            f"the check of the unmutated {self._source.path} fails on {written(start)}, "
            f"so no mutant was judged: {problem}"
        )

    def _tried_original(self, drafts: Sequence[Draft]) -> list[Baseline | Crash | dict[str, str]]:
        """Return them up to the first that crashes, or for which some invariants give evidence."""
        answers: list[Baseline | Crash | dict[str, str]] = []
        with forked(partial(self._try_original, drafts)) as worker:
            while len(answers) < len(drafts) and all(isinstance(last, Baseline) for last in answers[-1:]):
                try:
                    answers.append(worker.receive(_ORIGINAL_BUDGET))
                except WorkerLost as lost:
                    answers.append(Crash.of(lost))
        return answers

    def _try_original(self, drafts: Sequence[Draft], channel: Channel) -> None:
        try:
            for draft in drafts:
                baseline = Baseline.of(draft, self._judge.original)
                # All twelve, whichever were chosen, since mutants are compared with its answers.
                broken = baseline.failures(baseline.runs, INVARIANTS.values())
                # However long the user's invariants take, the budget for a mutant must allow for it.
                began = time.process_time()
                broken |= self._judge.broken_by_original(baseline)
                channel.send(broken or replace(baseline, cpu=baseline.cpu + time.process_time() - began))
        except BaseException as error:
            channel.send(Crash.of(error))

    @property
    def extent(self) -> Extent:
        return Extent(self.sources)

    def lines_of(self, source: Source) -> None:
        return None

    def covers(self, mutant: Mutant) -> bool:
        return True

    def judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        done = count(1)

        def finish(records: list[Record]) -> None:
            for record in records:
                on_done(record)
                progress("mutants", next(done), len(mutants))

        in_parallel(self._judge_group, _groups(mutants), self._settings.jobs, finish)

    def explain(self, survivors: Sequence[Mutant], progress: Progress) -> dict[str, Explanation]:
        """Every case has compared them already."""
        return {}

    def advice(self, outcomes: Sequence[Outcome], progress: Progress) -> None:
        """No invariant needs another."""

    def _judge_group(self, mutants: Sequence[Mutant]) -> list[Record]:
        runner = CaseRunner(self._baselines, self._judge, first_kill=self._settings.first_kill)
        with runner.worker:
            judged = [(mutant, *self._try_mutant(runner, mutant)) for mutant in mutants]
        # Shrinking costs more than judging, so it is kept for the mutants that the report shows in full.
        return [
            replace(record, witness=self._witness(mutant, record.verdict, cases))
            if (self._with_witness or record.differs or mutant.origin is Origin.REGISTRY)
            else record
            for mutant, record, cases in judged
        ]

    def _require_sound_invariants(self, mutant: Mutant, seen: Observation) -> None:
        start = written(self._cases.every[seen.case].case.start)
        if seen.erratic:
            raise BaselineError(
                f"{seen.erratic} first passed and then failed on the same result of the unmutated code, for {start}; "
                "an invariant must depend on its arguments alone"
            )
        if seen.stuck:
            raise IncompleteError(
                f"{seen.stuck} did not finish on the result that mutant {mutant.id} gives for {start}, so that mutant "
                "has no verdict; an invariant must end on wrong results too"
            )

    def _try_mutant(self, runner: CaseRunner, mutant: Mutant) -> tuple[Record, list[int]]:
        """The record, and the cases that show its verdict or, for a survivor, its difference."""
        began = time.monotonic()
        drawn = len(self._cases.drawn)
        observations = list(runner.observe(mutant.text, range(drawn)))
        if all(seen.verdict is Verdict.SURVIVED and not (seen.erratic or seen.stuck) for seen in observations):
            observations += runner.observe(mutant.text, range(drawn, len(self._baselines)), batch=1)
        self._require_sound_invariants(mutant, observations[-1])
        verdict = gravest(seen.verdict for seen in observations)
        survived = verdict is Verdict.SURVIVED
        showing = [seen for seen in observations if (seen.differs if survived else seen.verdict is verdict)]
        # Each case stands alone and was passed already, so only a hang can be in doubt.
        if verdict is Verdict.HUNG:
            runner.worker.close()
            [control] = runner.observe(self._source.text, [showing[0].case])
            if control.crash:
                raise IncompleteError(
                    f"right after mutant {mutant.id}, the unmutated code {control.crash.detail} too, "
                    f"so the hang proves nothing; run again on a quieter machine"
                )
        counts = Counter(name for seen in showing for name, _ in seen.failures)
        failures: dict[str, Failure] = {}
        for seen in showing:
            for name, evidence in seen.failures:
                examples = self._cases.examples_until(seen.case)
                failures.setdefault(name, Failure(Verdict.KILLED, evidence, counts[name], examples))
        record = Record(
            mutant_id=mutant.id,
            verdict=verdict,
            failures=failures,
            tried=len(observations),
            shown_on=len(showing),
            detail=next((seen.crash.detail for seen in showing if seen.crash), None),
            differs=bool(showing) if survived else None,
            seconds=time.monotonic() - began,
        )
        return record, [seen.case for seen in showing]

    def _witness(self, mutant: Mutant, verdict: Verdict, cases: Sequence[int]) -> Witness | None:
        search = partial(find_witness, self._judge, mutant.text, verdict, seed=self._settings.seed)
        if not cases:
            # Our deep cases have shown nothing already, unless the user's lattices took their place.
            missed = self._cases.strategy and _shrunk(partial(search, deep_drafts(self._settings.seed)))
            return missed.with_note("None of the drawn lattices shows a difference.") if missed else None
        drafts = [self._cases.every[case] for case in cases]
        # Of the deep ones the first is by far the cheapest to shrink.
        is_further = cases[0] >= len(self._cases.drawn)
        known = drafts[0] if is_further else min(drafts, key=lambda draft: size(draft.case.start))
        if not (witness := _shrunk(partial(search, [known]))):
            note = "It could not be shrunk, because the mutant takes its worker down."
            return Witness(written(known.case.start), ((panel("start", known.case.start),),), (note,))
        if examples := self._cases.examples_until(cases[0]):
            return witness.with_note(f"It first showed on example {examples[0]}, {written(drafts[0].case.start)}.")
        return witness
