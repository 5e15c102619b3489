"""One pool process's share of the survivors, each taken from its tests' own calls to a test that kills it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property

from harness.errors import HarnessError, describe
from harness.mutants.mutant import Mutant
from harness.project.clean_run.plan import Plan
from harness.project.explain.discretion import discreet
from harness.project.explain.own_calls import OwnCalls, Seen
from harness.project.explain.pasting import difference_of
from harness.project.explain.pinning import NoPin, Pinning
from harness.project.explain.request import Focus, Request
from harness.project.explain.search import NOISY, Finding, Search, Worth
from harness.project.explain.variation import at_boundaries, drawn_near, repeated
from harness.project.explain.versions import Obstacle, Version
from harness.project.plugin.messages import Observed, Scenario
from harness.project.running.checkpoint import CheckpointFailed, before_tests
from harness.project.workspace.sandbox import Sandbox
from harness.properties.drawing import scratch_storage
from harness.results.explanation import Explanation, Pin
from harness.runtime.restartable import Restartable

_MOST_SEEDS, _MOST_SHARED = 600, 2


def _obstacle(search: Search, seen: Seen) -> str | None:
    """Where the search has found nothing."""
    if search.calls and seen.difference:
        return "the difference did not show outside that test"
    obstacles = search.obstacles + Counter({NOISY: seen.noisy})
    # Some test or other mostly has a clock or chance in it, which is not worth a remark.
    if obstacles[NOISY] < (search.calls + seen.calls) / 10:
        del obstacles[NOISY]
    if obstacles:
        return f"it {obstacles.most_common(1)[0][0]}"
    return None if search.calls else "no call of it could be written down, copied, or made up from type hints"


class _Comparison:
    """What the survivors of one focus share."""

    def __init__(self, sandbox: Sandbox, plan: Plan, original: Version, control: Version, focus: Focus) -> None:
        self._original, self._control, self._focus, self._seed = original, control, focus, sandbox.config.seed
        self._own_calls = OwnCalls(original, control, plan.seconds, self._seed)
        self._pinning = Pinning(sandbox, plan)
        self._known: dict[Scenario, Observed] = {}
        self._pinned: list[tuple[Finding, Pin]] = []

    @cached_property
    def _seeds(self) -> list[Scenario]:
        """The tests' own first, and of those the shortest."""
        carved = self._original.watch(self._focus.tests, self._seed, carves=True) if self._focus.tests else {}
        scenarios = [*(each for own in carved.values() for each in own), *self._original.made_up_calls()]
        distinct: dict[object, Scenario] = {}
        for each in sorted(scenarios, key=lambda each: not each.test):
            distinct.setdefault((each.code, each.copies), each)
        ranked = sorted(distinct.values(), key=lambda each: (bool(each.copies), each.code.count("\n")))
        recorded, others = ([each for each in ranked if bool(each.test) is is_own] for is_own in (True, False))
        known = [each for each in others if not each.is_guess]
        # What the tests pass is a better guide than a guess, which the function was perhaps never meant for.
        return recorded[:_MOST_SEEDS] + (known if recorded else others)[:_MOST_SEEDS]

    @cached_property
    def _usable_seeds(self) -> list[Scenario]:
        """Once the original has run them all. Those on which it raises come last."""
        known = [(each, self._known[each]) for each in self._seeds if each in self._known]
        usable = [(each, observed) for each, observed in known if observed.counts and not observed.obstacle]
        return [each for each, _ in sorted(usable, key=lambda pair: (pair[1].is_accident, bool(pair[1].error)))]

    @cached_property
    def _drawn(self) -> list[Scenario]:
        return drawn_near(self._usable_seeds, self._focus.constants, self._seed)

    def _scenarios(self, request: Request) -> Iterator[Scenario]:
        yield from self._seeds
        yield from repeated(self._usable_seeds)
        reaching = set(request.tests)
        yield from at_boundaries(
            sorted(self._usable_seeds, key=lambda each: each.test not in reaching), request.constants
        )
        yield from self._drawn

    def _shared_pin(self, search: Search, mutant: Mutant) -> tuple[Finding, Pin] | None:
        """One that was written for another survivor, if it kills this one too."""
        again = ((earlier, search.glance(earlier.scenario), pin) for earlier, pin in self._pinned)
        likely = [
            (finding, pin)
            for earlier, finding, pin in again
            if finding and any(each.key == earlier.unlike[0].key for each in finding.unlike)
        ]
        return next(
            ((finding, pin) for finding, pin in likely[:_MOST_SHARED] if self._pinning.kills(pin, finding, mutant)),
            None,
        )

    def _pin(self, finding: Finding, search: Search, mutant: Mutant) -> Pin:
        if shared := self._shared_pin(search, mutant):
            return shared[1]
        self._pinned.append((finding, pin := self._pinning.of(finding, mutant)))
        return pin

    def explain(self, request: Request, mutant: Version) -> Explanation:
        seen = self._own_calls.compare(mutant, request.tests)
        search = Search(self._original, self._control, mutant, self._known, self._seed)
        try:
            earlier = [finding.scenario for finding, _ in self._pinned]
            finding = search.best_of(each for part in (self._scenarios(request), earlier) for each in part)
        except Obstacle as obstacle:
            return Explanation(seen=seen.difference, calls=seen.calls, obstacle=f"it {obstacle}", is_firm=False)
        calls = seen.calls + search.calls
        if seen.difference and search.has_met_secret:
            seen = seen._replace(difference=replace(seen.difference, original="does one thing", mutant="does another"))
        if not finding:
            return Explanation(seen=seen.difference, calls=calls, obstacle=_obstacle(search, seen))
        replayed = search.as_recorded
        is_better = replayed and (
            not seen.difference or (seen.difference.is_private and replayed.worth is not Worth.PRIVATE)
        )
        own = difference_of(replayed) if replayed and is_better else seen.difference
        try:
            pin, why = self._pin(finding, search, request.mutant), None
        except NoPin as refusal:
            pin, why = None, str(refusal)
        return Explanation(seen=own, found=difference_of(finding), calls=calls, pin=pin, obstacle=why)


