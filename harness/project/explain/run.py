"""Survivors handed to the pool to be explained."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from logging import getLogger

from harness.progress import Progress
from harness.project.explain.explainer import Explainer
from harness.project.explain.request import Focus, Request
from harness.project.running.dispatch import Ready
from harness.project.running.forecast import Forecast, Kind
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


def explanations(requests: Sequence[Request], ready: Ready, progress: Progress) -> Iterator[tuple[str, Explanation]]:
    """By mutant id, in any order."""
    _log.info("Explaining %s", counted(len(requests), "survivor"))
    forecast = Forecast(progress, 0)
    forecast.survivors = len(requests)
    forecast.begin("survivors explained", Counter({Kind.USUAL: len(requests)}))
    ready.close_runners()
    ready.pool.watch = forecast.show
    with ready.pool.within(partial(Explainer, ready.plan)) as spread:
        for id, explanation in spread(Explainer.explain, _batches(requests)):
            forecast.count(Kind.USUAL)
            forecast.latest = f"{id}: {explanation.answer}"
            _log.info("  %s", forecast.latest)
            yield id, explanation
