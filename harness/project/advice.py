"""Which tests kill nothing, and a smallest set that detects every mutant. Each is tried before it is given."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from logging import getLogger
from random import Random

from harness.progress import Progress
from harness.project.clean_run.coverage import Candidate
from harness.project.running.dispatch import Ready
from harness.project.running.recovery import Recovery
from harness.project.running.runner import Runner
from harness.results.acceptance import Outcome
from harness.results.cover import smallest_cover
from harness.results.matrix import Advice
from harness.results.record import DETECTED, Record, Verdict

_MOST_RUNS_TO_NARROW, _MOST_ROUNDS, _FIRST_WAVE, _LARGEST_WAVE, _LEAST_SECONDS = 30, 3, 4, 256, 20
_log = getLogger(__name__)


def few_needed(others: Sequence[str], is_enough: Callable[[Collection[str]], bool]) -> set[str]:
    """Return few of the `others` that are enough, given that all of them are. It tries to leave out halves."""
    needed, parts = set(others), deque([others] if others else [])
    for _ in range(_MOST_RUNS_TO_NARROW):
        if not parts:
            break
        if is_enough(needed.difference(part := parts.popleft())):
            needed.difference_update(part)
        elif len(part) > 1:
            parts += [part[: len(part) // 2], part[len(part) // 2 :]]
    return needed


def _failing_tests(runner: Runner, batch: Sequence[Candidate]) -> Iterator[set[str]]:
    """Yield for each the tests that it does not pass, of those that it is given."""
    found: set[str] = set()

    def try_one(candidate: Candidate) -> set[str]:
        tests = tuple(test for test in candidate.tests or () if test not in found)
        row = runner.row(candidate, tests) if tests else []
        failing = {each.test for trial in row for each in trial.failures if each.test}
        found.update(failing, row[-1].untried if row else ())
        return found

    return Recovery(runner, runner.plan.spoilable).each(batch, try_one, lambda candidate, _: found)


def _undetected(runner: Runner, batch: Sequence[tuple[Candidate, Record]]) -> Iterator[str | None]:
    """Yield for each its id if the tests that it is given miss it, and otherwise None."""
    records = {candidate.mutant.id: record for candidate, record in batch}

    def try_one(candidate: Candidate) -> str | None:
        record = records[candidate.mutant.id]
        with runner.process(candidate, candidate.tests) as process:
            failure = process.search(candidate.tests).failure
        # One that is known to hang need not use up its time again.
        if not (record.has_hung or (failure and failure.verdict is Verdict.KILLED)):
            with runner.process(candidate, candidate.tests) as process:
                failure = process.run(candidate.tests, ends_session=True).failure
        return None if failure and failure.verdict in DETECTED else record.mutant_id

    def try_and_restore(candidate: Candidate, restore: Callable[[], None]) -> str | None:
        found = try_one(candidate)
        restore()
        return found

    return Recovery(runner, runner.plan.spoilable).each([each for each, _ in batch], try_one, try_and_restore)


def _detecting(record: Record) -> Collection[str]:
    """Return the tests of which any one gives it its verdict, as far as the matrix tells."""
    if record.failures:
        return [test for test, failure in record.failures.items() if failure.verdict is record.verdict]
    return record.needed_groups[0] if record.shown_by and record.needed_groups else ()


def _passes(runner: Runner, tests: tuple[str, ...]) -> Iterator[bool]:
    with runner.turn():
        yield not runner.run_plainly(tests).failure


class Adviser:
    """`outcomes` are those of a whole audit."""

    def __init__(self, ready: Ready, outcomes: Sequence[Outcome], progress: Progress) -> None:
        self._ready, self._tests, self._progress = ready, ready.plan.suite, progress
        detected = (each for each in outcomes if each.record.verdict in DETECTED)
        self._detected = [(ready.coverage.candidate(each.mutant), each.record) for each in detected]
        self._records = {each.record.mutant_id: each.record for each in outcomes}
        ready.pool.watch = lambda remarks: None

    def _in_order(self, tests: Collection[str]) -> tuple[str, ...]:
        return tuple(test for test in self._tests if test in tests)

    def _others(self, tests: Collection[str]) -> tuple[str, ...]:
        return tuple(test for test in self._tests if test not in tests)

    def _original_passes(self, tests: Collection[str]) -> bool:
        return not tests or all(list(self._ready.spread(_passes, [self._in_order(tests)])))

    def _without_a_kill(self, suspects: set[str]) -> set[str] | None:
        """Each meets the detected mutants that it reaches, until it fails for one. Most soon do.

        Returns None if that takes too long, as when many tests have nothing to do with many mutants that run at import.
        """
        seconds_left = max(sum(record.seconds for record in self._records.values()) / 2, _LEAST_SECONDS)
        # Neighbours fail the same tests, so they are mixed. Those that need an import cost more, and come last.
        mutants = [candidate for candidate, record in self._detected if record.failures]
        Random(0).shuffle(mutants)
        waiting, size = deque(sorted(mutants, key=lambda each: each.tests is None)), _FIRST_WAVE
        while waiting and suspects:
            self._progress("tests that have no kill yet, mutants tried", len(mutants) - len(waiting), len(mutants))
            wave: list[Candidate] = []
            while waiting and len(wave) < size:
                reaching = self._tests if (candidate := waiting.popleft()).tests is None else candidate.tests
                if tests := tuple(test for test in reaching if test in suspects):
                    wave.append(candidate._replace(tests=tests))
            seconds_left -= sum(self._ready.plan.seconds.get(test, 0) for each in wave for test in each.tests or ())
            if seconds_left < 0:
                return None
            wave.sort(key=lambda each: each.mutant.source.path)
            for failing in self._ready.spread(_failing_tests, self._ready.batched(wave)):
                suspects = suspects - failing
            size = min(2 * size, _LARGEST_WAVE)
        return suspects

    def _missed_by(self, tests: Collection[str], ids: Collection[str] | None = None) -> list[str]:
        """Return the ids of the mutants that these tests do not detect when they are the whole suite."""
        ordered, records = self._in_order(tests), self._records
        wanted = None if ids is None else set(ids)
        candidates = [
            # What shows only as the session ends needs a session of its own.
            (candidate if record.failures else candidate.at_import())._replace(tests=ordered)
            for candidate, record in self._detected
            if wanted is None or record.mutant_id in wanted
        ]
        batches = [[(each, records[each.mutant.id]) for each in batch] for batch in self._ready.batched(candidates)]
        missed: list[str] = []
        for done, id in enumerate(self._ready.spread(_undetected, batches)):
            self._progress("smallest set, mutants tried", done, len(candidates))
            missed += filter(None, [id])
        return sorted(missed)

    def _needed_by_original(self, kept: set[str], others: Sequence[str]) -> set[str]:
        return few_needed(others, lambda more: self._original_passes({*kept, *more}))

    def _needed_to_detect(self, mutant_id: str, kept: set[str]) -> set[str]:
        return few_needed(self._others(kept), lambda more: not self._missed_by({*kept, *more}, [mutant_id]))

    def _completed(self, cover: Collection[str]) -> set[str]:
        """Add the tests without which the original fails, or a mutant goes undetected."""
        kept, hidden = set(cover), set[str]()
        for _ in range(_MOST_ROUNDS):
            kept |= self._needed_by_original(kept, self._others(kept))
            if not (missed := [id for id in self._missed_by(kept) if id not in hidden]):
                return kept
            # If the whole suite hides a mutant too, its killer fails only alone, and no further test can help.
            hidden.update(self._missed_by(self._tests, missed))
            for id in missed:
                # Its row may show a failure that only followed from another. Its confirmed killer comes first.
                kept.update(list(self._records[id].failures)[:1])
                if id not in hidden:
                    kept |= self._needed_to_detect(id, kept)
        return set(self._tests)

    def _idle(self, suspects: set[str]) -> tuple[str, ...]:
        """Leave out those that the other tests need: to pass, or to notice a mutant, as when one clears a cache."""
        kept = set(self._others(suspects))
        kept |= self._needed_by_original(kept, self._in_order(suspects))
        met = [
            record.mutant_id
            for _, record in self._detected
            if record.failures and not kept.issuperset(record.ran or self._tests)
        ]
        for id in self._missed_by(kept, met) if len(kept) < len(self._tests) else ():
            kept |= self._needed_to_detect(id, kept)
        return self._others(kept)

    def advice(self, *, full_matrix: bool) -> Advice:
        records = self._records.values()
        failing = {test for record in records for test in record.failures}
        suspects = set(self._ready.plan.passing) - failing - {test for each in records for test in each.untried}
        if not full_matrix:
            needed = (next(iter(group)) for _, record in self._detected for group in record.needed_groups)
            _log.info("Looking for a kill by each test that has none yet")
            idle = self._without_a_kill(suspects.difference(needed))
            return Advice(has_given_up=True) if idle is None else Advice(self._idle(idle))
        _log.info("Checking the smallest set")
        groups = [_detecting(record) for _, record in self._detected]
        cover = smallest_cover(self._tests, filter(None, groups))
        kept = self._completed(cover.checks)
        smallest = cover._replace(checks=self._in_order(kept), exact=cover.exact and len(kept) == len(cover.checks))
        return Advice(self._idle(suspects - kept), smallest, self._in_order(kept - failing - set(cover.checks)))
