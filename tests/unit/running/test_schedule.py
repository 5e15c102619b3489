"""What happens to a mutant, on a runner that only pretends to run tests."""

from dataclasses import replace
from itertools import count, groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import BaselineError, IncompleteError, UsageError
from harness.project.clean_run.coverage import Candidate, Recheck, Stage
from harness.project.running.judge import Unsuited, judge
from harness.project.running.records import Rules
from harness.project.running.schedule import Passed
from harness.project.running.trial import Purpose, Result, Trial
from harness.results.record import Failure
from harness.results.verdict import Verdict
from harness.runtime.budget import MOST_LOSSES
from records import mutant, record

SUITE = tuple("abcdef")
KILLED, HUNG, CRASHED, BLOCKED = Verdict.KILLED, Verdict.HUNG, Verdict.CRASHED, Verdict.BLOCKED


class FakeRunner:
    """`behaviour(name, test, process)` gives a test's verdict, a `Result`, or None for a pass.

    `name` is the mutant's, or "" for the original, and `test` is None for the import and "." for the session's end.
    `process` lists the pairs of a name and a test that the process has run. `log` has a line for each trial.
    """

    def __init__(self, behaviour, suite=SUITE):
        self._behaviour, self._suite, self._numbers = behaviour, suite, count(1)
        self._start, self._process, self._number, self._is_spent = None, [], 0, True
        self.log, self.requests, self.distrusted = [], [], []

    def run(self, candidate, request):
        start, name = candidate.start, "" if request.purpose is Purpose.CONTROL else candidate.mutant.id
        is_new = request.purpose is not Purpose.REPEAT and (self._is_spent or request.needs_new_process)
        if is_new := is_new or start != self._start:
            self._start, self._process, self._number = start, [], next(self._numbers)
            self._is_spent = candidate.stage is not Stage.TEST or candidate.is_remembered
        self.stage = candidate.stage
        tests, results, untried, is_alive = request.tests, [], (), candidate.stage is not Stage.START
        steps = [None, *self._suite, "."] if tests is None else [None, *tests]
        for index, test in enumerate(steps):
            found = self._behaviour(name, test, self._process) or Verdict.SURVIVED
            self._process.append((name, test))
            if isinstance(found, Verdict):
                found = Result(test if test != "." else None, found, f"{found} in {test}")
            results += [found] if found.test or found.verdict is not Verdict.SURVIVED else []
            self._is_spent |= found.leaks
            if found.verdict not in (KILLED, Verdict.SURVIVED):
                untried, is_alive = tuple(each for each in steps[index + 1 :] if test and each != "."), False
                break
            if found.verdict is KILLED and (
                self.first_kill or request.purpose.name in ("IN_ORDER", "REPEAT", "CONTROL")
            ):
                break
        self._is_spent |= not is_alive or request.purpose is Purpose.CONTINUE
        trial = Trial(request.purpose, tuple(results), untried, process=self._number, was_new=is_new, seconds=1)
        shown = "".join(trial.tests[: trial.results.index(trial.failures[0]) + 1] if trial.failures else trial.tests)
        is_in_order = "".join(self._suite[candidate.position :]).startswith(shown)
        self.requests.append(request)
        self.log.append(f"{name or '-'} {request.purpose.name.lower()} {''.join(trial.tests)} #{self._number}")
        return replace(trial, is_in_order=is_in_order, is_alive=is_alive, is_reusable=not self._is_spent)

    def distrust(self, test):
        self.distrusted.append(test)
        self._is_spent = True


def swapped(name="m", tests="bd", position=1, preparing="", lines=()):
    return Candidate(mutant(name), Stage.TEST, position, tuple(tests), frozenset(preparing), lines)


def imported(name="m", stage=Stage.IMPORT):
    return Candidate(mutant(name), stage)


