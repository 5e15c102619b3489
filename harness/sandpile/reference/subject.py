"""The audit of the reference stabilizer: every mutant meets the same Hypothesis cases."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from harness.errors import BaselineError, IncompleteError, require_known
from harness.mutants.mutant import Edit, Mutant, Origin, Source
from harness.mutants.registry import REGISTRY, reference_acceptances, reference_source
from harness.progress import Progress
from harness.properties.case import Role
from harness.properties.deep import deep_drafts
from harness.properties.drafts import Draft, draw_drafts
from harness.properties.finding import State
from harness.properties.invariants import INVARIANTS, judge
from harness.properties.shrinking import size
from harness.results.baseline import Extent
from harness.results.cache import Cache
from harness.results.explanation import Explanation
from harness.results.record import Failure, Record
from harness.results.scope import Scope
from harness.results.verdict import Verdict, gravest
from harness.results.witness import Witness
from harness.runtime.budget import Budget
from harness.runtime.pool import in_parallel
from harness.runtime.supervision import WorkerLost
from harness.runtime.worker import Channel, forked
from harness.sandpile.reference.baseline import Baseline
from harness.sandpile.reference.loader import LoadedStabilizer
from harness.sandpile.reference.observation import Crash
from harness.sandpile.reference.settings import ReferenceSettings
from harness.sandpile.reference.trial import MEMORY, CaseRunner
from harness.sandpile.reference.witness import find_witness, written

_MOST_HANDS = 4
_ORIGINAL_BUDGET = Budget(cpu=8, wall=120, memory=MEMORY)
_SHRINK_BUDGET = Budget(cpu=30, wall=120, memory=MEMORY)
_MOST_TO_A_WORKER = 6


def _groups(mutants: Sequence[Mutant]) -> list[list[Mutant]]:
    """Those that may share a worker.

    A mutant is loaded into a namespace of its own and given tuples, and swapping an operator or a constant gives it
    no way out of that. A deliberate edit can be any code at all.
    """
    generated = [mutant for mutant in mutants if mutant.origin is Origin.GENERATED]
    shared = [generated[start : start + _MOST_TO_A_WORKER] for start in range(0, len(generated), _MOST_TO_A_WORKER)]
    return [[mutant] for mutant in mutants if mutant.origin is Origin.REGISTRY] + shared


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
        for name in settings.invariants:
            require_known(name, INVARIANTS, "invariant")
        self._settings, self._with_witness = settings, with_witness
        self._examples = settings.examples
        self._source = source or reference_source()
        self._invariants = tuple(name for name in INVARIANTS if name in (settings.invariants or INVARIANTS))
        self._drafts: list[Draft] = []
        self._quick = 0
        self._baselines: list[Baseline] = []
        self.sources: Sequence[Source] = (self._source,)
        self.deliberate: Sequence[Mutant] = [edit.apply(self._source) for edit in edits]
        self.accepted: Mapping[str, str] = reference_acceptances()

    def prepare(self, progress: Progress) -> Scope:
        progress("drawing cases", 0, self._examples)
        self._drafts = draw_drafts(self._examples, self._settings.seed)
        self._quick = len(self._drafts)
        self._drafts += deep_drafts(self._settings.seed)
        progress("unmutated code", 0, len(self._drafts))
        # Dealt in turn, since the deep ones come last and cost the most.
        hands = min(self._settings.jobs, _MOST_HANDS)
        answers = in_parallel(self._tried_original, [self._drafts[start::hands] for start in range(hands)], hands)
        self._baselines = []
        for index, draft in enumerate(self._drafts):
            if not isinstance(answer := answers[index % hands][index // hands], Baseline):
                problem = f"it {answer.detail}" if isinstance(answer, Crash) else answer
                raise BaselineError(
                    f"the unmutated {self._source.path} fails on {written(draft.case.start)}, "
                    f"so no mutant was judged: {problem}"
                )
            self._baselines.append(answer)
        subject = f"the harness's own reference stabilizer ({self._source.path})"
        return Scope(subject, self._invariants, "invariant", "case", self._describe_cases())

    def _tried_original(self, drafts: Sequence[Draft]) -> list[Baseline | Crash | str]:
        """Up to the first that goes wrong."""
        answers: list[Baseline | Crash | str] = []
        with forked(partial(self._try_original, drafts)) as worker:
            while len(answers) < len(drafts) and all(isinstance(last, Baseline) for last in answers[-1:]):
                try:
                    answers.append(worker.receive(_ORIGINAL_BUDGET))
                except WorkerLost as lost:
                    answers.append(Crash.of(lost))
        return answers

    def _try_original(self, drafts: Sequence[Draft], channel: Channel) -> None:
        try:
            original = LoadedStabilizer(self._source.text)
            for draft in drafts:
                baseline = Baseline.of(draft, original)
                # All twelve, whichever were chosen: its answers are what mutants are compared with.
                broken = [
                    f"{name} ({found.evidence})"
                    for name, found in judge(baseline.case, baseline.runs).items()
                    if found.state is State.MISMATCH
                ]
                channel.send("it breaks " + "; ".join(broken) if broken else baseline)
        except BaseException as error:
            channel.send(Crash.of(error))

    def _describe_cases(self) -> tuple[str, str, str]:
        families = Counter(draft.family for draft in self._drafts[: self._quick])
        quick, deep = self._baselines[: self._quick], self._baselines[self._quick :]
        results = [baseline.runs[Role.QUEUE] for baseline in quick]
        shapes = [baseline.case.shape for baseline in quick]
        long_runs = [baseline.runs[Role.QUEUE] for baseline in deep]
        return (
            f"{len(results)} Hypothesis cases: " + ", ".join(f"{count} {family}" for family, count in families.items()),
            f"{sum(result.topplings > 0 for result in results)} toppled, "
            f"{sum(result.sink_loss > 0 for result in results)} spilled, "
            f"{sum(not result.complete for result in results)} hit the cap, "
            f"{sum(rows != columns for rows, columns in shapes)} not square, "
            f"longest side {max(map(max, shapes))}",
            f"{len(deep)} deep cases for what survives those: the deepest took "
            f"{max(run.topplings for run in long_runs):,} topplings, "
            f"with counts up to {max(max(map(max, run.odometer)) for run in long_runs):,} "
            f"and up to {max(run.peak for run in long_runs):,} cells waiting",
        )

    @property
    def extent(self) -> Extent:
        return Extent(self.sources)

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

    def first_failure(self, checks: Sequence[str]) -> None:
        """No invariant needs another."""

    def _judge_group(self, mutants: Sequence[Mutant]) -> list[Record]:
        runner = CaseRunner(self._baselines, self._invariants, first_kill=self._settings.first_kill)
        with runner.worker:
            judged = [(mutant, *self._judge(runner, mutant)) for mutant in mutants]
        # Shrinking costs more than judging, so it is kept for the mutants that the report shows in full.
        return [
            replace(record, witness=self._witness(mutant, record.verdict, cases))
            if cases and (self._with_witness or record.differs or mutant.origin is Origin.REGISTRY)
            else record
            for mutant, record, cases in judged
        ]

    def _judge(self, runner: CaseRunner, mutant: Mutant) -> tuple[Record, list[int]]:
        """The record, and the cases that show its verdict or, for a survivor, its difference."""
        began = time.monotonic()
        observations = list(runner.observe(mutant.text, range(self._quick)))
        if all(seen.verdict is Verdict.SURVIVED for seen in observations):
            observations += runner.observe(mutant.text, range(self._quick, len(self._baselines)), batch=1)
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
        failures = [failure for seen in showing for failure in seen.failures]
        first_evidence, counts = dict(reversed(failures)), Counter(invariant for invariant, _ in failures)
        record = Record(
            mutant_id=mutant.id,
            verdict=verdict,
            failures={name: Failure(Verdict.KILLED, first_evidence[name], cases) for name, cases in counts.items()},
            tried=len(observations),
            shown_on=len(showing),
            detail=next((seen.crash.detail for seen in showing if seen.crash), None),
            differs=bool(showing) if survived else None,
            seconds=time.monotonic() - began,
        )
        return record, [seen.case for seen in showing]

    def _witness(self, mutant: Mutant, verdict: Verdict, cases: Sequence[int]) -> Witness:
        drafts = [self._drafts[case] for case in cases]
        # Of the deep ones the first is by far the cheapest to shrink.
        known = drafts[0] if cases[0] >= self._quick else min(drafts, key=lambda draft: size(draft.case.start))
        search = partial(find_witness, self._source, mutant.text, verdict, known, self._invariants, self._settings.seed)
        with forked(lambda channel: channel.send(search())) as worker:
            try:
                witness: Witness = worker.receive(_SHRINK_BUDGET)
            except WorkerLost:
                note = "It could not be shrunk, because the mutant takes its worker down."
                return Witness(written(known.case.start), notes=(note,))
        return witness
