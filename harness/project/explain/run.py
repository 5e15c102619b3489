"""Survivors explained, each from the cache or by a pool process."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from harness.progress import Progress
from harness.project.cache.fingerprints import Fingerprints
from harness.project.explain.explainer import Explainer
from harness.project.explain.request import Focus, Request
from harness.project.running.dispatch import Ready
from harness.project.running.forecast import Forecast
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.explanation import Explanation
from harness.wording import counted

# A function's survivors share their scenarios and their tests, but should not leave other cores idle for long.
_FEWEST_TO_A_BATCH, _MOST_TO_A_BATCH = 8, 24
_log = getLogger(__name__)


def _batches(requests: Sequence[Request]) -> list[list[Request]]:
    groups: defaultdict[Focus, list[Request]] = defaultdict(list)
    for request in requests:
        groups[request.focus].append(request)
    size = min(max(len(requests) // 4, _FEWEST_TO_A_BATCH), _MOST_TO_A_BATCH)
    batches = [group[start : start + size] for group in groups.values() for start in range(0, len(group), size)]
    return sorted(batches, key=len, reverse=True)


def _version(request: Request, prints: Fingerprints) -> str:
    """Generated calls may go where no test does, so it rests on all that they could reach."""
    tests = prints.of_tests([*request.focus.tests, *request.tests])
    names = frozenset(qualname.partition(".")[0] for _, qualname, _ in request.focus.targets)
    return digest([prints.of_all_reachable(request.mutant.source, names), tests])


class _Kept(NamedTuple):
    """An assert has a line number, and so holds only while its file has this `digest`."""

    explanation: Explanation
    digest: str

    @classmethod
    def of(cls, explanation: Explanation, root: Path) -> "_Kept":
        with suppress(OSError):
            if explanation.assertion:
                return cls(explanation, sha256((root / explanation.assertion.file).read_bytes()).hexdigest())
        return cls(explanation, "")


def explanations(
    requests: Sequence[Request], root: Path, ready: Ready, cache: Cache, prints: Fingerprints | None, progress: Progress
) -> Iterator[tuple[str, Explanation]]:
    """By mutant id, in any order."""
    keys = {each.mutant.id: digest(["explanation", each.mutant.id]) for each in requests}
    versions = {each.mutant.id: _version(each, prints) if prints else "" for each in requests}
    kept, rest = cache.get(keys.values(), _Kept), []
    for request in requests:
        id = request.mutant.id
        found = next((each for version, each in kept[keys[id]] if version == versions[id]), None)
        if found and found == _Kept.of(found.explanation, root):
            yield id, found.explanation
        else:
            rest.append(request)
    if not rest:
        return
    _log.info("Explaining %s", counted(len(rest), "survivor"))
    forecast = Forecast(progress, 0)
    forecast.survivors = len(requests)
    forecast.begin("survivors explained", len(rest), 0)
    ready.pool.watch = forecast.show
    with ready.pool.within(partial(Explainer, ready.plan)) as spread:
        for id, explanation in spread(Explainer.explain, _batches(rest)):
            forecast.done += 1
            forecast.latest = f"{id}: {explanation.answer}"
            _log.info("  %s", forecast.latest)
            if explanation.is_cacheable:
                cache.put(keys[id], versions[id], _Kept.of(explanation, root))
                cache.save()
            yield id, explanation