def judged(behaviour, *candidates, first_kill=True, leaking="", setting_up="", suite=SUITE, **more):
    runner = behaviour if isinstance(behaviour, FakeRunner) else FakeRunner(behaviour, suite)
    runner.first_kill = first_kill
    rules = Rules(suite, suite, frozenset(leaking), frozenset(setting_up), first_kill, **more)
    return list(judge(candidates or [swapped()], runner, rules)), runner


def mutants_do(**verdicts):
    return lambda name, test, process: name and verdicts.get(test)


def leak(test, verdict=Verdict.SURVIVED):
    return Result(test, verdict, "left it", leaks=True)


def test_a_kill_is_repeated_and_controlled_in_one_process_that_serves_the_next_mutant_too():
    records, runner = judged(mutants_do(b=KILLED), swapped("m"), swapped("n"))
    assert runner.log == ["m search b #1", "m repeat b #1", "n search b #1", "n repeat b #1", "- control b #1"]
    first = min(records, key=lambda each: each.mutant_id)
    assert (first.mutant_id, first.verdict, first.tried, first.shown_on) == ("m", KILLED, 1, 1)
    assert (first.failures, first.needs) == ({"b": Failure(KILLED, "killed in b")}, (("b",),))
    assert (first.ran, first.detail, first.seconds) == (("b",), None, 1)
    assert [each.killer for each in runner.requests[:2]] == [None, "b"]


def test_a_kill_after_a_skipped_test_is_shown_again_with_none_skipped():
    [record], runner = judged(mutants_do(d=KILLED))
    assert (record.verdict, runner.log) == (KILLED, ["m search bd #1", "m in_order bcd #1", "- control bd #1"])
    assert (runner.requests[1].killer, runner.requests[1].hung) == ("d", False)


def test_a_mutant_that_a_skipped_test_hides_starts_again_and_survives():
    [record], runner = judged(
        lambda name, test, process: name and test == "d" and (name, "c") not in process and KILLED
    )
    assert (record.verdict, record.ran, record.tried, record.needs) == (Verdict.SURVIVED, None, 6, ())
    assert runner.log[-1] == "m search abcdef #2"


def test_a_skipped_test_that_fails_first_has_it_start_again():
    [record], runner = judged(mutants_do(c=KILLED, d=KILLED))
    assert (list(record.kills), runner.stage) == (["c"], Stage.IMPORT)


@pytest.mark.parametrize(
    ("candidate", "behaviour", "may_share"),
    [
        (swapped(), mutants_do(), True),
        (swapped(), mutants_do(b=leak("b")), False),
        (swapped(tests="bcd", preparing="c"), mutants_do(c=leak("c")), True),
        (swapped(lines=None), mutants_do(), False),
    ],
)
def test_a_pass_awaits_the_whole_suite_and_shares_that_run_only_if_it_left_nothing(candidate, behaviour, may_share):
    [passed], runner = judged(behaviour, candidate)
    assert (type(passed), passed.may_share, len(runner.log)) == (Passed, may_share, 1)
    assert (passed.record.verdict, passed.record.ran, passed.record.tried) == (Verdict.SURVIVED, ("b", "d"), 2)


def test_what_an_earlier_mutant_left_unseen_kills_no_other():
    def behaviour(name, test, process):
        return test == "b" and (name == "m" or ("m", "b") in process) and KILLED

    records, runner = judged(behaviour, swapped("m"), swapped("n"))
    assert ({each.mutant_id: each.verdict for each in records}, runner.distrusted) == (
        {"m": KILLED, "n": Verdict.SURVIVED},
        ["b"],
    )


def test_a_kill_in_a_used_process_that_is_then_lost_is_shown_again_beside_its_control():
    def behaviour(name, test, process):
        return test == "b" and name and (leak("b", KILLED) if name == "o" else KILLED)

    records, runner = judged(behaviour, *map(swapped, "mno"))
    assert [each.mutant_id for each in records] == ["m", "n", "o"]
    assert runner.log[4:6] == ["o search b #1", "- control b #2"]
    assert runner.log[6:] == ["n in_order b #2", "- control b #2", "o in_order b #3", "- control b #4"]


