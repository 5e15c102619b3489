"""The audit of the reference stabilizer: every mutant meets the same Hypothesis cases."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from harness.audit.budget import MIB, Budget, CpuTimer
from harness.audit.outcome import MutantOutcome, Scope, Witness
from harness.audit.settings import DEFAULT_EXAMPLES, Settings
from harness.audit.subject import Loaded, Report, Way
from harness.audit.verdict import Observation, Trouble, Verdict, verdict_of
from harness.audit.worker import Channel, WorkerLost, forked
from harness.errors import BaselineError, require_known
from harness.mutants.mutant import Edit, Mutant, Origin, Source
from harness.mutants.registry import REGISTRY, reference_acceptances, reference_source
from harness.progress import Progress
from harness.properties.case import Role
from harness.properties.drafts import Draft, draw_drafts
from harness.properties.finding import State
from harness.properties.invariants import INVARIANTS, judge
from harness.properties.shrinking import size
from harness.reference.baseline import Baseline, trouble_from
from harness.reference.loader import LoadedStabilizer
from harness.reference.witness import find_witness, written

_MEMORY = 256 * MIB
_ORIGINAL_BUDGET = Budget(cpu=5, wall=120, memory=_MEMORY)
_SHRINK_BUDGET = Budget(cpu=20, wall=120, memory=_MEMORY)


class ReferenceSubject:
    """Use it inside `drawing.scratch_storage`. Tests pass another `source` or other `edits`."""

    batch = 100

    def __init__(self, settings: Settings, source: Source | None = None, edits: Sequence[Edit] = REGISTRY) -> None:
        for name in settings.invariants:
            require_known(name, INVARIANTS, "invariant")
        self._settings = settings
        self._examples = settings.examples or DEFAULT_EXAMPLES
        self._source = source or reference_source()
        self._invariants = tuple(name for name in INVARIANTS if name in (settings.invariants or INVARIANTS))
        self._drafts: list[Draft] = []
        self._baselines: list[Baseline] = []
        self.sources: Sequence[Source] = (self._source,)
        self.deliberate: Sequence[Mutant] = [edit.apply(self._source) for edit in edits]
        self.accepted: Mapping[str, str] = reference_acceptances()

    def prepare(self, progress: Progress) -> Scope:
        progress("drawing cases", 0, self._examples)
        self._drafts = draw_drafts(self._examples, self._settings.seed)
        self._baselines = []
        with forked(self._try_original) as worker:
            for draft in self._drafts:
                try:
                    answer = worker.receive(_ORIGINAL_BUDGET)
                except WorkerLost as lost:
                    answer = lost.trouble
                if not isinstance(answer, Baseline):
                    problem = f"it {answer.detail}" if isinstance(answer, Trouble) else answer
                    raise BaselineError(
                        f"the unmutated {self._source.path} fails on {written(draft.case.start)}, "
                        f"so no mutant was judged: {problem}"
                    )
                self._baselines.append(answer)
                progress("unmutated code", len(self._baselines), len(self._drafts))
        subject = f"the harness's own reference stabilizer ({self._source.path})"
        return Scope(subject, self._invariants, "invariant", "case", self._describe_cases())

    def _try_original(self, channel: Channel) -> None:
        try:
            original = LoadedStabilizer(self._source.text)
            for draft in self._drafts:
                baseline = Baseline.of(draft, original)
                # All twelve, whichever were chosen: its answers are what mutants are compared with.
                broken = [
                    f"{name} ({found.evidence})"
                    for name, found in judge(baseline.case, baseline.runs).items()
                    if found.state is State.MISMATCH
                ]
                channel.send("it breaks " + "; ".join(broken) if broken else baseline)
        except BaseException as error:
            channel.send(trouble_from(error))

    def _describe_cases(self) -> tuple[str, str]:
        families = Counter(draft.family for draft in self._drafts)
        results = [baseline.runs[Role.QUEUE] for baseline in self._baselines]
        shapes = [baseline.case.shape for baseline in self._baselines]
        return (
            f"{len(results)} Hypothesis cases: " + ", ".join(f"{count} {family}" for family, count in families.items()),
            f"{sum(result.topplings > 0 for result in results)} toppled, "
            f"{sum(result.sink_loss > 0 for result in results)} spilled, "
            f"{sum(not result.complete for result in results)} hit the cap, "
            f"{sum(rows != columns for rows, columns in shapes)} not square, "
            f"longest side {max(map(max, shapes))}",
        )

    def covers(self, mutant: Mutant) -> bool:
        return True

    def ways(self) -> Sequence[Way]:
        return [self]

    def host(self, serve: Callable[[], None]) -> None:
        serve()

    def suits(self, mutant: Mutant) -> bool:
        return True

    def reaches(self, mutant: Mutant) -> None:
        return None

    def control(self, observations: Sequence[Observation]) -> tuple[int, ...]:
        # Each case stands alone and was passed already, so only a hang can be in doubt.
        if verdict_of(observations) is not Verdict.HUNG:
            return ()
        return (next(seen.step for seen in observations if seen.trouble),)

    def steps(self, mutant: Mutant) -> Sequence[int]:
        return range(len(self._baselines))

    def is_self_contained(self, mutant: Mutant) -> bool:
        # It is loaded into a namespace of its own and given tuples, and swapping an operator or a constant
        # gives it no way out of that. A deliberate edit can be any code at all.
        return mutant.origin is Origin.GENERATED

    def budget(self, step: int | None, hung_before: bool) -> Budget:
        # The work meter stops endless loops, so the CPU timer is a backstop and never needs tightening.
        took = 0 if step is None else self._baselines[step].cpu
        return Budget.after(took, took, _MEMORY)

    def attempt(
        self, mutant: Mutant | None, steps: Sequence[int], hung_before: bool, loaded: Loaded, report: Report
    ) -> None:
        try:
            with CpuTimer(self.budget(None, False).cpu):
                stabilizer = LoadedStabilizer(mutant.text if mutant else self._source.text)
        except BaseException as error:
            loaded(trouble_from(error))
            return
        loaded(None)
        for step in steps:
            baseline = self._baselines[step]
            runs = baseline.run(stabilizer, self.budget(step, hung_before).cpu)
            report(baseline.observe(step, runs, self._invariants))

    def witness(self, outcome: MutantOutcome) -> Witness | None:
        known = min((self._drafts[step] for step in outcome.shown_by), key=lambda draft: size(draft.case.start))
        search = partial(find_witness, self._source, outcome, known, self._invariants, self._settings.seed)
        with forked(lambda channel: channel.send(search())) as worker:
            try:
                witness: Witness = worker.receive(_SHRINK_BUDGET)
            except WorkerLost:
                note = "It could not be shrunk, because the mutant takes its worker down."
                return Witness(written(known.case.start), notes=(note,))
        return witness
