"""Survivors handed to the pool, where each is taken from its tests' own calls to a test that kills it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, cached_property, partial
from logging import getLogger
from typing import NamedTuple

from harness.errors import HarnessError, describe
from harness.mutants.ids import name_of
from harness.progress import Progress
from harness.project.cache import ProjectCache
from harness.project.clean_run.plan import Plan
from harness.project.explain.comparison import Tally
from harness.project.explain.offering import Case, Offering, harmless_among
from harness.project.explain.own_calls import OwnCalls
from harness.project.explain.pasting import difference_of
from harness.project.explain.request import Focus, Request
from harness.project.explain.search import Search
from harness.project.explain.variation import Seeds
from harness.project.explain.versions import Obstacle, Version
from harness.project.plugin.calls.messages import Observed, Scenario
from harness.project.plugin.secrets import Secrets
from harness.project.running.checkpoint import CheckpointFailed, before_tests
from harness.project.running.dispatch import Ready
from harness.project.running.forecast import Forecast, Kind
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Explanation
from harness.results.triage import function_of
from harness.runtime.restartable import Restartable
from harness.wording import counted

# One test for more would be too long to review, and would leave the other cores idle.
_MOST_TO_A_BATCH = 30
_MOST_SELECTED = 600
_log = getLogger(__name__)


class Batch(NamedTuple):
    """Survivors of one function, whose test gets the `name`."""

    name: str
    requests: Sequence[Request]

    @property
    def ids(self) -> list[str]:
        return [each.mutant.id for each in self.requests]


class _Comparison:
    """What the survivors of one focus share. The `control` is the original with other addresses and string hashes."""

    def __init__(self, sandbox: Sandbox, original: Version, control: Version, focus: Focus) -> None:
        self._original, self._control, self._focus = original, control, focus
        self._own_calls = OwnCalls(sandbox, original, control)
        self._known: dict[Scenario, Observed] = {}
        self._shown: dict[Scenario, None] = {}

    @cached_property
    def _seeds(self) -> Seeds:
        return Seeds(self._original, self._focus, self._known)

    def _search(self, request: Request, mutant: Version, *, is_seen: bool, tally: Tally) -> Case:
        try:
            # The seeds are tried first, so that their time does not count against this survivor.
            seeds = self._seeds
            search = Search((self._original, self._control, mutant), self._known, request.lines, tally)
            finding = search.best_of(list(self._shown), seeds.scenarios(request, search, tally), seeds.kept)
        except Obstacle as obstacle:
            return Case(request.mutant, Explanation(obstacle=f"it {obstacle}", is_cacheable=False))
        explanation = tally.explanation(has_lines=bool(request.lines))
        if finding:
            explanation = Explanation(found=difference_of(finding), calls=explanation.calls)
            if not finding.unfitness:
                self._shown[finding.scenario] = None
        elif is_seen:
            explanation = Explanation(obstacle=tally.obstacle or "the difference did not show outside that test")
        return Case(request.mutant, explanation, finding)

    def case(self, request: Request, mutant: Version) -> Case:
        """Compare the tests' own calls, search for a scenario, and look for the assert that a test lacks."""
        with self._original, self._control, mutant:
            differences = self._own_calls.differences(mutant, request.tests, tally := Tally())
            seen = next(iter(differences), None)
            case = self._search(request, mutant, is_seen=bool(seen), tally=tally)
            if seen and any(each.reads_secret for each in self._known.values()):
                seen = replace(seen, original="does one thing", mutant="does another")
            elif case.explanation.is_cacheable:
                case = case._replace(asserts=list(self._own_calls.missing_asserts(differences, mutant)))
        return case._replace(explanation=replace(case.explanation, seen=seen))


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


def _batches_of(requests: Sequence[Request]) -> list[Batch]:
    """The largest come first. Their names differ, so that all of their tests can be pasted into one file."""
    groups: defaultdict[tuple[str, str], list[Request]] = defaultdict(list)
    for request in requests:
        groups[request.mutant.source.path, function_of(request.mutant)].append(request)
    batches, met = [], Counter[str]()
    for (_, function), own in groups.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", function or name_of(own[0].mutant.id))
        name = "_".join(re.findall(r"[^\W_]+", words.lower()))
        for start in range(0, len(own), _MOST_TO_A_BATCH):
            met[name] += 1
            batches.append(Batch(name + f"_{met[name]}" * (met[name] > 1), own[start : start + _MOST_TO_A_BATCH]))
    return sorted(batches, key=lambda each: -len(each.requests))


def _explanations(batches: Sequence[Batch], ready: Ready, progress: Progress) -> Iterator[dict[str, Explanation]]:
    """Yield those of each batch, by their mutants' ids, in any order. Their offers have not met the whole suite."""
    requests = [request for batch in batches for request in batch.requests]
    _log.info("Explaining %s", counted(len(requests), "survivor"))
    forecast = Forecast(progress, 0)
    forecast.survivors = len(requests)
    forecast.begin("survivors explained", Counter({Kind.USUAL: len(requests)}))
    ready.close_runners()
    ready.pool.watch = forecast.show
    needed = {test for request in requests for test in (*request.tests, *request.focus.tests)}
    tests = tuple(test for test in ready.plan.suite if test in needed and len(needed) <= _MOST_SELECTED)
    with ready.pool.within(partial(Explainer, ready.plan, tests)) as spread:
        for found in spread(Explainer.explain, batches):
            for id, explanation in found.items():
                forecast.count(Kind.USUAL)
                forecast.latest = f"{id}: {explanation.answer}"
                _log.info("  %s", forecast.latest)
            yield found


def _with_harmless_offers(found: Mapping[str, Explanation], ready: Ready) -> dict[str, Explanation]:
    """Withdraw the tests and asserts with which the whole suite does not pass."""
    if not (offers := list(dict.fromkeys(offer for id in sorted(found) for offer in found[id].offers))):
        return dict(found)
    _log.info("Running the whole suite with %s", counted(len(offers), "offer"))
    ready.close_runners()
    [harmless] = ready.pool.map(partial(harmless_among, ready.plan), [offers])
    why = "the whole suite did not pass with it, perhaps since it changes state that other tests notice"
    return {id: each if {*each.offers} <= {*harmless} else each.without_offers(why) for id, each in found.items()}


def explained(
    requests: Sequence[Request], ready: Ready, cache: ProjectCache, secrets: Secrets, progress: Progress
) -> dict[str, Explanation]:
    """Return each by its mutant's id. Each batch is kept as it is done, so that an audit that is stopped can resume."""
    batches = _batches_of(requests)
    names = {id: [batch.name, batch.ids] for batch in batches for id in batch.ids}
    found: dict[str, Explanation] = {}
    for batch in batches:
        found |= cache.get(names[batch.ids[0]], dict[str, Explanation]) or {}
    for some in _explanations([each for each in batches if each.ids[0] not in found], ready, progress):
        found |= (censored := {id: each.censored(secrets.removed_from, "a secret") for id, each in some.items()})
        if all(each.is_cacheable for each in some.values()):
            cache.put(names[min(some)], censored)
            cache.save_soon()
    return _with_harmless_offers(found, ready)