def test_a_trial_that_would_spend_the_process_waits_until_the_controls_have_had_it():
    def behaviour(name, test, process):
        return test == {"m": "b", "n": "b", "o": "d"}.get(name, "") and KILLED

    for names, order in (("mno", "mno-o-"), ("mo", "mo-")):
        _, runner = judged(behaviour, *map(swapped, names), leaking="c")
        assert "".join(name for name, _ in groupby(line[0] for line in runner.log)) == order
        assert any(each.needs_new_process for each in runner.requests)


def test_if_controls_keep_spoiling_the_process_the_kill_gets_a_new_one():
    def behaviour(name, test, process):
        return (test == "b" and KILLED) if name else test == "b" and leak("b")

    class Forgetful(FakeRunner):
        def run(self, candidate, request):
            trial = super().run(candidate, request)
            self._is_spent = False
            return replace(trial, process=-1) if request.purpose is Purpose.CONTROL else trial

    records, runner = judged(Forgetful(behaviour), swapped("m"), swapped("n"))
    assert [each.verdict for each in records] == [KILLED] * 2
    assert [each.needs_new_process for each in runner.requests if each.purpose is Purpose.IN_ORDER] == [False, True]


def test_work_that_may_be_remembered_always_gets_a_new_process():
    _, runner = judged(mutants_do(d=KILLED), swapped(lines=None))
    assert [each.needs_new_process for each in runner.requests] == [True, True, False]


def test_a_test_that_passes_the_second_time_in_its_process_is_tried_in_order():
    [record], runner = judged(
        lambda name, test, process: name and test == "c" and (name, "c") not in process and KILLED, imported()
    )
    assert (record.verdict, runner.log) == (
        KILLED,
        ["m search abc #1", "m repeat c #1", "m in_order abc #2", "- control abc #3"],
    )
    assert runner.requests[2].tests is None


def test_the_matrix_goes_on_after_a_hang_with_less_time():
    [record], runner = judged(mutants_do(b=HUNG, d=KILLED, f=KILLED), swapped(tests="bdf"), first_kill=False)
    assert runner.log == ["m search b #1", "m continue df #2", "m in_order b #3", "- control bdf #4"]
    assert [(each.hung, each.needs_new_process) for each in runner.requests[1:3]] == [(True, True)] * 2
    assert (record.verdict, record.shown_on, record.needs, record.seconds) == (KILLED, 2, (("b",),), 2)
    assert not judged(mutants_do(b=CRASHED), first_kill=False)[1].requests[1].hung


@pytest.mark.parametrize(
    ("result", "options", "tried"),
    [
        (Result("", HUNG, stalled=True), {}, 2),
        (Result("", CRASHED), {}, MOST_LOSSES),
        (Result("", BLOCKED), {}, 1),
        (Result("", CRASHED), {"first_kill": True}, 1),
        (Result("", CRASHED), {"stage": Stage.START}, 1),
    ],
)
def test_it_does_not_go_on_for_ever(result, options, tried):
    suite = tuple(map(chr, range(65, 95)))
    [record], _ = judged(
        lambda name, test, process: name and test and result._replace(test=test, evidence="why"),
        imported(stage=options.get("stage", Stage.IMPORT)),
        first_kill=options.get("first_kill", False),
        suite=suite,
    )
    assert (record.verdict, record.tried, record.untried, record.detail) == (
        result.verdict,
        tried,
        suite[tried:],
        "why",
    )


def test_a_refusal_that_does_not_come_again_is_no_verdict():
    def behaviour(name, test, process):
        return name and test == "d" and (KILLED if (name, "c") in process else BLOCKED)

    assert judged(behaviour)[0][0].verdict is KILLED


