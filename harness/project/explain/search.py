"""The search for a scenario on which a mutant differs, and for the plainest such."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum, auto
from itertools import chain
from typing import NamedTuple

from harness.project.explain.comparison import HANGS, Unlike, names_in, unlike
from harness.project.explain.shrinking import shrunk
from harness.project.explain.versions import Version
from harness.project.plugin.messages import MESSAGE, RAISED, Observed, Scenario

NOISY = "gives results that change from run to run"
_MOST_SECONDS, _MOST_LOSSES, _MOST_REFUTED = 10, 6, 6
# What holds so many times over, under as many seeds, is hardly chance.
_REPEATS, _FEWEST_REPEATS, _REPEATING_SECONDS = 200, 4, 0.5
# Seconds ahead, so that the hour, the weekday, the month and the year each come out in several ways.
_LATER = tuple(int(86_400 * days) for days in (0.3, 1.6, 2.9, 4.2, 5.45, 45.7, 130.1, 220.8, 400.5, 4_000.2))
_PRIVATE_NAME = re.compile(r"(?<![\w'\"])_[a-zA-Z_]\w*(?<!__)\(")


class Worth(IntEnum):
    """Of a difference, the best first."""

    PLAIN = auto()
    REFUSAL = auto()
    """The original raises on purpose."""
    SLIGHT = auto()
    """Only a type, an order or an error's wording."""
    HANG = auto()
    ACCIDENT = auto()
    """The original cannot use the input at all."""
    PRIVATE = auto()


class Finding(NamedTuple):
    """With nothing `unlike`, the mutant does not return."""

    scenario: Scenario
    original: Observed
    mutated: Observed
    unlike: list[Unlike]

    @property
    def worth(self) -> Worth:
        first = next(iter(self.unlike), None)
        if first and first.is_private:
            return Worth.PRIVATE
        if self.original.is_accident:
            return Worth.ACCIDENT
        if not first:
            return Worth.HANG
        if first.is_in_type_alone or first.key == MESSAGE:
            return Worth.SLIGHT
        return Worth.REFUSAL if self.original.error else Worth.PLAIN

    @property
    def is_as_recorded(self) -> bool:
        """A test has made these calls, and nothing that it did besides, such as patching, changed what came of them."""
        return bool(self.scenario.test) and self.original.facts.items() >= {*self.scenario.outcome}

    @property
    def unfitness(self) -> str | None:
        """Why it cannot become a test."""
        original = self.original
        if self.worth is Worth.PRIVATE:
            return "a test should not pin private state"
        if not self.unlike:
            return "the test would never end on the mutant"
        if self.scenario.copies:
            return "the call needs an object that could be copied, but not written as code"
        if original.reads_clock:
            return "the call reads the clock, so its result may not hold tomorrow"
        if original.leaves_state:
            return "the call leaves something behind that other tests would notice"
        if original.may_reach_out or self.mutated.may_reach_out:
            return "on another machine the call might change files or connect"
        return None

    @property
    def rank(self) -> tuple[bool, bool, Worth, bool]:
        """The least is the best. One that can become a test is worth more than a plainer one that cannot."""
        is_unfit = self.unfitness is not None
        return self.worth >= Worth.HANG, is_unfit, self.worth, bool(_PRIVATE_NAME.search(self.scenario.code))


_BEST = (False, False, Worth.PLAIN, False)


def _finding(scenario: Scenario, originals: Sequence[Observed], mutated: Sequence[Observed]) -> Finding | None:
    if not originals[0].counts or any(each.obstacle for each in originals):
        return None
    if all(each.obstacle == HANGS for each in mutated):
        return Finding(scenario, originals[0], mutated[0], [])
    if any(each.obstacle for each in mutated):
        return None
    found = unlike([each.facts for each in originals], [each.facts for each in mutated])
    # How Python words its complaint about a senseless input tells nothing.
    found = [each for each in found if not (originals[0].is_accident and each.key == MESSAGE)]
    return Finding(scenario, originals[0], mutated[0], found) if found else None


def _followed_up(finding: Finding) -> list[Scenario]:
    """A method may bring private state to light."""
    scenario = finding.scenario
    return [scenario._replace(code=f"{scenario.code}\n{each}", test="") for each in finding.original.questions]


