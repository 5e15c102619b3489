"""Whether a kept result still holds after a change, and which tests must run again to tell. Nothing here runs any."""

from collections.abc import Sequence, Set
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from harness.project.cache.fingerprints import SuitePrint
from harness.project.clean_run.coverage import Candidate, Recheck, Stage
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
    EARLIER_TEST = "an edited test that comes before their killer"


class Changes(NamedTuple):
    """The `changed` tests may go otherwise than in an earlier audit. The `edited` ones among them have new code."""

    changed: Set[str]
    edited: Set[str]
    gone: Set[str]
    is_common: bool
    is_at_import: bool

    @classmethod
    def between(cls, then: SuitePrint, now: SuitePrint) -> "Changes":
        orders = [[test for test in one.tests if test in other.tests] for one, other in ((then, now), (now, then))]
        is_common = then.common != now.common or orders[0] != orders[1]
        differing = {test for test, own in now.tests.items() if own != then.tests.get(test)}
        edited = {test for test in differing if test not in then.tests or then.tests[test].own != now.tests[test].own}
        changed, gone = now.tests.keys() if is_common else differing, then.tests.keys() - now.tests.keys()
        return cls(changed, edited, gone, is_common, is_common or then.at_import != now.at_import)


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
    if record.verdict is not Verdict.SURVIVED and record.ran == ():
        return ()
    if candidate.tests is not None:
        leaking = (*earlier.leaking, *rules.leaking.intersection(candidate.tests) - candidate.preparing)
        positions = (rules.positions[test] for test in leaking if test in rules.positions)
        after_leak = rules.suite[min(positions, default=len(rules.suite)) :]
        tests = rules.in_order({*candidate.tests, *after_leak}) if after_leak else candidate.tests
    if rules.first_kill and (killer := next(iter(record.failures), None)) in tests:
        return tests[: tests.index(killer) + 1]
    return tests


def _is_simple(earlier: Earlier, candidate: Candidate) -> bool:
    """Return whether each test's result stands on its own, so that it can be checked without the others."""
    record = earlier.record
    verdicts = {failure.verdict for failure in record.failures.values()}
    is_plain = verdicts == {Verdict.KILLED} or (record.verdict is Verdict.SURVIVED and earlier.is_final)
    is_alone = not earlier.leaking and not candidate.is_remembered
    return is_plain and is_alone and not record.untried and candidate.stage is not Stage.START


def _for_todays_tests(record: Record, candidate: Candidate, tests: Sequence[str], rules: Rules) -> Record:
    """Return it with the tests that a new run would name."""
    if record.verdict is Verdict.SURVIVED and candidate.tests is not None:
        ran = tuple(test for test in candidate.tests if test not in candidate.preparing)
    else:
        is_stopped = rules.first_kill and candidate.tests is not None
        met = set(candidate.tests or ()).intersection(tests) if is_stopped else tests
        ran = rules.in_order(test for test in met if test in rules.passing_set or test in record.failures)
    tried = sum(test in record.failures or test not in candidate.preparing for test in ran)
    return replace(record, ran=None if ran == rules.passing else ran, tried=tried)


def reuse_of(earlier: Earlier, candidate: Candidate, changes: Changes, rules: Rules, *, own_uses_hold: bool) -> Reuse:
    """`own_uses_hold` says that all is unchanged which the mutant's runs used beyond what the original's did."""
    record = earlier.record
    while candidate.stage > earlier.stage:
        candidate = candidate.earlier()
    tests = _tests_that_matter(earlier, candidate, rules)
    doubted = {test for test in tests if test in changes.changed or not own_uses_hold}
    cause = Cause.COMMON if changes.is_common else Cause.TESTS if own_uses_hold else Cause.OWN_USES
    needed = {*record.failures, *earlier.leaking, *(test for group in record.needed_groups for test in group)}
    if (
        candidate.stage is not earlier.stage
        or not needed <= rules.positions.keys()
        or not record.failures.keys() <= {*tests}
    ):
        return Reuse(cause=cause)
    needs_import = candidate.tests is None and (changes.is_at_import or not own_uses_hold)
    if not _is_simple(earlier, candidate):
        met = changes.gone if record.ran is None else record.ran
        has_other_tests = any(test in changes.gone or test in changes.changed for test in met)
        return Reuse(cause=cause) if doubted or has_other_tests or needs_import or not own_uses_hold else Reuse(record)

    record, killer = _for_todays_tests(record, candidate, tests, rules), next(iter(record.failures), None)
    # An edited test may leave state that we cannot see, and so keep a later one from failing.
    edited = changes.edited & {*rules.between(0, killer)} if changes.edited else set()
    if not (doubted or edited or needs_import):
        return Reuse(record) if own_uses_hold else Reuse(cause=cause)
    wanted = {*doubted, *edited, *filter(None, [killer])}
    span = rules.between(candidate.position, max(wanted, key=rules.positions.__getitem__, default=None))
    again = tuple(test for test in span if test in wanted or test in rules.leaking or test in rules.setting_up)
    recheck = Recheck(replace(record, reused=not doubted), again, candidate.stage)
    return Reuse(cause=cause if doubted or not edited else Cause.EARLIER_TEST, recheck=recheck)
