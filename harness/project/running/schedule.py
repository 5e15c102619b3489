"""What happens to a mutant next, given its trials so far. Nothing here runs anything.

1. Search for the tests that fail. For the matrix, go on in a new process if one is lost. If none fails, the mutant has
   survived or, if it was swapped in, awaits the whole suite (see `survivors`).
2. Show the first failure twice, and once with no test skipped before it.
3. Control: the original must pass the same tests, in the same process if that has served other mutants.
4. Make the record.

If step 2 or 3 goes otherwise, the mutant starts again from an earlier stage. At the first stage, which is plain pytest,
a failure that does not show again is no kill, and a control that fails ends the audit.

A mutant with a `recheck` runs only those tests, with a control. If they go as before, its record stands. That is how a
cached result is checked. It also takes the place of steps 2 and 3 where a first killer lies far from the checkpoint:
the original then runs the tests in between, once for all mutants.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.errors import BaselineError, HarnessError, IncompleteError, UsageError
from harness.project.clean_run.coverage import Candidate, Recheck, Stage, checkpoint_before
from harness.project.running.records import Rules, failures_in, flaky_record, record_of
from harness.project.running.trial import Purpose, Request, Result, Tests, Trial
from harness.project.shortcuts import Shortcut
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict
from harness.runtime.budget import MOST_LOSSES, MOST_STALLS

# Fewer tests than this cost less than a fork and a control.
_FEWEST_TESTS_SAVED = 4


class Passed(NamedTuple):
    """A mutant has passed the tests that can notice it. It `may_share` a run of the whole suite with others."""

    record: Record
    may_share: bool


Decision = Request | Record | Passed | Candidate
"""A trial to run, a verdict, a mutant that awaits the whole suite, or one that must start again as this candidate."""


def next_step(candidate: Candidate, trials: Sequence[Trial], rules: Rules) -> Decision:
    if candidate.recheck:
        return _rechecking_step(candidate, candidate.recheck, trials, rules)
    searches = [trial for trial in trials if trial.purpose in (Purpose.SEARCH, Purpose.CONTINUE)]
    if not searches:
        return Request(Purpose.SEARCH, candidate.tests, needs_new_process=candidate.is_remembered)
    if not searches[0].failures:
        record = record_of(candidate, searches, searches[0], rules)
        if candidate.stage is not Stage.TEST:
            return record
        leaks = any(each.leaks and each.test not in candidate.preparing for each in searches[0].results)
        return Passed(record, may_share=not leaks and not candidate.is_remembered)
    if not rules.first_kill and candidate.stage is not Stage.START and _is_worth_continuing(searches):
        has_hung = any(each.verdict is Verdict.HUNG for trial in searches for each in trial.failures)
        return Request(Purpose.CONTINUE, searches[-1].untried, hung=has_hung, needs_new_process=True)
    if recheck := _recheck_of_search(candidate, searches[0], rules):
        return candidate._replace(recheck=recheck)
    return _confirming_step(candidate, searches, trials[len(searches) :], rules)


def _recheck_of_search(candidate: Candidate, search: Trial, rules: Rules) -> Recheck | None:
    """The original can run the tests before the killer, unless the mutant was seen to leave more behind in them."""
    failure = search.failures[0]
    if not rules.first_kill or candidate.stage is not Stage.TEST or candidate.is_remembered or rules.spoilable:
        return None
    if failure.verdict not in DETECTED or failure.test not in rules.positions or failure.in_teardown:
        return None
    earlier = search.results[: search.results.index(failure)]
    if any(each.leaks and each.test not in rules.leaking for each in earlier):
        return None
    can_repeat = search.is_in_order and search.is_reusable
    position = checkpoint_before(rules.positions[failure.test], rules.checkpoints)
    if can_repeat or position - candidate.position < _FEWEST_TESTS_SAVED or not Shortcut.LATE_REPEATS.is_on:
        return None
    record = record_of(candidate, [search], search, rules)
    return Recheck(record, rules.between(position, failure.test), position, is_of_search=True, leaks=failure.leaks)


def _rechecking_step(candidate: Candidate, recheck: Recheck, trials: Sequence[Trial], rules: Rules) -> Decision:
    """One that has hung before gets the shorter time in which any hang is shown again."""
    record, tests = recheck.record, recheck.tests
    request = Request(Purpose.RECHECK, tests, next(iter(record.failures), None), record.has_hung)
    if not trials:
        needs_new = record.has_hung or recheck.leaks or not rules.leaking.isdisjoint(tests)
        return request._replace(needs_new_process=needs_new)
    trial, last = [each for each in trials if each.purpose is Purpose.RECHECK][-1], trials[-1]
    failures = failures_in(trial.failures)
    leaking = {each.test for each in trial.results if each.leaks} - rules.leaking
    if rules.first_kill:
        leaking -= failures.keys()
    fails_as_before = all(each.test and each.verdict is record.verdict for each in trial.failures)
    has_same_killers = list(failures) == [test for test in tests if test in record.failures]
    has_failed_control = last is not trial and bool(last.failures)
    if leaking or has_failed_control or not (fails_as_before and has_same_killers):
        return candidate.earlier() if recheck.is_of_search else candidate._replace(recheck=None)
    if failures and last is trial:
        return Request(Purpose.CONTROL, _tests_to_control([trial]))
    if failures and not trial.was_new and trial.process != last.process:
        # The process had served others, and ended before the control could run in it.
        return request._replace(needs_new_process=True)
    # A search has seen more of a failure than its repeat, such as the number of the example.
    return record if recheck.is_of_search else replace(record, failures=record.failures | failures)


def _is_worth_continuing(searches: Sequence[Trial]) -> bool:
    failures = [each for trial in searches for each in trial.failures]
    is_cheap = sum(each.stalled for each in failures) < MOST_STALLS and len(searches) < MOST_LOSSES
    return bool(searches[-1].untried) and is_cheap and all(each.verdict in DETECTED for each in failures)


def _confirming_step(candidate: Candidate, searches: Sequence[Trial], later: Sequence[Trial], rules: Rules) -> Decision:
    search, failure = searches[0], searches[0].failures[0]
    controls = [trial for trial in later if trial.purpose is Purpose.CONTROL]
    repeats = [trial for trial in later if trial.purpose is not Purpose.CONTROL]
    if controls and controls[-1].failures:
        if candidate.stage is Stage.START:
            raise failed_control(candidate, controls[-1].failures[0])
        return candidate.earlier()
    showing = [search, *(trial for trial in repeats if _shows(trial, failure, candidate.stage))]
    if any(trial.purpose is Purpose.IN_ORDER and trial not in showing for trial in repeats):
        return flaky_record(candidate, searches, rules) if candidate.stage is Stage.START else candidate.earlier()

    in_order = [trial for trial in showing if trial.is_in_order and trial.purpose is not Purpose.REPEAT]
    # A trial in a new process is proof with any control. So asking for one, after two controls, ends this.
    run_in_order = _in_order(candidate, search, rules, insists=len(controls) > 1)
    if not any(trial.was_new or trial.is_reusable for trial in in_order):
        # Either a test was skipped, or the process had served others and no control can run in it any more.
        return run_in_order
    if len(showing) == 1:
        can_repeat = not repeats and len(searches) == 1 and search.is_alive and not failure.leaks
        return Request(Purpose.REPEAT, (failure.test,), failure.test) if can_repeat and failure.test else run_in_order
    if later[-1].purpose is not Purpose.CONTROL:
        return Request(Purpose.CONTROL, _tests_to_control(searches))
    if proof := next((trial for trial in in_order if trial.was_new or trial.process == controls[-1].process), None):
        return record_of(candidate, searches, proof, rules)
    # Another mutant ended the process before the control could run in it.
    return run_in_order


def _in_order(candidate: Candidate, search: Trial, rules: Rules, *, insists: bool) -> Request:
    """It gets a new process if the caller `insists`, or if it would spend the present one anyway."""
    failure = search.failures[0]
    tests = None if candidate.tests is None else rules.between(candidate.position, failure.test)
    needs_new = insists or not search.is_reusable or not rules.leaking.isdisjoint(tests or ())
    return Request(Purpose.IN_ORDER, tests, failure.test, failure.verdict is Verdict.HUNG, needs_new_process=needs_new)


def _shows(trial: Trial, failure: Result, stage: Stage) -> bool:
    """Return whether it failed as the search first did. Where no better run is left, any test may be the first."""
    if not trial.failures or (trial.failures[0].verdict in DETECTED) != (failure.verdict in DETECTED):
        return False
    return stage is Stage.START or trial.failures[0].test == failure.test


def _tests_to_control(searches: Sequence[Trial]) -> Tests:
    """Return what the original must pass for those failures to be the mutant's doing."""
    tests = tuple(test for trial in searches for test in trial.tests)
    last = [each.test for trial in searches for each in trial.failures][-1]
    return tests[: tests.index(last) + 1] if last else None if tests else ()


def failed_control(candidate: Candidate, failure: Result) -> HarnessError:
    name, mutant = failure.test or "the suite", candidate.mutant.id
    if failure.verdict is Verdict.BLOCKED:
        return UsageError(f"in {name} the unmutated code {failure.evidence}, which it did not do at first")
    if failure.verdict is Verdict.KILLED:
        return BaselineError(
            f"{name} is flaky, so no verdict can be trusted. It passed on the unmutated code, and failed on it after "
            f"mutant {mutant}: {failure.evidence}"
        )
    return IncompleteError(
        f"after mutant {mutant} the unmutated code {failure.evidence} too, in {name}, so that proves nothing; "
        f"run again on a quieter machine"
    )