class Search:
    """`known` has what the original did, for all of one function's survivors. `obstacles` complete "it ..."."""

    def __init__(
        self, original: Version, control: Version, mutant: Version, known: dict[Scenario, Observed], seed: int
    ) -> None:
        self._original, self._control, self._mutant, self._known, self._seed = original, control, mutant, known, seed
        self.calls = 0
        self.obstacles: Counter[str] = Counter()
        self.as_recorded: Finding | None = None
        self.has_met_secret = False
        self._losses_before, self._spent_before, self._refuted = original.losses, original.spent + control.spent, 0

    def _of_original(self, scenario: Scenario) -> Observed:
        if scenario not in self._known:
            self._known[scenario] = self._original.observe(scenario, self._seed)
        return self._known[scenario]

    def glance(self, scenario: Scenario, *, is_counted: bool = False) -> Finding | None:
        """Earlier scenarios may have left something behind, so this is not proof yet."""
        original, finding = self._of_original(scenario), None
        obstacle = original.obstacle
        self.has_met_secret |= original.reads_secret
        if original.counts and not obstacle:
            mutated = self._mutant.observe(scenario, self._seed, original)
            if (finding := _finding(scenario, [original], [mutated])) and finding.unlike:
                control = self._control.observe(scenario, self._seed + 1, original)
                finding = _finding(scenario, [original, control], [mutated])
                obstacle = "" if finding else NOISY
            obstacle = obstacle or mutated.obstacle
            self.calls += is_counted and not obstacle and not original.is_accident
        if obstacle and is_counted:
            self.obstacles[obstacle] += 1
        return finding

    def confirmed(self, scenario: Scenario) -> Finding | None:
        """As the first call in new processes, and then many times over under other seeds."""
        for version in (self._original, self._mutant, self._control):
            version.restart()
        self._known[scenario] = original = self._original.observe(scenario, self._seed)
        mutated = [self._mutant.observe(scenario, self._seed, original)]
        if (finding := _finding(scenario, [original], mutated)) and finding.unlike:
            repeats = min(max(int(_REPEATING_SECONDS / (original.cpu + 1e-4)), _FEWEST_REPEATS), _REPEATS)
            seeds = range(self._seed + 1, self._seed + repeats)
            mutated += [self._mutant.observe(scenario, seed, original) for seed in seeds[:: _REPEATS // 10]]
            # A counter, say, gives something else once other tests have used it.
            controls = [self._control.observe(scenario, seed, original, is_afresh=False) for seed in seeds]
            finding = _finding(scenario, [original, *controls], mutated)
        return self._dated(finding) if finding and finding.unlike and original.reads_clock else finding

    def _dated(self, finding: Finding) -> Finding:
        """It does not count as reading the clock, if what it shows is the same on other dates."""
        scenario, original, key = finding.scenario, finding.original, finding.unlike[0].key
        later = [self._control.observe(scenario, self._seed, original, later=seconds) for seconds in _LATER]
        still = unlike([each.facts for each in (original, *later)], [finding.mutated.facts])
        is_timeless = finding.unlike[0] in still and not any(each.reads_clock or each.obstacle for each in later)
        if not is_timeless or (key == RAISED and not original.error):
            return finding
        return finding._replace(original=original._replace(reads_clock=False))

    @property
    def _is_spent(self) -> bool:
        losses = self._original.losses - self._losses_before + self._mutant.losses
        seconds = self._original.spent + self._control.spent - self._spent_before + self._mutant.spent
        return losses >= _MOST_LOSSES or self._refuted >= _MOST_REFUTED or seconds > _MOST_SECONDS

    def _smallest(self, finding: Finding) -> Finding | None:
        scenario = finding.scenario._replace(test="")

        def with_code(code: str) -> Scenario:
            return scenario._replace(
                code=code, copies=tuple(each for each in scenario.copies if each[0] in names_in(code))
            )

        def still_shows(code: str) -> bool:
            smaller = None if self._is_spent else self.glance(with_code(code))
            return smaller is not None and smaller.rank <= finding.rank

        code = shrunk(scenario.code, still_shows)
        return self.confirmed(with_code(code)) or self.confirmed(finding.scenario)

    def best_of(self, scenarios: Iterable[Scenario]) -> Finding | None:
        best: Finding | None = None
        met, waiting = set(), iter(scenarios)
        while not (self._is_spent or (best and best.rank == _BEST)) and (scenario := next(waiting, None)):
            if (scenario.code, scenario.copies) in met:
                continue
            met.add((scenario.code, scenario.copies))
            finding = self.glance(scenario, is_counted=True)
            if not finding or (best and best.rank <= finding.rank):
                continue
            if not (smallest := self._smallest(finding)):
                self._refuted += 1
                self.calls -= bool(finding.unlike) and not finding.original.is_accident
                self.obstacles[NOISY] += 1
            elif not best or smallest.rank < best.rank:
                best, self.as_recorded = smallest, finding if finding.is_as_recorded else self.as_recorded
                if best.worth is Worth.PRIVATE:
                    waiting = chain(_followed_up(best), _followed_up(finding), waiting)
        return best