@pytest.mark.parametrize(
    ("step", "control", "needs"), [(None, "", ()), (".", "abcdef", tuple(zip(SUITE, strict=True)))]
)
def test_a_failure_outside_the_tests_has_a_control_that_goes_as_far(step, control, needs):
    [record], runner = judged(lambda name, test, process: name and test == step and CRASHED, imported())
    assert (record.verdict, record.needs, runner.log[-1]) == (CRASHED, needs, f"- control {control} #3")
    assert runner.requests[-1].tests == (None if step else ())


def test_a_file_that_cannot_be_collected_needs_one_of_its_tests():
    class Broken(FakeRunner):
        def run(self, candidate, request):
            return replace(super().run(candidate, request), uncollected=("e", "f"))

    [record], _ = judged(Broken(lambda name, test, process: name and CRASHED), imported())
    assert record.needs == (("e", "f"),)


def test_one_control_serves_for_every_start_of_it_and_no_other():
    def behaviour(name, test, process):
        return test in {"m": "b", "n": "bc", "o": "bd", "p": "bd"}.get(name, "") if test else None

    candidates = [swapped(name, tests) for name, tests in zip("mnop", ("b", "bc", "bd", "bd"), strict=True)]
    _, runner = judged(lambda *all: behaviour(*all) and KILLED, *candidates, first_kill=False)
    assert [line for line in runner.log if "control" in line] == ["- control bc #1", "- control bd #1"]


def test_a_control_of_the_whole_suite_serves_only_its_like():
    steps = {"m": ".", "n": "b", "o": "."}
    _, runner = judged(lambda name, test, _: name and test == steps[name] and CRASHED, *map(imported, "mno"))
    assert [each.tests for each in runner.requests if each.purpose is Purpose.CONTROL] == [("a", "b"), None]


def test_a_control_that_fails_serves_only_those_with_the_same_tests():
    def behaviour(name, test, process):
        return (
            test and test in {"m": "b", "n": "bd", "o": "bd", "": "d"}[name] and runner.stage is Stage.TEST and KILLED
        )

    runner = FakeRunner(behaviour)
    found, _ = judged(runner, swapped("m", "b"), swapped("n"), swapped("o"), first_kill=False)
    assert ([each.verdict for each in found], runner.distrusted) == ([KILLED, *[Verdict.SURVIVED] * 2], ["d"])


def test_a_second_control_counts_as_much_as_the_first():
    def behaviour(name, test, process):
        is_spoilt = not name and process[:2] == [("", None), ("", "b")] and len(process) > 2
        return (
            test == "b"
            and runner.stage is Stage.TEST
            and (leak("b", KILLED) if name == "o" else (name or is_spoilt) and KILLED)
        )

    runner = FakeRunner(behaviour)
    found, _ = judged(runner, *map(swapped, "mno"))
    assert {each.mutant_id: each.verdict for each in found} == {"m": KILLED, "n": Verdict.SURVIVED, "o": KILLED}


def test_with_several_failures_it_is_the_first_that_is_shown_again():
    [record], runner = judged(mutants_do(d=KILLED, e=HUNG), swapped(tests="bdef"), first_kill=False)
    assert runner.log == ["m search bde #1", "m continue f #2", "m in_order bcd #3", "- control bde #3"]
    assert [(each.hung, each.killer) for each in runner.requests[1:3]] == [(True, None), (False, "d")]
    assert (record.verdict, record.tried, record.needs) == (KILLED, 4, (("d",),))


def test_a_refusal_after_a_kill_ends_the_search_and_is_the_verdict():
    [record], _ = judged(mutants_do(b=KILLED, d=BLOCKED), swapped(tests="bdf"), first_kill=False)
    assert (record.verdict, record.detail, record.untried) == (BLOCKED, "blocked in d", ("f",))


def test_a_killer_that_leaves_state_is_not_repeated_in_that_state():
    assert judged(mutants_do(b=leak("b", KILLED)))[1].log == ["m search b #1", "m in_order b #2", "- control b #3"]


