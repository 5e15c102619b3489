"""Survivors handed to the pool to be explained, function by function."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from logging import getLogger

from harness.mutants.ids import name_of
from harness.progress import Progress
from harness.project.cache import ProjectCache
from harness.project.clean_run.plan import Plan
from harness.project.explain.explainer import Batch, Explainer
from harness.project.explain.request import Request
from harness.project.explain.trying import Trying
from harness.project.plugin.secrets import Secrets
from harness.project.running.dispatch import Ready
from harness.project.running.forecast import Forecast, Kind
from harness.project.workspace.sandbox import Sandbox
from harness.results.explanation import Explanation, Offer
from harness.results.triage import function_of
from harness.wording import counted

# One test for more would be too long to review, and would leave the other cores idle.
_MOST_TO_A_BATCH = 30
_MOST_SELECTED = 600
_log = getLogger(__name__)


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


def _harmless(plan: Plan, sandbox: Sandbox, offers: Sequence[Offer]) -> list[Offer]:
    return Trying(sandbox, plan).harmless(offers)


def _with_harmless_offers(found: Mapping[str, Explanation], ready: Ready) -> dict[str, Explanation]:
    """Withdraw the tests and asserts with which the whole suite does not pass."""
    if not (offers := list(dict.fromkeys(offer for id in sorted(found) for offer in found[id].offers))):
        return dict(found)
    _log.info("Running the whole suite with %s", counted(len(offers), "offer"))
    ready.close_runners()
    [harmless] = ready.pool.map(partial(_harmless, ready.plan), [offers])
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
