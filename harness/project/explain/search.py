"""The search for a scenario on which a mutant differs, and for the plainest such."""

import re
from collections.abc import Collection, Container, Iterable, Sequence, Set
from enum import IntEnum, auto
from itertools import chain
from typing import NamedTuple

from harness.project.explain.comparison import HANGS, NOISY, Tally, Unlike, check_of, names_in, unlike, varying
from harness.project.explain.literals import shrunk
from harness.project.explain.versions import Version
from harness.project.plugin.calls.messages import ADVANCE, CUT, DATE, MESSAGE, RAISED, Observed, Scenario

_MOST_SECONDS, _MOST_LOSSES, _MOST_REFUTED = 2, 3, 6
# What holds so many times over, or under as many seeds, is hardly chance.
_REPEATS, _REPEATS_WITH_CHANCE, _FEWEST_REPEATS, _REPEATING_SECONDS = 20, 200, 4, 0.3
# Seconds ahead, so that the hour, the weekday, the month and the year each come out in several ways.
_LATER = tuple(int(86_400 * days) for days in (0.3, 1.6, 2.9, 4.2, 5.45, 45.7, 130.1, 220.8, 400.5, 4_000.2))
_PRIVATE_NAME = re.compile(r"(?<![\w'\"])_[a-zA-Z_]\w*(?<!__)\(")


class Worth(IntEnum):
    """Of a difference, the best first."""

    PLAIN = auto()
    REFUSAL = auto()
    """The original raises on purpose."""
    SLIGHT = auto()
    """Only an error's wording."""
    HANG = auto()
    ACCIDENT = auto()
    """The original cannot use the input at all."""
    PRIVATE = auto()


class Finding(NamedTuple):
    """With nothing `unlike`, the mutant does not return.

    It shows only at the scenario's time if it `needs_clock`, and only under its `seed` if it has one.
    """

    scenario: Scenario
    original: Observed
    mutated: Observed
    unlike: list[Unlike]
    needs_clock: bool = False
    seed: int | None = None

    @property
    def worth(self) -> Worth:
        first = next(iter(self.unlike), None)
        if first and first.is_private:
            return Worth.PRIVATE
        if self.original.is_accident:
            return Worth.ACCIDENT
        if not first:
            return Worth.HANG
        if first.key == MESSAGE:
            return Worth.SLIGHT
        return Worth.REFUSAL if self.original.error else Worth.PLAIN

    @property
    def checks(self) -> list[str]:
        """The asserts that would show it, the plainest first."""
        # That a call returns None, or that the mutant has lost an argument by raising, says least.
        facts = sorted(self.unlike, key=lambda each: each.mutated is None and each.original == "None")
        return list(filter(None, map(check_of, facts)))

    @property
    def raises_otherwise(self) -> bool:
        return bool(self.original.error) and any(each.key == RAISED for each in self.unlike)

    @property
    def unfitness(self) -> str | None:
        """Why it cannot become a test."""
        original = self.original
        if self.worth is Worth.PRIVATE:
            return "a test should not check private state"
        if not self.unlike:
            return "the test would never end on the mutant"
        if self.worth is Worth.ACCIDENT:
            return "on that input the original ends in an error that your code does not raise itself"
        if not (self.raises_otherwise or any(map(check_of, self.unlike))):
            return "the value that differs is too long to write out, or has nothing public that a test could compare"
        if self.scenario.copies:
            return "the call needs an object that could be copied, but not written as code"
        if self.needs_clock and DATE in original.readings and not original.can_use_freezer:
            return "the call reads the date, and the tests use neither freezegun nor time-machine to freeze it"
        if self.seed is not None and original.uses_system_chance:
            return "the result depends on random bytes from the system"
        if original.leaves_state:
            return "the call changes state that other tests would notice"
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
    if not originals[0].is_sensible or any(each.obstacle for each in originals):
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
    return [scenario.varied(f"{scenario.code}\n{each}") for each in finding.original.questions]