def test_a_test_that_does_not_reach_the_mutant_counts_as_tried_only_if_it_fails():
    [record], _ = judged(mutants_do(d=KILLED), swapped(tests="bcde", preparing="cde"), first_kill=False)
    assert record.tried == 2


def test_a_test_that_the_original_skips_counts_as_tried_only_if_it_fails():
    runner = FakeRunner(mutants_do(d=KILLED))
    runner.first_kill = True
    [found] = judge([imported()], runner, Rules(SUITE, tuple("ac"), frozenset(), frozenset(), first_kill=True))
    assert (found.ran, found.tried) == (tuple("acd"), 3)


def test_an_error_of_the_runner_is_not_taken_for_doubt():
    with pytest.raises(ZeroDivisionError):
        judged(FailsOnce(mutants_do()))


class FailsOnce(FakeRunner):
    def run(self, candidate, request):
        return 1 / 0 if candidate.stage is Stage.TEST else super().run(candidate, request)


@pytest.mark.parametrize(("without", "controls"), [("", 1), ("shared-controls", 2)])
def test_controls_are_not_shared_where_that_is_turned_off(without, controls, monkeypatch):
    monkeypatch.setenv("HARNESS_WITHOUT", without)
    assert sum("control" in line for line in judged(mutants_do(b=KILLED), *map(swapped, "mn"))[1].log) == controls


def test_checkpoints_are_visited_in_order_and_the_earlier_stages_last():
    found, _ = judged(mutants_do(), imported("i"), swapped("late", "d", 3), swapped("early"))
    assert [getattr(each, "record", each).mutant_id for each in found] == ["early", "late", "i"]


@pytest.mark.parametrize("purpose", [Purpose.SEARCH, Purpose.CONTROL])
def test_an_unsuited_checkpoint_sends_it_to_an_earlier_one(purpose):
    class Unfit(FakeRunner):
        def run(self, candidate, request):
            if candidate.stage is Stage.TEST and request.purpose is purpose:
                raise Unsuited
            return super().run(candidate, request)

    [record], _ = judged(Unfit(mutants_do(b=KILLED)))
    assert (record.verdict, record.ran) == (KILLED, ("a", "b"))


def test_a_failure_that_never_comes_again_is_no_kill():
    failures = iter([KILLED])
    [record], _ = judged(
        lambda name, test, _: name and test == "b" and next(failures, None), imported(stage=Stage.START)
    )
    assert (record.verdict, record.failures, record.needs, record.shown_on) == (Verdict.SURVIVED, {}, (), 0)
    assert record.detail == "failed once in b, but not when that was repeated"


def test_from_the_start_a_failure_in_another_test_repeats_a_kill():
    killers = iter("cb")

    def behaviour(name, test, process):
        behaviour.killer = next(killers) if name and not test else getattr(behaviour, "killer", "")
        return name and test == behaviour.killer and KILLED

    assert list(judged(behaviour, imported(stage=Stage.START))[0][0].kills) == ["c"]


@pytest.mark.parametrize(
    ("result", "error", "phrase"),
    [
        (Result("b", KILLED, "it failed"), BaselineError, "b is flaky.* after mutant m: it failed"),
        (Result("b", HUNG, "stalled"), IncompleteError, "stalled too, in b"),
        (Result(None, BLOCKED, "tried to write to x"), UsageError, "in the suite .* add --allow-write PATH$"),
        (Result("b", BLOCKED, "tried to connect to x"), UsageError, "add --allow-connect ADDRESS$"),
    ],
)
def test_where_the_original_fails_too_there_is_no_verdict(result, error, phrase):
    runner = FakeRunner(lambda name, test, process: test == "b" and result)
    with pytest.raises(error, match=phrase):
        judged(runner, imported())
    assert sum("control" in line for line in runner.log) == (6 if result.verdict is KILLED else 2)


