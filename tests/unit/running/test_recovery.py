"""Mutants that spoil a server, on a runner that only pretends to run tests."""

from contextlib import contextmanager
from itertools import count

import pytest

from harness.errors import BaselineError, StoppedError
from harness.project.clean_run.coverage import Candidate, Stage
from harness.project.running.records import Rules
from harness.project.running.recovery import Recovery
from harness.project.running.trial import Purpose, Request, Result, Trial
from harness.results.verdict import Verdict
from records import mutant

KILLED, SURVIVED = Verdict.KILLED, Verdict.SURVIVED


class FakeServer:
    """A runner of the one test `t`, which fails on a dirty server.

    A mutant whose name has `k` fails it anyway, and one with `s` leaves the server dirty. One with `x` stays
    away from it. A server that `heals` is clean after so many sessions of the original.
    `resets` says what the user's command does, if there is one.
    """

    def __init__(self, resets=None, heals=None, flaky=()):
        self._resets, self._heals, self._flaky = resets, heals, flaky
        self._numbers, self._failed_since = count(1), 0
        self.is_dirty, self.log, self.controlled = False, [], []

    def _trial(self, name, purpose, stage):
        self.log.append(f"{name or '-'}{'!' * (stage is Stage.START)}")
        fails = self.is_dirty or "k" in name or len(self.log) in self._flaky
        self._failed_since = 0 if name else self._failed_since + 1
        self.is_dirty = "s" in name or (self.is_dirty and self._failed_since != self._heals)
        result = Result("t", KILLED if fails else SURVIVED, "a row too many")
        return Trial(purpose, (result,), process=next(self._numbers), is_alive=True, may_spoil="x" not in name)

    def run(self, candidate, request):
        name = "" if request.purpose is Purpose.CONTROL else candidate.mutant.id
        self.controlled += [] if name else [request.tests]
        self.log += ["again"] * (request.purpose is Purpose.REPEAT)
        return self._trial(name, request.purpose, candidate.stage)

    def run_original(self, stage):
        return self._trial("", Purpose.CONTROL, stage)

    def distrust(self, test):
        self.log.append(f"distrust:{test}")

    def end_process(self):
        self.log.append("|")

    @contextmanager
    def turn(self):
        self.log.append("turn")
        yield

    def reset(self):
        self.log += ["reset"] * (self._resets is not None)
        self.is_dirty &= not self._resets
        return self._resets is not None


def recovery_of(server, spoilable=("db:1",)):
    return Recovery(server, Rules(("t",), ("t",), frozenset(), frozenset(), True, spoilable=spoilable))


def judged(server, *names, into=None, **options):
    verdicts = {} if into is None else into
    for records in recovery_of(server, **options).judge([Candidate(mutant(name), Stage.IMPORT) for name in names]):
        verdicts.update({each.mutant_id: each.verdict for each in records})
    return verdicts, " ".join(server.log)


def test_without_anything_to_spoil_mutants_share_a_control_and_a_survivor_needs_none():
    assert judged(FakeServer(), "k1", "p", "k2", spoilable=())[1] == "k1 again k1 p k2 again k2 - |"


def test_without_anything_to_spoil_a_failing_control_is_a_flaky_test():
    with pytest.raises(BaselineError, match="t is flaky"):
        judged(server := FakeServer(flaky=[4]), "k", spoilable=())
    assert "-!" not in server.log


def test_a_control_of_the_whole_suite_follows_each_mutant():
    verdicts, log = judged(server := FakeServer(), "k", "p")
    assert (verdicts, server.controlled) == ({"k": KILLED, "p": SURVIVED}, [None])
    assert log == "turn k again k - | turn p - |"


def test_a_mutant_that_stays_away_from_the_server_needs_only_the_usual_control():
    _, log = judged(server := FakeServer(), "kx", "x")
    assert (log, server.controlled) == ("turn kx again kx - | turn x |", [("t",)])


def test_a_survivor_that_spoils_keeps_its_verdict_and_kills_no_other():
    verdicts, log = judged(FakeServer(resets=True), "s", "p")
    assert verdicts == {"s": SURVIVED, "p": SURVIVED}
    assert log == "turn s - distrust:t -! -! reset -! | turn p - |"


def test_a_killed_mutant_that_spoils_fails_twice_on_a_sound_server():
    verdicts, log = judged(FakeServer(resets=True), "ks", "p")
    restored = "-! -! reset -!"
    assert verdicts == {"ks": KILLED, "p": SURVIVED}
    assert log == f"turn ks again ks - distrust:t {restored} ks! {restored} ks! {restored} -! | turn p - |"


def test_at_the_first_stage_a_kill_is_not_repeated_in_its_process():
    recovery = recovery_of(FakeServer())
    trials = [recovery.run(Candidate(mutant("k"), stage), Request(Purpose.SEARCH, None)) for stage in Stage]
    assert [each.is_alive for each in trials] == [False, True, True]


def test_a_mutant_that_met_a_spoiled_server_is_judged_again():
    server = FakeServer(resets=True)
    server.is_dirty = True
    assert judged(server, "p")[0] == {"p": SURVIVED}


@pytest.mark.parametrize(("heals", "sessions"), [(1, "-!"), (2, "-! -!")])
def test_a_new_session_may_be_enough(heals, sessions):
    assert judged(FakeServer(resets=True, heals=heals), "s")[1] == f"turn s - distrust:t {sessions} |"


@pytest.mark.parametrize(
    ("resets", "advice"), [(None, "add --reset COMMAND"), (False, "--reset command did not repair")]
)
def test_a_server_that_stays_spoiled_stops_the_audit_with_the_verdicts_so_far(resets, advice):
    with pytest.raises(StoppedError, match=f"^mutant s has spoiled db:1: .* fails t, .*a row too many.*{advice}"):
        judged(FakeServer(resets), "k", "s", "p", into=(verdicts := {}))
    assert verdicts == {"k": KILLED, "s": SURVIVED}


def test_a_control_that_fails_on_a_server_that_was_just_sound_is_a_flaky_test():
    with pytest.raises(BaselineError, match="t is flaky"):
        judged(FakeServer(flaky=[5, 12]), "k")


@pytest.mark.parametrize(
    ("ran", "who"),
    [
        ("", "a mutant has"),
        ("m-", "mutant m has"),
        ("m-non", "one of the mutants n, o has"),
        ("m+n", "mutants m, n has"),
    ],
)
def test_the_suspects_are_those_since_the_original_last_passed_that_test(ran, who):
    recovery = recovery_of(server := FakeServer())
    for name in ran:
        passed = Result("t" if name == "-" else "other", SURVIVED)
        recovery.note([] if name in "-+" else [mutant(name)], Trial(Purpose.SEARCH, (passed,)))
    server.is_dirty = True
    with pytest.raises(StoppedError, match=who) as raised:
        recovery.distrust("t")
    assert all(name in who for name in raised.value.suspects)
