from collections import Counter
from dataclasses import replace

import pytest

from harness.results.gate import Gate
from harness.results.record import Verdict, gravest
from records import audit, record, scope


def gate(least=100, **counts):
    return Gate(Counter({Verdict(name): count for name, count in counts.items()}), least)


def test_crashes_and_hangs_count_and_accepted_mutants_do_not():
    summary = gate(killed=1, crashed=2, hung=3, survived=2, accepted=9).summary
    assert summary == "kill rate 75% (1 killed + 2 crashed + 3 hung of 8), gate 100%"


@pytest.mark.parametrize("counts", [{}, {"accepted": 3}])
def test_nothing_judged_fails_any_gate(counts):
    assert not gate(0, **counts).passed


def test_one_survivor_in_thousands_is_not_rounded_away():
    almost = gate(killed=99_999, survived=1)
    assert not almost.passed
    assert "99.9%" in almost.summary


def test_a_rate_exactly_at_the_gate_passes():
    assert gate(99.9, killed=999, survived=1).passed


def test_a_blocked_mutant_counts_against_the_gate():
    assert gate(killed=1, blocked=1).kill_rate == 50


def test_the_state_follows_the_gate():
    assert (gate(killed=1).state, gate(survived=1).state) == ("pass", "mismatch")


def test_only_a_shard_may_have_nothing_to_judge():
    empty, shard = gate(), Gate(Counter(), 100, others_hold_mutants=True)
    assert (empty.passed, empty.kill_rate, empty.summary) == (
        False,
        0,
        "there was no mutant to judge, so nothing was tested",
    )
    assert (shard.passed, shard.summary) == (True, "this shard has no mutant to judge")


def test_a_refusal_prevails_over_a_kill_and_a_kill_over_the_rest():
    order = ["blocked", "killed", "crashed", "hung", "survived"]
    assert [gravest(map(Verdict, reversed(order[start:]))) for start in range(6)] == [*order, "survived"]
    assert Verdict.ACCEPTED == "accepted"


def test_the_survivors_of_a_baseline_do_not_count():
    counts = Counter({Verdict.KILLED: 3, Verdict.SURVIVED: 1002})
    assert [Gate(counts, 100, old=old).passed for old in (1002, 1001, None)] == [True, False, False]
    assert [Gate(counts, 75, old=old).passed for old in (1001, 1000)] == [True, False]
    assert Gate(counts, 100, old=1001).summary == (
        "1 new survivor; kill rate 0.2% (3 killed + 0 crashed + 0 hung of 1005), "
        "gate 100%, not counting 1,001 old survivors"
    )
    assert Gate(counts, 100, old=0).summary.endswith("of 1005), gate 100%")


def test_a_change_with_nothing_to_mutate_passes():
    unchanged = Gate(Counter(), 100, is_narrowed=True)
    assert (unchanged.passed, unchanged.summary) == (True, "the change holds nothing to mutate")


@pytest.mark.parametrize(("untested", "told"), [(0, "0 mutants"), (1, "1 mutant")])
def test_an_audit_that_stopped_is_incomplete_whatever_its_kill_rate(untested, told):
    stopped = audit(record("m"), record("n", "survived"), min_kill_rate=0, stopped="why", untested=untested)
    assert (stopped.gate.passed, stopped.gate.state, stopped.is_partial) == (False, "incomplete", bool(untested))
    assert stopped.gate.summary == f"{told} not tested, and 1 of 2 detected"


def sampled(**counts):
    return replace(gate(**counts), sampled_from=28_180)


@pytest.mark.parametrize(
    ("killed", "survived", "interval"),
    # Newcombe, "Two-sided confidence intervals for the single proportion" (1998), table II, method 3.
    [(81, 182, (25.5, 36.6)), (15, 133, (6.2, 16.0)), (0, 20, (0, 16.1)), (1, 28, (0.6, 17.2)), (20, 0, (83.9, 100))],
)
def test_a_sample_has_wilsons_interval(killed, survived, interval):
    assert sampled(killed=killed, survived=survived).interval == interval


def test_only_a_sample_with_verdicts_has_an_interval():
    assert (gate(killed=1).interval, sampled(accepted=1).interval) == (None, None)
    assert sampled(survived=20).summary == (
        "kill rate 0% (0 killed + 0 crashed + 0 hung of 20), gate 100%; "
        "that is a sample, and the rate of all 28,180 is 0% to 16.1% (95% interval)"
    )
    assert audit(record("m"), scope=replace(scope(), sampled_from=9)).gate.sampled_from == 9