def test_a_control_that_fails_in_only_some_new_processes_is_flaky_at_once():
    controls = iter([None, KILLED, None])
    runner = FakeRunner(
        lambda name, test, process: test == "b" and (KILLED if name or len(process) > 1 else next(controls))
    )
    with pytest.raises(BaselineError, match="b is flaky"):
        judged(runner)
    assert runner.stage is Stage.TEST


@pytest.mark.parametrize(
    ("behaviour", "options", "needs"),
    [
        (mutants_do(c=KILLED, e=KILLED), {"setting_up": "a"}, ["ce"]),
        (mutants_do(b=leak("b"), d=KILLED, e=KILLED), {"setting_up": "ae"}, ["de", "b", "a"]),
        (mutants_do(c=KILLED, e=Result("e", KILLED, in_teardown=True)), {"setting_up": "d"}, ["ce", "d"]),
        (mutants_do(b=leak("b"), d=KILLED), {"leaking": "b", "setting_up": "a"}, ["d", "a"]),
        (mutants_do(b=KILLED, c=leak("c"), d=KILLED), {}, ["b"]),
        (mutants_do(b=KILLED, c=leak("c", KILLED), d=KILLED), {}, ["b"]),
        (mutants_do(b=KILLED, c=leak("c"), d=KILLED), {"leaking": "c"}, ["bd"]),
        (mutants_do(b=KILLED, d=HUNG), {}, ["b"]),
    ],
)
def test_a_killer_needs_the_tests_that_leave_state_because_of_the_mutant(behaviour, options, needs):
    [record], _ = judged(behaviour, swapped(tests="bcde"), first_kill=False, **options)
    assert ["".join(group) for group in record.needs] == needs


def test_a_killer_of_remembered_work_needs_the_test_that_sets_up_the_fixture():
    [record], _ = judged(mutants_do(d=KILLED), swapped(tests="bcd", preparing="cd", lines=None), setting_up="b")
    assert (record.needs, record.tried) == ((("d",), ("b",)), 2)


@pytest.mark.parametrize("stage", [Stage.IMPORT, Stage.TEST])
def test_a_killer_needs_all_tests_before_it_where_state_has_gone_unseen(stage):
    candidate = Candidate(mutant("m"), stage, leaks_unseen=True).earlier()
    assert judged(mutants_do(c=KILLED, e=KILLED), candidate, first_kill=False)[0][0].needs == (("a",), ("b",), ("c",))


def test_a_test_with_several_cases_counts_those_behind_its_verdict():
    class Cases(FakeRunner):
        def run(self, candidate, request):
            trial = super().run(candidate, request)
            more = [Result("b", HUNG), Result("b", KILLED, "again")] if request.purpose is Purpose.SEARCH else []
            return replace(trial, results=(*trial.results, *more))

    [record], _ = judged(Cases(mutants_do(b=Result("b", KILLED, "first", examples=(3, 9)))))
    assert record.failures == {"b": Failure(KILLED, "first", 2, (3, 9))}


def rechecked(killed, tests="bd", name="m"):
    earlier = record(name, "killed" if killed else "survived", killed)
    return swapped(name)._replace(recheck=Recheck(earlier, tuple(tests), 1))


def test_an_earlier_result_stands_if_its_tests_go_as_before():
    [found], runner = judged(mutants_do(d=KILLED), rechecked("df"), first_kill=False)
    assert runner.log == ["m recheck bd #1", "- control bd #1"]
    assert found.failures == {"d": Failure(KILLED, "killed in d"), "f": Failure(KILLED, "it failed")}
    [found], runner = judged(mutants_do(b=leak("b")), rechecked(""), leaking="b")
    assert (found, runner.log, runner.requests[0].needs_new_process) == (
        record("m", "survived"),
        ["m recheck bd #1"],
        True,
    )
    assert judged(mutants_do(d=leak("d", KILLED)), rechecked("d"))[1].log == ["m recheck bd #1", "- control bd #2"]


