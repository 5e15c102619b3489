"""A mutant's way to its verdict, against a runner that starts no process."""

from dataclasses import replace

import pytest
from fakes import KILLS, FakeRunner, candidate, on_mutant

from harness.project.clean_run.coverage import Stage
from harness.project.running.judge import OriginalFails, Passed, judge, judge_once, judge_plainly
from harness.project.running.records import Result, Shown, Trial, detected_record, with_row
from harness.project.running.schedule import Guesses
from harness.results.record import Failure, Record, Verdict


def judged(tests="abc", guesses="", stage=None, **behaviours):
    """Return the verdict with the tests that show it, and the processes."""
    runner = FakeRunner(**behaviours)
    outcome = judge(candidate(tests, stage), guesses, runner)
    if isinstance(outcome, Passed):
        return "passed", runner.log
    return f"{outcome.verdict}{'' if outcome.shown_by is None else ' by ' + ''.join(outcome.shown_by)}", runner.log


def test_a_first_test_that_kills_is_repeated_and_controlled_in_its_process():
    assert judged(a=KILLS) == ("killed by a", ["collected: A A a", "import: a"])


def test_a_guess_goes_first():
    assert judged(guesses="c", a=KILLS, c=KILLS)[0] == "killed by c"
    assert judged(guesses="b") == ("passed", ["collected: BAC"])


def test_a_later_killer_is_tried_alone_in_a_new_process():
    assert judged(b=KILLS) == ("killed by b", ["collected: AB", "collected: B b", "import: b"])


def test_a_property_whose_examples_depend_on_the_collection_must_kill_where_it_alone_is_collected():
    assert judged("p", p=KILLS) == ("killed by p", ["collected: P P p", "import: p", "import: P", "import: p"])
    with_the_suite = judged("p", suite="p", p=lambda now: now.is_mutated and now.stage is not Stage.IMPORT and "killed")
    assert with_the_suite[0] == "killed by "


def test_a_process_that_dies_must_do_so_in_a_new_pytest_too():
    assert judged("x", x=on_mutant("crashed")) == ("crashed by x", ["collected: X", "start: X", "start: x", "start: x"])
    in_forks = judged("x", suite="x", x=lambda now: now.is_mutated and now.stage is not Stage.START and "crashed")
    assert in_forks[0] == "survived"


def test_a_death_that_needs_earlier_tests_is_shown_with_them_in_a_new_pytest():
    verdict, log = judged("ax", x=lambda now: now.is_mutated and "a" in now.before and "crashed")
    assert (verdict, log[1:3]) == ("crashed by ax", ["start: X", "start: AX"])


def test_a_command_runs_to_the_end_of_its_session():
    runner = FakeRunner("a", end=lambda now: now.ends_session and "crashed")
    assert judge_once(candidate("a"), runner).verdict == "crashed"


def test_a_command_runs_once_from_the_start():
    failing, passing = FakeRunner("a", a=KILLS), FakeRunner("a")
    killed, survived = (judge_once(candidate("a"), runner) for runner in (failing, passing))
    assert (killed.verdict, killed.shown_by, killed.ran, failing.log) == ("killed", (), ("a",), ["start: A"])
    assert (survived, passing.log) == (Record(mutant_id="m", verdict=Verdict.SURVIVED, tried=1), ["start: A"])


def test_a_kill_says_what_failed_and_what_was_met():
    assert judge(candidate("abc"), "", FakeRunner(b=KILLS)) == Record(
        mutant_id="m",
        verdict=Verdict.KILLED,
        tried=2,
        shown_on=1,
        failures={"b": Failure(Verdict.KILLED, "b killed")},
        ran=("a", "b"),
        shown_by=("b",),
    )


def test_a_mutant_that_passes_its_tests_awaits_the_whole_suite():
    [record] = judge(candidate("bc"), "", FakeRunner())
    assert (record, record.seconds) == (Record(mutant_id="m", verdict=Verdict.SURVIVED, tried=2, ran=("b", "c")), 1)
    assert judged(tests="") == ("passed", [])


def test_one_that_runs_at_import_meets_the_guesses_and_then_the_whole_suite():
    assert judged(None, "c") == ("survived", ["import: C", "import: ABCD"])
    assert judged(None, "c", c=KILLS) == ("killed by c", ["import: C C", "import: c", "import: c"])
    record = judge(candidate(), "", FakeRunner())
    assert (record.ran, record.tried) == (None, 4)


def test_where_no_session_can_be_swapped_into_the_guesses_are_collected_apart():
    assert judged(guesses="b", stage=Stage.IMPORT) == ("passed", ["import: B", "import: AC"])


def test_a_test_that_cannot_run_twice_is_repeated_and_controlled_in_new_processes():
    assert judged(a=lambda now: now.is_mutated and not now.before and "killed")[1][:2] == [
        "collected: A A",
        "collected: A a",
    ]
    assert judged(a=lambda now: (now.is_mutated or now.before) and "killed") == (
        "killed by a",
        ["collected: A A a", "collected: a", "import: a"],
    )


