"""One pool process's share of the survivors, each taken from its tests' own calls to a test that kills it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from typing import NamedTuple

from harness.errors import HarnessError, describe
from harness.project.clean_run.plan import Plan
from harness.project.explain.asserting import missing_asserts
from harness.project.explain.boundaries import at_turns
from harness.project.explain.comparison import names_in
from harness.project.explain.freezing import readings
from harness.project.explain.holes import holes_of
from harness.project.explain.offering import Case, Offering
from harness.project.explain.own_calls import OwnCalls
from harness.project.explain.pasting import difference_of
from harness.project.explain.request import Focus, Request
from harness.project.explain.search import Search, Versions
from harness.project.explain.tally import Tally
from harness.project.explain.trying import pristine_source
from harness.project.explain.variation import (
    at_boundaries,
    by_shape,
    drawn_near,
    repeated,
    with_fewer_arguments,
    with_time_passing,
)
from harness.project.explain.versions import Obstacle, Version
from harness.project.plugin.calls.messages import (
    CUT,
    SCENARIOS,
    SCENARIOS_ON_FIXTURES,
    SNAPSHOTS,
    Observed,
    Scenario,
    Snapshot,
)
from harness.project.running.checkpoint import CheckpointFailed, before_tests
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Assertion, Difference, Explanation
from harness.runtime.restartable import Restartable

_MOST_SEEDS, _MOST_LOSSES, _SECONDS_TO_CARVE, _SECONDS_FOR_SEEDS = 300, 4, 0.6, 0.6
_LIKELIEST_BOUNDARIES, _LONGEST_KEPT = 100, 24


class Batch(NamedTuple):
    """Survivors of one function, whose test gets the `name`."""

    name: str
    requests: Sequence[Request]

    @property
    def ids(self) -> list[str]:
        return [each.mutant.id for each in self.requests]


class _Comparison:
    """What the survivors of one focus share."""

    def __init__(self, sandbox: Sandbox, original: Version, control: Version, focus: Focus) -> None:
        self._sandbox, self._focus, self._seed = sandbox, focus, sandbox.config.seed
        self._original, self._control = original, control
        self._own_calls = OwnCalls(original, control, self._seed)
        self._known: dict[Scenario, Observed] = {}
        self._shown: dict[Scenario, None] = {}
        self._shared_snapshots = cache(self._snapshots)

    @cached_property
    def _seeds(self) -> list[Scenario]:
        """The tests' own first, and of those the ones that use their fixtures and the shortest."""
        tests, scenarios = self._focus.tests, []
        for wanted in (SCENARIOS_ON_FIXTURES, SCENARIOS) if tests else ():
            carved = self._original.watch(tests, self._seed, wanted, _SECONDS_TO_CARVE)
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
        """As many as there is time for, of all shapes. Those that raise or cannot be compared in full come last."""
        original, seeds, found = self._original, self._seeds, {}
        most_losses, most_spent = original.losses + _MOST_LOSSES, original.spent + _SECONDS_FOR_SEEDS
        for each in by_shape(sorted(seeds, key=lambda each: (bool(each.copies), len(each.code)))):
            if original.losses < most_losses and original.spent < most_spent:
                found[each] = self._known[each] = original.observe(each, self._seed)
        ranked = sorted(
            (each for each in seeds if each in found),
            key=lambda each: (found[each].is_accident, CUT in found[each].facts, bool(found[each].error)),
        )
        return {each: found[each] for each in ranked}

    @cached_property
    def _usable_seeds(self) -> list[Scenario]:
        return [
            with_time_passing(each) if readings(seen) else each
            for each, seen in self._observed_seeds.items()
            if seen.is_sensible and not seen.obstacle and (seen.lines or self._focus.is_at_import)
        ]

    @cached_property
    def _kept(self) -> set[object]:
        """The tests' own values say more to a reader than the least that would do."""
        values = (hole.value for seed in self._usable_seeds for hole in holes_of(seed.code) if not hole.kind)
        return {each for each in values if len(str(each)) <= _LONGEST_KEPT}

    def _scenarios(self, request: Request, search: Search, tally: Tally) -> Iterator[Scenario]:
        tally.obstacles.update(each.obstacle for each in self._observed_seeds.values() if each.obstacle)
        yield from self._usable_seeds
        # A call that goes through the whole program may cost as much as a hundred of the function itself.
        seconds = {each: search.of_original(each).cpu for each in self._usable_seeds}
        limit = 0.001 + 10 * min(seconds.values(), default=0)
        for is_quick in (True, False):
            yield from self._near([each for each in seconds if (seconds[each] <= limit) is is_quick], request, search)

    def _near(self, seeds: Sequence[Scenario], request: Request, search: Search) -> Iterator[Scenario]:
        mutant, tests = request.mutant, set(request.tests)
        edited = names_in(mutant.source.text[mutant.start : mutant.end]) - names_in(mutant.replacement)

        def promise(seed: Scenario) -> tuple[bool, ...]:
            passes_edited = any(f"{name}=" in seed.code.rpartition("\n")[2] for name in edited)
            return search.reaches(seed), passes_edited, seed.test in tests

        # A call of the function itself is the easiest to steer, but the tests' own make the better test.
        shortest = sorted(seeds, key=lambda each: len(each.code))
        ranked = (sorted(each, key=promise, reverse=True) for each in (seeds, shortest))
        seeds = list(dict.fromkeys(chain.from_iterable(zip(*ranked, strict=True))))
        reaching = list(filter(search.reaches, seeds)) or seeds
        yield from repeated(seeds)
        yield from with_fewer_arguments(seeds)
        near_constants = at_boundaries(reaching, request.constants)
        yield from islice(near_constants, _LIKELIEST_BOUNDARIES)
        yield from at_turns(reaching, search.of_original)
        yield from near_constants
        yield from drawn_near(seeds, self._focus.constants, self._seed)

    def _snapshots(self, version: Version, test: str) -> Sequence[Snapshot]:
        return version.watch((test,), self._seed, SNAPSHOTS).get(test, ())

    def _asserts(self, seen: Sequence[Difference], mutant: Version) -> Iterator[Assertion]:
        for test in filter(None, (each.test for each in seen)):
            originals = (self._shared_snapshots(each, test) for each in (self._original, self._control))
            for place, text in missing_asserts(test, *originals, self._snapshots(mutant, test)):
                heading = pristine_source(self._sandbox, place.file).text.split("\n")[place.first - 1]
                yield Assertion(test, place.file, place.line, re.split(r"\S", heading)[0] + text)

    def _case(self, request: Request, mutant: Version) -> Case:
        differences = self._own_calls.differences(mutant, request.tests, tally := Tally())
        try:
            # The seeds are tried first, so that their time does not count against this survivor.
            kept, versions = self._kept, Versions(self._original, self._control, mutant)
            search = Search(versions, self._known, request.lines, self._seed, tally)
            finding = search.best_of(list(self._shown), self._scenarios(request, search, tally), kept)
        except Obstacle as obstacle:
            seen = next(iter(differences), None)
            return Case(request.mutant, Explanation(seen=seen, obstacle=f"it {obstacle}", is_cacheable=False))
        seen = next(iter(differences), None)
        explanation = tally.explanation(has_lines=bool(request.lines))
        if finding:
            explanation = Explanation(found=difference_of(finding), calls=explanation.calls)
            self._shown.update({} if finding.unfitness else {finding.scenario: None})
        elif seen:
            explanation = Explanation(obstacle=tally.obstacle or "the difference did not show outside that test")
        if seen and search.has_met_secret:
            seen, differences = replace(seen, original="does one thing", mutant="does another"), []
        return Case(request.mutant, replace(explanation, seen=seen), finding, list(self._asserts(differences, mutant)))

    def case(self, request: Request, mutant: Version) -> Case:
        with ExitStack() as probes:
            for version in (self._original, self._control, mutant):
                probes.callback(version.restart)
            return self._case(request, mutant)


