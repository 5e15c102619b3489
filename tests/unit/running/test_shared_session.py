"""Mutants in one session, which only pretends to run tests."""

import pytest

from harness.errors import StoppedError
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.judge import Unsuited
from harness.project.running.records import Rules
from harness.project.running.schedule import Passed
from harness.project.running.shared_session import judge_in_shared_sessions
from harness.project.running.trial import Purpose, Result, Trial
from harness.results.verdict import Verdict
from records import mutant

SUITE = tuple("abcd")
KILLED, SURVIVED = Verdict.KILLED, Verdict.SURVIVED


class FakeSession:
    """`script` has, for a mutant's name and a test, what its runs give in turn. The original's name is `-`."""

    def __init__(self, script):
        self._script, self.log = {key: list(runs) for key, runs in script.items()}, []
        self._number, self._is_running = 0, False

    def _next(self, step):
        self.log.append(step)
        found = self._script[step].pop(0) if self._script.get(step) else SURVIVED
        if found is Unsuited or isinstance(found, StoppedError):
            raise found
        return found

    def advance_past(self, test):
        self._next(f">{test}")
        self._number += not self._is_running
        self._is_running = True

    def run_mutant(self, candidate, test):
        found = self._next(candidate.mutant.id + test)
        result = Result(test, SURVIVED if found == "leak" else found, "why")
        return Trial(Purpose.SEARCH, (result,), process=self._number, is_reusable=found != "leak", seconds=1)

    def original_passes(self, test):
        return self._next(f"-{test}") is SURVIVED

    def end(self):
        self.log += ["end"] * self._is_running
        self._is_running = False

    def end_and_check(self):
        if not self._is_running:
            return None
        is_sound, self._is_running = self._next("check") is SURVIVED, False
        return self._number if is_sound else None


def judged(script, into=None, first_kill=True, leaking="", repeatable=SUITE, **tests):
    candidates = [Candidate(mutant(name), Stage.TEST, 0, tuple(own), lines=()) for name, own in tests.items()]
    rules = Rules(SUITE, SUITE, frozenset(leaking), frozenset(), first_kill, frozenset(repeatable))
    session = FakeSession(script)
    outcomes = [] if into is None else into
    outcomes.extend(judge_in_shared_sessions(candidates, session, rules))
    return outcomes, " ".join(session.log)


def test_the_suite_is_gone_through_once_and_a_kill_is_repeated_and_controlled():
    [passed, killed], log = judged({"mb": [KILLED] * 2}, n="bd", m="abc")
    assert log == ">a ma >b nb >b mb mb -b >d nd check"
    assert (killed.mutant_id, killed.verdict, killed.ran, killed.seconds) == ("m", KILLED, ("a", "b"), 2)
    assert killed.needs == (("b",),)
    assert passed == Passed(passed.record, may_share=True)
    assert (passed.record.verdict, passed.record.ran) == (SURVIVED, ("b", "d"))


def test_the_matrix_goes_on_after_a_kill():
    [record], log = judged({"ma": [KILLED] * 2, "mc": [KILLED] * 2}, first_kill=False, m="acd")
    assert (list(record.kills), record.tried) == (["a", "c"], 3)
    assert log == ">a ma ma -a >c mc mc -c >d md check"


@pytest.mark.parametrize(
    ("script", "log"),
    [
        ({"mb": [KILLED, SURVIVED]}, ">b mb mb -b"),
        ({"mb": [KILLED, KILLED], "-b": [KILLED]}, ">b mb mb -b end"),
        ({"mb": [KILLED, "leak"]}, ">b mb mb end"),
        ({"mb": ["leak"]}, ">b mb end"),
        ({"mb": [Verdict.HUNG]}, ">b mb end"),
        ({"mb": [Verdict.BLOCKED]}, ">b mb end"),
        ({"mb": [Unsuited]}, ">b mb"),
        ({">b": [Unsuited]}, ">b"),
    ],
)
def test_after_anything_unusual_the_mutant_gets_its_own_session_and_the_others_go_on(script, log):
    [returned, passed], whole_log = judged(script, m="bc", n="c")
    assert returned == Candidate(mutant("m"), Stage.IMPORT)
    assert (passed.record.mutant_id, whole_log) == ("n", f"{log} >c nc end")


def test_a_test_that_leaves_state_behind_can_be_passed_but_proves_no_kill():
    [returned, killed], _ = judged({"ma": [KILLED] * 2, "nb": [KILLED] * 2}, leaking="a", m="ab", n="ab")
    assert (returned.stage, killed.verdict) == (Stage.IMPORT, KILLED)


def test_a_test_that_cannot_run_twice_meets_no_mutant():
    [returned, killed], log = judged({"ma": [KILLED] * 2}, repeatable="a", m="ab", n="ab")
    assert (killed.verdict, returned.stage, log) == (KILLED, Stage.IMPORT, ">a ma ma -a >a na check")


def test_kills_from_a_session_that_ended_early_are_shown_again():
    [returned, *killed], log = judged({"ma": [KILLED] * 4, "na": ["leak"], "oa": [KILLED] * 2}, m="a", n="a", o="a")
    assert (returned.mutant.id, [each.mutant_id for each in killed]) == ("n", ["o", "m"])
    assert log == ">a ma ma -a >a na end >a oa oa -a check >a ma ma -a check"


def test_a_kill_that_a_passing_mutant_has_caused_does_not_stand():
    outcomes, log = judged({"na": [KILLED] * 2, "check": [KILLED]}, m="a", n="a")
    assert [each.record.verdict for each in outcomes] == [SURVIVED] * 2
    assert log == ">a ma >a na na -a check >a na end"


def test_killed_mutants_are_halved_until_the_one_that_spoils_is_alone():
    script = {f"{name}a": [KILLED] * 8 for name in "mnop"} | {"check": [KILLED, SURVIVED, KILLED, KILLED]}
    [*first, returned, last], log = judged(script, m="a", n="a", o="a", p="a")
    assert ([each.mutant_id for each in (*first, last)], log.count("check")) == (["m", "n", "p"], 5)
    assert returned == Candidate(mutant("o"), Stage.IMPORT)


def test_when_the_audit_stops_the_kills_from_before_the_damage_are_kept():
    (error := StoppedError()).suspects = ["n"]
    with pytest.raises(StoppedError):
        judged({"ma": [KILLED] * 2, "nb": [KILLED] * 2, "check": [error]}, into := [], m="a", n="b")
    assert [each.mutant_id for each in into] == ["m"]


@pytest.mark.parametrize(("count", "sessions"), [(7, 5), (8, 7)])
def test_if_the_check_keeps_failing_the_halving_ends_soon(count, sessions):
    names = "mnopqrst"[:count]
    script = {f"{name}a": [KILLED] * 20 for name in names} | {"check": [KILLED] * 20}
    outcomes, log = judged(script, **dict.fromkeys(names, "a"))
    assert ([each.mutant.id for each in outcomes], log.count("check")) == (list(names), sessions)


def test_kills_that_a_restart_has_left_unproven_are_not_halved():
    script = {f"{name}a": [KILLED] * 4 for name in "mno"} | {"pa": ["leak"]}
    _, log = judged(script, m="a", n="a", o="a", p="a")
    assert log.endswith("pa end >a ma ma -a >a na na -a >a oa oa -a check")