def test_a_killer_that_needs_the_tests_before_it_is_shown_with_them():
    behaviours = {"b": lambda now: now.is_mutated and "a" in now.before and "killed"}
    verdict, log = judged(**behaviours)
    assert (verdict, log[1:3]) == ("killed by ab", ["collected: B", "import: AB"])
    assert judge(candidate("abc"), "", FakeRunner(**behaviours)).needs == (("a",), ("b",))
    assert judged(None, **behaviours)[0] == "killed by "


def test_a_test_that_fails_alone_on_any_code_kills_nothing_and_the_search_goes_on():
    def needy(now):
        return "d" not in now.before and "killed"

    assert judged(a=needy)[0] == "passed"
    assert judged(a=needy, c=KILLS)[0] == "killed by c"
    assert judged(b=needy, c=KILLS)[0] == "killed by c"


def test_a_control_that_passes_only_because_the_test_has_run_before_proves_nothing():
    assert judged(a=lambda now: len(now.before) != 2 and "killed")[0] == "passed"


def test_a_checkpoint_on_which_the_original_fails_too_proves_nothing():
    verdict, log = judged(a=lambda now: now.stage is Stage.COLLECTED and "killed")
    assert (verdict, log[-1]) == ("survived", "start: ABCD")


def test_a_failure_in_a_teardown_is_shown_again_with_the_end_of_the_session():
    def in_teardown(now):
        return now.is_mutated and (now.is_hasty or now.ends_session) and "killed"

    assert judged("ta", t=in_teardown)[0] == "killed by t"


def test_a_test_that_does_not_end_waits_while_others_look_for_a_kill():
    verdict, log = judged(a=on_mutant("hung"), b=KILLS)
    assert (verdict, log[:2]) == ("killed by b", ["collected: A", "collected: B B b"])


def test_a_hang_has_used_up_the_full_limit_and_has_a_control():
    runner = FakeRunner(a=on_mutant("hung"))
    record = judge(candidate("ab"), "", runner)
    assert runner.log == ["collected: A", "collected: B", "collected: A", "collected: a", "import: a"]
    assert (record.verdict, record.detail, record.needs, record.seconds) == ("hung", "a hung", (("a",),), 2)


def test_a_slow_test_is_not_hung():
    assert judged(a=lambda now: now.is_hasty and now.is_mutated and "hung")[0] == "survived"


def test_after_three_lost_processes_the_search_ends():
    verdict, log = judged("abcd", **dict.fromkeys("abc", on_mutant("hung")), d=KILLS)
    assert (verdict, log[:4]) == ("hung by a", ["collected: A", "collected: B", "collected: C", "collected: A"])


def test_tests_that_were_not_come_to_are_left_to_the_whole_suite():
    needy = dict.fromkeys("abc", lambda now: now.stage is not Stage.START and "killed")
    verdict, log = judged("abcd", **needy)
    assert (verdict, log[-1]) == ("survived", "start: ABCD")


def test_the_gravest_of_the_postponed_failures_is_tried_first_and_a_refusal_last():
    assert judged(a=on_mutant("blocked"), b=on_mutant("hung"), c=on_mutant("crashed"))[0] == "crashed by c"
    record = judge(candidate("a"), "", FakeRunner(a=on_mutant("blocked")))
    assert (record.verdict, record.shown_by, record.needs, record.detail) == ("blocked", None, (), "a blocked")


def test_a_failed_import_is_shown_by_a_test_that_it_keeps_from_loading():
    runner = FakeRunner(collection=on_mutant("crashed"))
    record = judge(candidate(), "a", runner)
    assert (record.verdict, record.shown_by, record.needs) == ("crashed", ("b",), (("b", "c", "d"),))
    assert (record.failures, record.shown_on, len(runner.log)) == ({}, 0, 4)


def test_a_failure_at_the_end_of_the_session_is_shown_by_the_whole_suite():
    assert judged(None, end=on_mutant("crashed")) == (
        "crashed by ",
        ["import: ABCD", "start: ABCD", "start: ABCD", "start: abcd"],
    )


def test_a_failure_that_does_not_come_again_is_no_kill():
    record = judge_plainly(candidate(), FakeRunner(b=lambda now: now.process == 0 and "killed"))
    assert (record.verdict, record.detail) == ("survived", "failed once in b, but not when that was repeated")
    record = judge_plainly(candidate(), FakeRunner(end=lambda now: now.process == 0 and "crashed"))
    assert record.detail.startswith("failed once in the session")
    assert judged(a=lambda now: now.process == 0 and not now.before and "killed")[0] == "survived"


def test_if_the_original_fails_the_whole_suite_there_is_no_verdict():
    with pytest.raises(OriginalFails) as raised:
        judge(candidate(), "", FakeRunner(b=lambda now: "killed"))
    assert raised.value.failure.test == "b"


