"""Whether a kept result still holds after a change, and which tests must run again to tell. Nothing here runs any."""

from collections.abc import Sequence, Set
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from harness.project.cache.fingerprints import SuitePrint
from harness.project.clean_run.coverage import Candidate, Recheck, Stage, checkpoint_before
from harness.project.running.records import Rules
from harness.results.record import Record
from harness.results.verdict import Verdict


class Cause(StrEnum):
    """Why a mutant must run. Each value completes "for ..."."""

    NEW = "lack of a result: they are new, lie on an edited line, or were blocked"
    ENVIRONMENT = "another Python, library, option or version of the harness"
    COMMON = "a change to what runs at import, to pytest's settings or to the order of the tests"
    OWN_USES = "a change to a function, a file or a variable that only the mutant uses"
    TESTS = "a test that is new or gone, that runs changed code or reads a changed input, or that follows such a test"
    DOUBT = "a last check of their killer, after an edit to an earlier test or outside the functions"


def _pattern_of_state(suite: SuitePrint) -> list[tuple[str, bool, bool]]:
    return [(test, own.leaks, own.sets_up) for test, own in suite.tests.items() if own.leaks or own.sets_up]


class Changes(NamedTuple):
    """The `changed` tests may go otherwise than in an earlier audit. The `edited` ones have new code or data."""

    changed: Set[str]
    edited: Set[str]
    gone: Set[str]
    is_common: bool
    is_at_import: bool
    is_of_surroundings: bool
    is_of_state: bool
    """Whether the tests that leave state behind or set up shared fixtures are others now."""

    @classmethod
    def between(cls, then: SuitePrint, now: SuitePrint) -> "Changes":
        orders = [[test for test in one.tests if test in other.tests] for one, other in ((then, now), (now, then))]
        is_common = then.common != now.common or orders[0] != orders[1]
        differing = {test for test, own in now.tests.items() if own != then.tests.get(test)}
        edited = {test for test in differing if test not in then.tests or then.tests[test].own != now.tests[test].own}
        is_at_import = is_common or then.at_import != now.at_import
        changed, gone = now.tests.keys() if is_common else differing, then.tests.keys() - now.tests.keys()
        return cls(
            changed,
            edited,
            gone,
            is_common,
            is_at_import,
            then.surroundings != now.surroundings,
            _pattern_of_state(then) != _pattern_of_state(now),
        )


class Earlier(NamedTuple):
    """A kept record, from runs at this `stage` in which the `leaking` tests left state that they otherwise do not.

    One that `is_final` has passed the whole suite, if it survived.
    """

    record: Record
    stage: Stage
    leaking: tuple[str, ...]
    is_final: bool


class Reuse(NamedTuple):
    """Unless there is a `cause`, the `record` holds. With one, it holds if the `recheck` goes as before."""

    record: Record | None = None
    cause: Cause | None = None
    recheck: Recheck | None = None


def _tests_that_matter(earlier: Earlier, candidate: Candidate, rules: Rules) -> Sequence[str]:
    """Return those that can notice the mutant, in order. With `first_kill`, none after the killer matters."""
    record, tests = earlier.record, rules.suite
    if rules.first_kill and record.verdict is not Verdict.SURVIVED and record.ran == ():
        return ()
    if candidate.tests is not None:
        leaking = (*earlier.leaking, *rules.leaking.intersection(candidate.tests) - candidate.preparing)
        positions = (rules.positions[test] for test in leaking if test in rules.positions)
        after_leak = rules.suite[min(positions, default=len(rules.suite)) :]
        tests = rules.in_order({*candidate.tests, *after_leak}) if after_leak else candidate.tests
    if rules.first_kill and (killer := next(iter(record.failures), None)) in tests:
        return tests[: tests.index(killer) + 1]
    return tests


def _is_alone(earlier: Earlier, candidate: Candidate) -> bool:
    """Return whether the mutant was seen to carry nothing from one test to the next."""
    return not earlier.leaking and not candidate.is_remembered and candidate.stage is not Stage.START


def _is_simple(earlier: Earlier, candidate: Candidate, rules: Rules) -> bool:
    """Return whether some of its tests can be run again without the others."""
    record = earlier.record
    verdicts = {failure.verdict for failure in record.failures.values()}
    if rules.first_kill and verdicts == {Verdict.HUNG}:
        return _is_alone(earlier, candidate)
    is_plain = verdicts == {Verdict.KILLED} or (record.verdict is Verdict.SURVIVED and earlier.is_final)
    return is_plain and _is_alone(earlier, candidate) and not record.untried and len(record.needed_groups) < 2