@pytest.mark.parametrize(
    ("behaviour", "killed", "first_kill"),
    [
        (mutants_do(), "d", True),
        (mutants_do(d=KILLED), "", True),
        (mutants_do(b=KILLED, d=KILLED), "d", False),
        (mutants_do(d=HUNG), "d", True),
        (lambda name, test, _: name and not test and CRASHED, "", True),
        (mutants_do(b=leak("b")), "", True),
        (mutants_do(d=leak("d", KILLED)), "d", False),
        (lambda name, test, process: test == "d" and (name or ("m", "d") in process) and KILLED, "d", True),
    ],
)
def test_otherwise_the_mutant_is_judged_anew(behaviour, killed, first_kill):
    assert any("m search" in line for line in judged(behaviour, rechecked(killed), first_kill=first_kill)[1].log)


def test_rechecks_share_a_process_and_a_control_from_their_own_checkpoint():
    late = [
        each._replace(recheck=each.recheck._replace(position=3, tests=("d",)))
        for each in (rechecked("d"), rechecked("d", name="n"))
    ]
    _, runner = judged(mutants_do(d=KILLED), *late, swapped("o", "b"))
    assert runner.log == ["o search b #1", "m recheck d #2", "n recheck d #2", "- control d #2"]
    assert len(judged(mutants_do(), rechecked(""), rechecked("", name="n"))[1].log) == 2


def test_an_earlier_hang_is_shown_again_in_a_new_process_with_less_time():
    hung = swapped()._replace(recheck=Recheck(record("m", "hung", hung="d"), ("d",), 1))
    [found], runner = judged(mutants_do(d=HUNG), hung)
    assert (found.verdict, runner.requests[0][2:], len(runner.log)) == (HUNG, ("d", True, True), 2)
    assert judged(mutants_do(d=KILLED), hung)[0][0].verdict is KILLED


def test_a_recheck_that_goes_otherwise_gets_no_control():
    assert judged(mutants_do(b=KILLED), rechecked("d"))[1].log[:2] == ["m recheck b #1", "m search b #1"]


def test_one_unsuited_mutant_does_not_hold_up_the_others():
    class Unfit(FakeRunner):
        def run(self, candidate, request):
            if candidate[:2] == (mutant("m"), Stage.TEST):
                raise Unsuited
            return super().run(candidate, request)

    found, _ = judged(Unfit(mutants_do(b=KILLED)), *map(swapped, "mn"))
    assert [(each.mutant_id, each.ran) for each in found] == [("n", ("b",)), ("m", ("a", "b"))]


def test_a_control_that_needs_the_process_goes_before_a_trial_that_ends_it():
    _, runner = judged(mutants_do(d=KILLED), swapped("l", "b"), swapped("r", lines=None), swapped("m"))
    assert runner.log[3:5] == ["- control bd #1", "r search bd #2"]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.dictionaries(st.tuples(st.sampled_from("mno"), st.sampled_from("bd")), st.sampled_from([KILLED, HUNG])),
    st.booleans(),
)
def test_each_mutant_gets_the_verdict_of_its_own_tests_whatever_its_neighbours_do(table, first_kill):
    found, _ = judged(lambda name, test, _: table.get((name, test)), *map(swapped, "mno"), first_kill=first_kill)
    detected = {each.mutant_id for each in found if not isinstance(each, Passed)}
    assert (len(found), detected) == (3, {name for name, _ in table})


def test_a_recheck_whose_process_ends_before_its_control_runs_again_in_a_new_one():
    def behaviour(name, test, process):
        return test == "d" and name and (leak("d", KILLED) if name == "n" else KILLED)

    found, runner = judged(behaviour, rechecked("d", "d"), rechecked("d", "d", name="n"))
    assert runner.log == ["m recheck d #1", "n recheck d #1", "- control d #2", "n recheck d #3", "- control d #4"]
    assert [(each.mutant_id, each.verdict) for each in found] == [("m", KILLED), ("n", KILLED)]


