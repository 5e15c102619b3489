"""Survivors explained, each from the cache or by a pool process."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from logging import getLogger

from harness.progress import Progress
from harness.project.explaining.explainer import Explainer
from harness.project.explaining.inquiry import Focus, Inquiry
from harness.project.fingerprints import Fingerprints
from harness.project.forecast import Forecast
from harness.project.judging import Judging
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.explanation import Explanation
from harness.wording import counted

# A function's survivors share their scenarios and their tests, but should not leave other cores idle for long.
_MOST_TO_A_BATCH = 24
_log = getLogger(__name__)


def _batches(inquiries: Sequence[Inquiry]) -> list[list[Inquiry]]:
    groups: defaultdict[Focus, list[Inquiry]] = defaultdict(list)
    for inquiry in inquiries:
        groups[inquiry.focus].append(inquiry)
    size = _MOST_TO_A_BATCH
    batches = [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]
    return sorted(batches, key=len, reverse=True)


def _version(inquiry: Inquiry, prints: Fingerprints) -> str:
    """Generated calls may use any method of a class that they name, and their test any name that is imported."""
    focus = inquiry.focus
    named = [part for _, qualname, _ in focus.targets for part in qualname.split(".")]
    code = prints.of_names(inquiry.mutant.source.path, sorted(named))
    return digest(
        [prints.of_mutant(inquiry.mutant), code, prints.of_tests(focus.tests), prints.of_tests(inquiry.tests)]
    )


def explanations(
    inquiries: Sequence[Inquiry], judging: Judging, cache: Cache, prints: Fingerprints | None, progress: Progress
) -> Iterator[tuple[str, Explanation]]:
    """By mutant id, in any order."""
    keys = {each.mutant.id: digest(["explanation", each.mutant.id]) for each in inquiries}
    versions = {each.mutant.id: _version(each, prints) if prints else "" for each in inquiries}
    kept, rest = cache.get(keys.values(), Explanation), []
    for inquiry in inquiries:
        id = inquiry.mutant.id
        if explanation := next((each for version, each in kept[keys[id]] if version == versions[id]), None):
            yield id, explanation
        else:
            rest.append(inquiry)
    if not rest:
        return
    _log.info("Explaining %s", counted(len(rest), "survivor"))
    forecast = Forecast(progress, 0)
    forecast.survivors = len(inquiries)
    forecast.begin("survivors explained", len(rest), 0)
    judging.pool.watch, judging.pool.spares = forecast.show, 0
    for found in judging.pool.within(partial(Explainer, judging.plan), Explainer.explain, _batches(rest)):
        forecast.done += len(found)
        for id, explanation in found:
            if explanation.is_firm:
                cache.put(keys[id], versions[id], explanation)
        cache.save()
        yield from found