def _trouble(error: Exception) -> Explanation:
    if isinstance(error, HarnessError):
        raise error
    if isinstance(error, CheckpointFailed):
        return Explanation(obstacle="the tests could not be collected in several processes at once", is_cacheable=False)
    # Users' values are too various to foresee, and one survivor's must not cost the audit its verdicts.
    return Explanation(obstacle=f"Topple by Proof itself failed with {describe(error)}", is_cacheable=False)


class Explainer(ExitStack):
    """Its sessions collect only these `tests`, if there are any."""

    def __init__(self, plan: Plan, tests: tuple[str, ...], sandbox: Sandbox) -> None:
        super().__init__()
        self._sandbox, self._plan = sandbox, plan
        self._checkpoint = partial(before_tests, sandbox, plan, only=tests if sandbox.config.may_select else ())
        self._original = self.enter_context(Restartable(self._checkpoint))
        self._control = self.enter_context(Restartable(partial(self._checkpoint, is_control=True)))

    def _comparison(self, focus: Focus) -> _Comparison:
        original, control = (
            Version(self._sandbox, self._plan, each.get, focus) for each in (self._original, self._control)
        )
        return _Comparison(self._sandbox, original, control, focus)

    def _case(self, request: Request, comparison: _Comparison) -> Case:
        version = partial(Version, self._sandbox, self._plan, focus=request.focus)
        try:
            with Restartable(partial(self._checkpoint, [request.mutant])) as own:
                swapped = version(self._original.get, swapped=request.mutant) if request.is_swappable else None
                return comparison.case(request, swapped if swapped and swapped.takes_swap() else version(own.get))
        except Exception as error:
            return Case(request.mutant, _trouble(error))

    def _without_own_paths(self, text: str) -> str:
        copy, roots = self._sandbox.copy, self._sandbox.workspace.roots
        for path, stand_in in ((f"{copy}/", ""), (copy, "."), *((root, "") for root in roots)):
            text = text.replace(str(path), stand_in)
        return text

    def explain(self, batch: Batch) -> Iterator[dict[str, Explanation]]:
        comparison_of = cache(self._comparison)
        cases = [self._case(request, comparison_of(request.focus)) for request in batch.requests]
        try:
            found = Offering(self._sandbox, self._plan).explanations(cases, batch.name)
        except Exception as error:
            found = {case.mutant.id: _trouble(error) for case in cases}
        yield {id: each.censored(self._without_own_paths, "a path of this machine") for id, each in found.items()}