LONG = {"suite": tuple("abcdefgh"), "checkpoints": (0, 1, 4, 5)}


def test_a_first_kill_far_from_its_checkpoint_is_repeated_from_a_later_one():
    behaviour = mutants_do(g=Result("g", KILLED, "it failed", examples=(7, 9)))
    [returned], runner = judged(behaviour, swapped(tests="bgh"), **LONG)
    assert (runner.log, returned.start) == (["m search bg #1"], (Stage.TEST, 5, ""))
    [found], runner = judged(mutants_do(g=KILLED), returned, **LONG)
    assert runner.log == ["m recheck fg #1", "- control fg #1"]
    assert (found.failures, found.ran) == ({"g": Failure(KILLED, "it failed", 1, (7, 9))}, ("b", "g"))
    assert not runner.requests[0].needs_new_process


@pytest.mark.parametrize(
    ("behaviour", "tests", "options", "needs_new"),
    [
        (mutants_do(g=HUNG), "bg", {}, True),
        (mutants_do(g=leak("g", KILLED)), "bcdefg", {}, True),
        (mutants_do(b=leak("b"), g=KILLED), "bg", {"leaking": "b"}, False),
    ],
)
def test_so_is_one_that_has_spent_its_process(behaviour, tests, options, needs_new):
    [returned], _ = judged(behaviour, swapped(tests=tests), **LONG, **options)
    [found], runner = judged(behaviour, returned, **LONG, **options)
    assert (list(found.failures), runner.requests[0].needs_new_process) == (["g"], needs_new)


@pytest.mark.parametrize(
    ("behaviour", "candidate", "options"),
    [
        (mutants_do(e=KILLED), swapped(tests="be"), {}),
        (mutants_do(g=KILLED), swapped(tests="bcdefg"), {}),
        (mutants_do(g=KILLED), swapped(tests="bg"), {"first_kill": False}),
        (mutants_do(g=KILLED), swapped(tests="bg"), {"spoilable": ("a server",)}),
        (mutants_do(g=KILLED), swapped(tests="bg", lines=None), {}),
        (mutants_do(g=KILLED), imported(), {}),
        (mutants_do(g=BLOCKED), swapped(tests="bg"), {}),
        (mutants_do(g=Result("g", KILLED, in_teardown=True)), swapped(tests="bg"), {}),
        (mutants_do(b=leak("b"), g=KILLED), swapped(tests="bcg"), {}),
        (lambda name, test, _: name and not test and CRASHED, swapped(tests="bg"), {}),
    ],
)
def test_otherwise_the_mutant_itself_runs_the_tests_before_its_killer(behaviour, candidate, options):
    [found], runner = judged(behaviour, candidate, **LONG, **options)
    assert (found.verdict is Verdict.SURVIVED, any("recheck" in line for line in runner.log)) == (False, False)


def test_rechecks_that_pass_need_neither_a_control_nor_a_new_process():
    _, runner = judged(mutants_do(), *(rechecked("", name=name) for name in "mn"))
    assert runner.log == ["m recheck bd #1", "n recheck bd #1"]


def test_a_late_repeat_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("HARNESS_WITHOUT", "late-repeats")
    assert judged(mutants_do(g=KILLED), swapped(tests="bg"), **LONG)[1].log[1] == "m in_order bcdefg #1"


def test_a_kill_that_the_later_checkpoint_does_not_show_is_imported_afresh():
    [returned], _ = judged(mutants_do(g=KILLED), swapped(tests="bg"), **LONG)
    [found], runner = judged(mutants_do(), returned, **LONG)
    assert (found.verdict, runner.log) == (Verdict.SURVIVED, ["m recheck fg #1", "m search abcdefgh #2"])