class Explainer(ExitStack):
    def __init__(self, plan: Plan, sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox, self._plan = sandbox, plan
        self.enter_context(scratch_storage())
        self._original = self.enter_context(Restartable(lambda: before_tests(sandbox, plan)))
        self._control = self.enter_context(Restartable(lambda: before_tests(sandbox, plan, is_control=True)))

    @contextmanager
    def _mutated(self, request: Request) -> Iterator[Version]:
        sandbox, plan, mutant = self._sandbox, self._plan, request.mutant
        with Restartable(lambda: before_tests(sandbox, plan, [mutant])) as own:
            version = (
                Version(sandbox, plan, self._original.get, request.focus, mutant) if request.is_swappable else None
            )
            if not (version and version.takes_swap()):
                version = Version(sandbox, plan, own.get, request.focus)
            try:
                yield version
            finally:
                version.restart()

    def _explained(self, request: Request, comparison: _Comparison) -> Explanation:
        try:
            with self._mutated(request) as mutant:
                return comparison.explain(request, mutant)
        except CheckpointFailed:
            obstacle = "the tests could not be collected in several processes at once"
        except HarnessError:
            raise
        except Exception as error:
            # Users' values are too various to foresee, and one survivor's must not cost the audit its verdicts.
            obstacle = f"the harness itself failed with {describe(error)}"
        return Explanation(obstacle=obstacle, is_firm=False)

    def explain(self, requests: Sequence[Request]) -> Iterator[tuple[str, Explanation]]:
        """They have one focus."""
        sandbox, plan, focus = self._sandbox, self._plan, requests[0].focus
        original, control = (Version(sandbox, plan, each.get, focus) for each in (self._original, self._control))
        comparison = _Comparison(sandbox, plan, original, control, focus)
        for request in requests:
            with ExitStack() as probes:
                probes.callback(original.restart)
                probes.callback(control.restart)
                explanation = discreet(self._explained(request, comparison), sandbox)
            yield request.mutant.id, explanation
