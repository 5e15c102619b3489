"""One pool process's share of the survivors, each taken from its tests' own calls to a test that kills it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from harness.errors import HarnessError, describe
from harness.mutants.mutant import Mutant
from harness.project.clean_run.outline import site_of
from harness.project.clean_run.plan import Plan
from harness.project.explain.asserting import missing_asserts
from harness.project.explain.comparison import names_in
from harness.project.explain.defaults import changed_default
from harness.project.explain.discretion import discreet
from harness.project.explain.equalizing import with_sides_equal
from harness.project.explain.freezing import readings
from harness.project.explain.metering import measures_value, metered
from harness.project.explain.own_calls import OwnCalls
from harness.project.explain.pasting import difference_of
from harness.project.explain.pinning import NoPin, Pinning
from harness.project.explain.request import Focus, Request
from harness.project.explain.search import Finding, Search, Versions, Worth
from harness.project.explain.tally import Tally
from harness.project.explain.variation import (
    at_boundaries,
    by_shape,
    drawn_near,
    repeated,
    with_fewer_arguments,
    with_time_passing,
)
from harness.project.explain.versions import Obstacle, Version
from harness.project.plugin.calls.messages import SCENARIOS, SCENARIOS_ON_FIXTURES, Observed, Scenario
from harness.project.running.checkpoint import CheckpointFailed, before_tests
from harness.project.workspace.sandbox import Sandbox
from harness.properties.drawing import scratch_storage
from harness.results.explanation import Assertion, Difference, Explanation, Pin
from harness.runtime.restartable import Restartable

_MOST_SEEDS, _MOST_TESTS_FOR_FIXTURES, _MOST_SHARED, _MOST_LOSSES, _SECONDS_FOR_SEEDS = 300, 40, 2, 4, 1.5


def _with_replayed(differences: list[Difference], search: Search, request: Request) -> list[Difference]:
    """A test's own call may show more when it is made again, since then its objects' properties are read too."""
    # A scenario leaves out an argument that is its default, although the test may have given it.
    replayed = None if changed_default(request.mutant) else search.as_recorded
    if replayed and (not differences or (differences[0].is_private and replayed.worth is not Worth.PRIVATE)):
        return [difference_of(replayed), *(each for each in differences if each.test != replayed.scenario.test)]
    return differences


def _with_counts(found: Explanation, tally: Tally, request: Request, *, is_metered: bool) -> Explanation:
    if not (is_metered or request.focus.is_at_import) and site_of(request.mutant).functions:
        return replace(found, obstacle="it is not known which calls reach the edit")
    is_measured = is_metered and measures_value(request.mutant) and (tally.may_differ or tally.unchanged)
    has_other_value = tally.may_differ if is_measured else None
    return replace(
        found, calls=tally.calls, obstacle=tally.obstacle, has_other_value=has_other_value, is_metered=is_metered
    )


class _Comparison:
    """What the survivors of one focus share."""

    def __init__(self, sandbox: Sandbox, plan: Plan, original: Version, control: Version, focus: Focus) -> None:
        self._original, self._control, self._focus, self._seed = original, control, focus, sandbox.config.seed
        self._own_calls = OwnCalls(original, control, self._seed)
        self._pinning = Pinning(sandbox, plan)
        self._known: dict[Scenario, Observed] = {}
        self._pinned: list[tuple[Finding, Pin]] = []
        self._assertions: dict[tuple[str, int, str], Assertion | None] = {}

    @cached_property
    def _seeds(self) -> list[Scenario]:
        """The tests' own first, and of those the ones that use their fixtures and the shortest."""
        tests, scenarios = self._focus.tests, []
        for wanted, some in ((SCENARIOS_ON_FIXTURES, tests[:_MOST_TESTS_FOR_FIXTURES]), (SCENARIOS, tests)):
            carved = self._original.watch(some, self._seed, wanted) if some else {}
            scenarios += [each for own in carved.values() for each in own]
        scenarios += self._original.made_up_calls()
        distinct: dict[object, Scenario] = {}
        for each in sorted(scenarios, key=lambda each: not each.test):
            distinct.setdefault((each.code, each.copies, each.fixtures), each)
        ranked = sorted(
            distinct.values(), key=lambda each: (bool(each.copies), not each.fixtures, each.code.count("\n"))
        )
        recorded, others = ([each for each in ranked if bool(each.test) is is_own] for is_own in (True, False))
        known = [each for each in others if not each.is_guess]
        # What the tests pass is a better guide than a guess, which the function was perhaps never meant for.
        return recorded[:_MOST_SEEDS] + (known if recorded else others)[:_MOST_SEEDS]

    @cached_property
    def _observed_seeds(self) -> dict[Scenario, Observed]:
        """As many as there is time for, of all shapes. Those on which the original raises come last."""
        original, seeds, found = self._original, self._seeds, {}
        most_losses, most_spent = original.losses + _MOST_LOSSES, original.spent + _SECONDS_FOR_SEEDS
        for each in by_shape(seeds):
            if original.losses < most_losses and original.spent < most_spent:
                found[each] = self._known[each] = original.observe(each, self._seed)
        ranked = sorted(
            (each for each in seeds if each in found),
            key=lambda each: (found[each].is_accident, bool(found[each].error)),
        )
        return {each: found[each] for each in ranked}

    @cached_property
    def _usable_seeds(self) -> list[Scenario]:
        return [
            with_time_passing(each) if readings(seen) else each
            for each, seen in self._observed_seeds.items()
            if seen.is_sensible and not seen.obstacle and (seen.ran_target or self._focus.is_at_import)
        ]

    @cached_property
    def _drawn(self) -> list[Scenario]:
        return drawn_near(self._usable_seeds, self._focus.constants, self._seed)

    def _scenarios(self, request: Request, search: Search) -> Iterator[Scenario]:
        yield from (finding.scenario for finding, _ in self._pinned)
        yield from self._usable_seeds
        mutant, tests, reaches = (
            request.mutant,
            set(request.tests),
            {each: search.reach(each) for each in self._usable_seeds},
        )
        edited = names_in(mutant.source.text[mutant.start : mutant.end]) - names_in(mutant.replacement)

        def promise(seed: Scenario) -> tuple[bool, ...]:
            passes_edited = any(f"{name}=" in seed.code.rpartition("\n")[2] for name in edited)
            return reaches[seed].may_differ, reaches[seed].is_reached, passes_edited, seed.test in tests

        seeds = sorted(reaches, key=promise, reverse=True)
        reaching = [each for each in seeds if reaches[each].is_reached]
        yield from with_sides_equal(reaching, lambda each: search.reach(each).gap)
        yield from repeated(seeds)
        yield from with_fewer_arguments(seeds)
        yield from at_boundaries(reaching or seeds, request.constants)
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

    def _assertion(self, seen: Sequence[Difference], version: Version, mutant: Mutant) -> Assertion | None:
        """The survivors of a function often lack the same one, which then need not pass on the original again."""
        for test in filter(None, (each.test for each in seen)):
            for place, text in missing_asserts(test, self._original, self._control, version, self._seed):
                if (key := (place.file, place.line, text)) not in self._assertions:
                    self._assertions[key] = self._pinning.assertion(test, place, text)
                if (assertion := self._assertions[key]) and self._pinning.is_killed_by(assertion, mutant):
                    return assertion
        return None

    def explain(self, request: Request, mutant: Version, meter: Version | None) -> Explanation:
        try:
            obstacles = Counter(each.obstacle for each in self._observed_seeds.values() if each.obstacle)
            tally = Tally(max(obstacles, key=obstacles.__getitem__, default=""))
            differences = self._own_calls.differences(mutant, meter, request.tests, tally)
            search = Search(Versions(self._original, self._control, mutant, meter), self._known, self._seed, tally)
            finding = search.best_of(self._scenarios(request, search))
        except Obstacle as obstacle:
            seen = next(iter(self._own_calls.differences(mutant, meter, request.tests, Tally())), None)
            return Explanation(seen=seen, obstacle=f"it {obstacle}", is_cacheable=False)
        differences = _with_replayed(differences, search, request)
        seen = next(iter(differences), None)
        found = _with_counts(Explanation(seen=seen), tally, request, is_metered=bool(meter))
        if seen and search.has_met_secret:
            found = replace(found, seen=replace(seen, original="does one thing", mutant="does another"))
        elif seen:
            found = replace(found, assertion=self._assertion(differences, mutant, request.mutant))
        if not finding:
            is_unrepeated = seen and tally.compared
            return replace(found, obstacle="the difference did not show outside that test") if is_unrepeated else found
        try:
            return replace(
                found, found=difference_of(finding), pin=self._pin(finding, search, request.mutant), obstacle=None
            )
        except NoPin as refusal:
            return replace(found, found=difference_of(finding), obstacle=str(refusal))