class Search:
    """`versions` are the original, the control and the mutant. `lines` are as in `Request`.

    `known` has what the original did, for all of one function's survivors.
    """

    def __init__(
        self, versions: Sequence[Version], known: dict[Scenario, Observed], lines: Set[tuple[str, int]], tally: Tally
    ) -> None:
        self._original, self._control, self._mutant = self._versions = versions
        self._known, self._lines, self._tally, self._refuted = known, lines, tally, 0
        for version in versions:
            version.losses, version.spent = 0, 0.0

    @property
    def _is_spent(self) -> bool:
        losses, seconds = sum(each.losses for each in self._versions), sum(each.spent for each in self._versions)
        return losses >= _MOST_LOSSES or self._refuted >= _MOST_REFUTED or seconds > _MOST_SECONDS

    def of_original(self, scenario: Scenario) -> Observed:
        if scenario not in self._known:
            if self._is_spent:
                return Observed({})
            self._known[scenario] = self._original.observe(scenario)
        return self._known[scenario]

    def reaches(self, scenario: Scenario) -> bool:
        lines = self.of_original(scenario).lines
        return bool(lines & self._lines if self._lines else lines)

    def _glance(self, scenario: Scenario, tally: Tally) -> Finding | None:
        """Earlier scenarios may have left something behind, so this is not proof yet."""
        original, is_reached = self.of_original(scenario), self.reaches(scenario)
        if original.obstacle:
            tally.obstacles[original.obstacle] += 1
        # A fixture may have run the edit, unseen.
        if original.obstacle or not original.is_sensible or (self._lines and not (is_reached or scenario.fixtures)):
            tally.unreached += original.is_sensible
            return None
        control, mutated = original, self._mutant.observe(scenario, original)
        if original.facts != mutated.facts and not mutated.obstacle:
            control = self._control.observe(scenario, original)
        if finding := _finding(scenario, [original, control], [mutated]):
            return finding
        noise = control.facts != original.facts and varying(original.facts, control.facts)
        if not is_reached:
            tally.unreached += 1
        elif obstacle := mutated.obstacle or control.obstacle or original.facts.get(CUT) or noise:
            tally.obstacles[obstacle] += 1
        elif not (original.is_accident or scenario.test):
            tally.note_generated(scenario.code)
        return None

    def _under_seeds(self, finding: Finding, seeds: Sequence[int]) -> Finding | None:
        scenario, original = finding.scenario, finding.original
        mutated = [self._mutant.observe(scenario, original, seed=seed) for seed in seeds[::10]]
        # A counter, say, gives something else once other tests have used it.
        controls = [self._control.observe(scenario, original, seed=seed, is_afresh=False) for seed in seeds]
        return _finding(scenario, [original, *controls], [finding.mutated, *mutated])

    def _confirmed(self, scenario: Scenario) -> Finding | None:
        """As the first call in new processes, and then many times over."""
        for version in self._versions:
            version.close()
        self._known[scenario] = original = self._original.observe(scenario)
        finding = _finding(scenario, [original], [self._mutant.observe(scenario, original)])
        if not (finding and finding.unlike):
            return finding
        seed, affordable = self._original.seed, max(int(_REPEATING_SECONDS / (original.cpu + 1e-4)), _FEWEST_REPEATS)
        finding = self._under_seeds(finding, [seed] * min(affordable, _REPEATS))
        if finding and (original.uses_chance or finding.mutated.uses_chance):
            others = range(seed + 1, seed + min(affordable, _REPEATS_WITH_CHANCE))
            finding = self._under_seeds(finding, others) or finding._replace(seed=seed)
        return finding._replace(needs_clock=self._needs_clock(finding)) if finding else None

    def _needs_clock(self, finding: Finding) -> bool:
        """It does not, if what it shows is the same on other dates and while the time passes."""
        scenario, original, fact = finding.scenario, finding.original, finding.unlike[0]
        if not (original.readings or finding.mutated.readings):
            return False
        if ADVANCE in names_in(scenario.code) or (fact.key == RAISED and not original.error):
            return True
        runs = [(scenario.with_pause(1.5), 0), *((scenario, seconds) for seconds in _LATER)]
        originals, mutated = (
            [version.observe(each, original, later=seconds).facts for each, seconds in runs]
            for version in (self._control, self._mutant)
        )
        return fact not in unlike([original.facts, *originals], [finding.mutated.facts, *mutated])

    def _smallest(self, finding: Finding, kept: Container[object]) -> Finding | None:
        scenario = finding.scenario

        def with_code(code: str) -> Scenario:
            names = names_in(code)
            copies = tuple(each for each in scenario.copies if each[0] in names)
            fixtures = tuple(each for each in scenario.fixtures if each[0] in names)
            return scenario.varied(code)._replace(copies=copies, fixtures=fixtures)

        def still_shows(code: str) -> bool:
            smaller = None if self._is_spent else self._glance(with_code(code), Tally())
            return smaller is not None and smaller.rank <= finding.rank

        code = shrunk(scenario.code, still_shows, kept)
        return self._confirmed(with_code(code)) or self._confirmed(finding.scenario)

    def best_of(
        self, shared: Collection[Scenario], others: Iterable[Scenario], kept: Container[object]
    ) -> Finding | None:
        """The `shared` ones have shown other survivors. They go first and are not shrunk, to keep the test short.

        Nor are the `kept` literals shrunk.
        """
        best: Finding | None = None
        met, waiting = set(), chain(shared, others)
        while not (self._is_spent or (best and best.rank == _BEST)) and (scenario := next(waiting, None)):
            if (key := (scenario.code, scenario.copies, scenario.instant)) in met:
                continue
            met.add(key)
            finding = self._glance(scenario, self._tally)
            if not finding or (best and best.rank <= finding.rank):
                continue
            if not (smallest := self._confirmed(scenario) if scenario in shared else self._smallest(finding, kept)):
                self._refuted += 1
                self._tally.obstacles[NOISY] += 1
            elif not best or smallest.rank < best.rank:
                best = smallest
                if best.worth is Worth.PRIVATE:
                    waiting = chain(_followed_up(best), _followed_up(finding), waiting)
        return best