def _for_todays_tests(record: Record, candidate: Candidate, tests: Sequence[str], rules: Rules) -> Record:
    """Return it with the tests that a new run would name."""
    if record.verdict is Verdict.SURVIVED and candidate.tests is not None:
        ran = tuple(test for test in candidate.tests if test not in candidate.preparing)
    else:
        is_stopped = rules.first_kill and candidate.tests is not None
        met = set(candidate.tests or ()).intersection(tests) if is_stopped else tests
        ran = rules.in_order(test for test in met if test in record.failures or test not in rules.skipped)
    tried = sum(test in record.failures or test not in candidate.preparing for test in ran)
    return replace(record, ran=None if ran == rules.passing else ran, tried=tried)


def at_stage(candidate: Candidate, stage: Stage) -> Candidate:
    """A mutant that once had to start from an earlier stage starts there again."""
    while candidate.stage > stage:
        candidate = candidate.earlier()
    return candidate


def _recheck(record: Record, candidate: Candidate, wanted: Set[str], edited: Set[str], rules: Rules) -> Recheck:
    """For a first kill, the original may run the tests before the `wanted` ones."""
    positions, start = sorted(rules.positions[test] for test in wanted), candidate.position
    if candidate.stage is Stage.TEST and rules.first_kill and record.failures:
        start = checkpoint_before(positions[0], rules.checkpoints)
    span = rules.suite[start : positions[-1] + 1]
    kept = (test for test in span if test in wanted or test in edited or test in rules.unskippable)
    return Recheck(record, tuple(kept), start)


def reuse_of(
    earlier: Earlier,
    candidate: Candidate,
    changes: Changes,
    rules: Rules,
    *,
    own_uses_hold: bool,
) -> Reuse:
    """`own_uses_hold` says that all is unchanged which the mutant's runs used beyond what the original's did."""
    record, candidate = earlier.record, at_stage(candidate, earlier.stage)
    tests, killer = _tests_that_matter(earlier, candidate, rules), next(iter(record.failures), None)
    cause = Cause.COMMON if changes.is_common else Cause.TESTS if own_uses_hold else Cause.OWN_USES
    needed = {*earlier.leaking, *(test for group in record.needed_groups for test in group)}
    if candidate.stage is not earlier.stage or not needed <= rules.positions.keys() or record.failures.keys() - tests:
        return Reuse(cause=cause)
    # The matrix says which of those a killer needs, and only a whole run shows that.
    if killer and changes.is_of_state and not rules.first_kill:
        return Reuse(cause=cause)
    doubted = {test for test in tests if test in changes.changed or not own_uses_hold}
    if rules.first_kill and killer and _is_alone(earlier, candidate):
        # The tests before its killer have left nothing behind for it, and only an edited one is likely to now.
        doubted = {test for test in doubted if test == killer or test in changes.edited}
    needs_import = candidate.tests is None and (changes.is_at_import or not own_uses_hold)
    # An edited test may leave state that we cannot see, and a mutant may find a new function without naming it.
    last = rules.positions[killer] if killer else -1
    edited = {test for test in changes.edited & rules.positions.keys() if rules.positions[test] <= last}
    has_doubt = bool(killer) and bool(edited or changes.is_of_surroundings)
    if not _is_simple(earlier, candidate, rules):
        has_lost_tests = bool(changes.gone) if record.ran is None else not {*record.ran} <= {*tests}
        is_stale = doubted or has_doubt or has_lost_tests or needs_import or not own_uses_hold
        return Reuse(cause=cause) if is_stale else Reuse(record)

    # It is not known which tests leave state for an imported survivor, or clear it before others or a hook see it.
    if candidate.tests is None and not killer and (doubted or changes.gone or needs_import):
        return Reuse(cause=cause)
    record = _for_todays_tests(record, candidate, tests, rules)
    if not (doubted or has_doubt or needs_import):
        return Reuse(record) if own_uses_hold else Reuse(cause=cause)
    wanted = {*doubted, *filter(None, [killer])}
    recheck = _recheck(replace(record, reused=not doubted), candidate, wanted, edited, rules)
    return Reuse(cause=Cause.DOUBT if has_doubt and not doubted else cause, recheck=recheck)