class Explainer(ExitStack):
    def __init__(self, plan: Plan, sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox, self._plan = sandbox, plan
        self.enter_context(scratch_storage())
        self._original = self.enter_context(Restartable(lambda: before_tests(sandbox, plan)))
        self._control = self.enter_context(Restartable(lambda: before_tests(sandbox, plan, is_control=True)))

    def _swapped(self, request: Request, edit: Mutant | None) -> Version | None:
        version = Version(self._sandbox, self._plan, self._original.get, request.focus, edit)
        return version if edit and version.takes_swap() else None

    def _explained(self, request: Request, comparison: _Comparison) -> Explanation:
        sandbox, plan, mutant = self._sandbox, self._plan, request.mutant
        try:
            with ExitStack() as stack:
                own = stack.enter_context(Restartable(lambda: before_tests(sandbox, plan, [mutant])))
                swapped = self._swapped(request, mutant) if request.is_swappable else None
                version = swapped or Version(sandbox, plan, own.get, request.focus)
                meter = self._swapped(request, metered(mutant)) if request.can_be_metered else None
                for each in filter(None, (version, meter)):
                    stack.callback(each.restart)
                return comparison.explain(request, version, meter)
        except CheckpointFailed:
            obstacle = "the tests could not be collected in several processes at once"
        except HarnessError:
            raise
        except Exception as error:
            # Users' values are too various to foresee, and one survivor's must not cost the audit its verdicts.
            obstacle = f"the harness itself failed with {describe(error)}"
        return Explanation(obstacle=obstacle, is_cacheable=False)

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
