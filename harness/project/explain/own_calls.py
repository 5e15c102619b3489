"""The tests' own calls, compared between the original and a mutant."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from harness.project.explain.comparison import Unlike, outcomes, unlike
from harness.project.explain.versions import Version
from harness.project.plugin.messages import Call
from harness.results.explanation import Difference

_Run = Mapping[str, Sequence[Call]]
# A coin must fall one way this often for the original, and the other way as often for the mutant, to mislead.
_REPEATS, _REPEATS_IF_SLOW, _SLOW_SECONDS = 6, 2, 0.5
_MOST_CONFIRMED = 3


class Seen(NamedTuple):
    """`noisy` calls were not compared, since the original does not give the same twice."""

    difference: Difference | None = None
    calls: int = 0
    noisy: int = 0


class _Compared(NamedTuple):
    test: str
    original: Call
    mutated: Call
    unlike: list[Unlike]

    @property
    def is_noisy(self) -> bool:
        return not self.unlike and self.original.after != self.mutated.after


def _is_same_call(originals: Sequence[Call], mutated: Sequence[Call]) -> bool:
    """An argument that only one side has was left to its default on the other."""
    if len({call.function for call in (*originals, *mutated)}) > 1:
        return False
    differing = unlike([call.before for call in originals], [call.before for call in mutated])
    return all(each.mutated is None for each in differing)


def _compared(originals: Sequence[_Run], mutated: Sequence[_Run]) -> Iterator[_Compared]:
    for test in originals[0]:
        for calls in zip(*(run.get(test, ()) for run in (*originals, *mutated)), strict=False):
            own, others = calls[: len(originals)], calls[len(originals) :]
            if own[0].after and _is_same_call(own, others):
                # What went in otherwise may well come out otherwise.
                dropped = {key for key in own[0].before if key not in others[0].before}
                found = unlike([call.after for call in own], [call.after for call in others])
                yield _Compared(test, own[0], others[0], [each for each in found if each.key not in dropped])


class OwnCalls:
    """The `control` is the original in a process with other addresses, string hashes and random numbers."""

    def __init__(self, original: Version, control: Version, seconds: Mapping[str, float], seed: int) -> None:
        self._original, self._control, self._seconds, self._seed = original, control, seconds, seed
        self._watch_original = cache(original.watch)
        self._watch_control = cache(control.watch)

    def _confirmed(self, test: str, mutant: Version) -> Difference | None:
        repeats = _REPEATS if self._seconds.get(test, 0) < _SLOW_SECONDS else _REPEATS_IF_SLOW
        seeds = range(self._seed, self._seed + repeats)
        # The original runs before the mutant and after it, so that a slow clock shows.
        originals = [self._original.watch((test,), self._seed)]
        mutated = [mutant.watch((test,), seed) for seed in seeds]
        originals += [self._control.watch((test,), seeds[1])]
        originals += [self._watch_control((test,), seed) for seed in seeds[2:]]
        differing = [each for each in _compared(originals, mutated) if each.unlike]
        if not (first := min(differing, key=lambda each: each.unlike[0].is_private, default=None)):
            return None
        told = outcomes(first.original.after, first.mutated.after, first.unlike[0])
        return Difference(first.original.text, *told, first.unlike[0].is_private, test)

    def compare(self, mutant: Version, tests: tuple[str, ...]) -> Seen:
        if not tests:
            return Seen()
        originals, mutated = [self._watch_original(tests, self._seed)], [mutant.watch(tests, self._seed)]
        if originals != mutated:
            originals.append(self._watch_control(tests, self._seed + 1))
        compared = list(_compared(originals, mutated))
        differing = sorted((each for each in compared if each.unlike), key=lambda each: each.unlike[0].is_private)
        showing = list(dict.fromkeys(each.test for each in differing))[:_MOST_CONFIRMED]
        difference = next(filter(None, (self._confirmed(test, mutant) for test in showing)), None)
        noisy = sum(each.is_noisy for each in compared) + (0 if difference else len(differing))
        return Seen(difference, len(compared) - noisy, noisy)