def test_a_server_can_be_restored_after_each_plain_run():
    runner = FakeRunner(a=lambda now: now.ends_session and KILLS(now))
    judge_plainly(candidate(), runner, lambda: runner.log.append("restored"))
    assert runner.log == ["start: A", "restored", "start: A", "restored", "start: abcd"]


def test_a_case_that_pytest_knows_by_another_id_is_named_by_its_function():
    trial = Trial((Result("t[1]", Verdict.KILLED),), renamed=frozenset({"t[1]", "t[2]"}))
    assert detected_record(candidate(), [], Shown(("s[1]", "t[2]", "t[1]"), trial)).shown_by == ("s[1]", "t")


def test_a_row_adds_the_other_killers_and_claims_nothing_of_a_test_that_was_stopped():
    record = judge(candidate("abc"), "", FakeRunner(a=KILLS))
    verdicts = zip("abbcdef", ["killed", "killed", "killed", "hung", "survived", "crashed", "blocked"], strict=True)
    results = tuple(Result(test, Verdict(verdict), "in the row", examples=(1, 9)) for test, verdict in verdicts)
    row = with_row(record, [Trial(results[:4], tuple("defg"), seconds=2), Trial(results[4:], ("g",))])
    assert (list(row.kills), row.shown_on, row.shown_by) == (["a", "b"], 2, ("a",))
    assert row.failures["b"] == Failure(Verdict.KILLED, "in the row", 2, (1, 9))
    assert (row.ran, row.tried, row.untried, row.seconds) == (tuple("abde"), 4, tuple("cfg"), 3)


def test_a_row_keeps_the_confirmed_failure():
    record = judge(candidate("a"), "", FakeRunner(a=on_mutant("hung")))
    for verdict in (Verdict.HUNG, Verdict.CRASHED, Verdict.SURVIVED):
        row = with_row(record, [Trial((Result("a", verdict),))])
        assert (row.failures, row.ran, row.untried) == (record.failures, ("a",), ())


def kill(test, shown_by=None):
    failures = {test: Failure(Verdict.KILLED, "")}
    return Record(mutant_id="", verdict=Verdict.KILLED, tried=1, failures=failures, shown_by=shown_by or (test,))


def test_its_own_last_killer_goes_first_and_then_the_latest_of_its_neighbours():
    guesses = Guesses("abcde")
    for record in (kill("a"), kill("b"), kill("c"), kill("a"), kill("e", ("d", "e"))):
        guesses.learn_from(record)
    assert (guesses.of(candidate("abde"), "d"), guesses.of(candidate("bc"), None)) == (list("dab"), list("cb"))


def test_a_mutant_that_runs_at_import_also_gets_the_other_cases_of_the_latest_killers():
    guesses = Guesses([f"{name}[{case}]" for name in "abcd" for case in range(2)])
    for name in "dcba":
        guesses.learn_from(kill(f"{name}[1]"))
    assert guesses.of(candidate(), None) == ["a[1]", "b[1]", "c[1]", "d[1]", "a[0]", "b[0]", "c[0]"]


def test_guesses_are_few_and_can_be_turned_off(monkeypatch):
    guesses = Guesses(tests := [f"a[{case}]" for case in range(300)])
    for test in tests[:20]:
        guesses.learn_from(kill(test))
    assert [len(guesses.of(each, None)) for each in (candidate(tests), candidate())] == [12, 200]
    monkeypatch.setenv("HARNESS_WITHOUT", "neighbours-killers")
    (guesses := Guesses("a")).learn_from(kill("a"))
    assert guesses.of(candidate("a"), None) == []


def test_the_first_failure_of_the_gravest_kind_is_the_evidence():
    cases = [("crashed", "died", 1), ("killed", "first", 2), ("killed", "second", 3)]
    results = tuple(Result("a", Verdict(verdict), evidence, examples=(n, 9)) for verdict, evidence, n in cases)
    assert with_row(kill("a"), [Trial(results)]).failures == {"a": Failure(Verdict.KILLED, "first", 2, (2, 9))}


def test_a_failure_of_the_session_after_a_kill_changes_nothing():
    trial = Trial((Result("a", Verdict.KILLED), Result(None, Verdict.CRASHED)))
    record = detected_record(candidate(), [], Shown(("a",), trial))
    assert (record.verdict, record.needs, record.failures) == ("killed", None, {"a": Failure(Verdict.KILLED, "")})


def test_the_first_test_of_the_whole_suite_is_shown_alone_in_a_process_that_can_go_on():
    assert judged(None, a=KILLS)[1][:2] == ["import: A", "import: A"]


def test_a_survivor_counts_the_tests_that_reach_it_although_one_was_of_no_use():
    [record] = judge(candidate("ab"), "", FakeRunner())
    assert (record.tried, judge_plainly(candidate("ab"), FakeRunner()).tried) == (2, 2)


def test_only_a_test_that_kills_alone_is_worth_guessing():
    guesses = Guesses("a")
    for record in (replace(kill("a"), verdict=Verdict.HUNG), replace(kill("a"), shown_by=None)):
        guesses.learn_from(record)
    assert guesses.of(candidate("a"), None) == []
