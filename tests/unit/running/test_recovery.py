"""No result stands that was reached on a damaged server, and the mutant that did the damage is named."""

from contextlib import contextmanager

import pytest
from fakes import candidate

from harness.errors import BaselineError, IncompleteError, StoppedError, UsageError
from harness.project.running.judge import OriginalFails
from harness.project.running.records import Result, Trial
from harness.project.running.recovery import Recovery
from harness.results.record import Verdict


class Server:
    """The mutant `x` damages it, and `q` does not use it. `log` has what was done, in order."""

    def __init__(self, *, has_reset=True, reset_works=True, heals=False):
        self._has_reset, self._reset_works, self._heals = has_reset, reset_works, heals
        self.is_damaged = self.may_have_spoiled = False
        self.log = []

    def control(self, candidate, tests):
        self.log.append(candidate.stage.name.lower())
        is_damaged, self.is_damaged = self.is_damaged, self.is_damaged and not self._heals
        return Trial((Result("t", Verdict.KILLED if is_damaged else Verdict.SURVIVED, "no rows"),))

    def forget(self):
        self.log.append("forget")

    @contextmanager
    def turn(self):
        self.log.append("turn")
        yield

    def reset(self):
        self.log.append("reset")
        self.is_damaged &= not (self._has_reset and self._reset_works)
        return self._has_reset

    def task(self, candidate):
        self.log.append(name := candidate.mutant.id)
        self.may_have_spoiled |= name != "q"
        self.is_damaged |= name == "x"
        return name + "?" * self.is_damaged

    def careful_task(self, candidate, restore):
        self.task(candidate)
        restore()
        return f"{candidate.mutant.id}!"

    def each(self, names, spoilable=("db:1",), task=None):
        batch = [candidate("t", name=name) for name in names]
        return list(Recovery(self, spoilable).each(batch, task or self.task, self.careful_task))


def test_without_a_server_nothing_is_checked():
    assert ((server := Server()).each("ab", spoilable=()), server.log) == (["a", "b"], ["a", "b"])


def test_one_run_of_the_suite_answers_for_a_batch_that_used_the_server():
    assert ((server := Server()).each("ab"), server.log) == (["a", "b"], ["turn", "a", "b", "import"])
    assert (server.each("q"), server.log[4:]) == (["q"], ["turn", "q"])


def test_after_damage_the_batch_is_done_again_one_by_one():
    assert ((server := Server()).each("axb"), server.is_damaged) == (["a", "x!", "b"], False)
    assert " ".join(server.log[:12]) == "turn a x b import forget start start reset start a import"


def test_a_session_that_clears_up_needs_no_reset():
    assert (server := Server(has_reset=False, heals=True)).each("xq") == ["x!", "q"]
    assert "reset" not in server.log


@pytest.mark.parametrize(
    ("server", "names", "phrase"),
    [
        (Server(has_reset=False), "x", r"^mutant x has spoiled db:1: .* fails t, .*\(no rows\). Repair that, and add"),
        (Server(reset_works=False), "ax", "^one of the mutants a, x has spoiled .* did not repair that$"),
    ],
)
def test_damage_that_cannot_be_repaired_stops_the_audit(server, names, phrase):
    with pytest.raises(StoppedError, match=phrase):
        server.each(names)


def failing(verdict, test="t"):
    def task(*_):
        raise OriginalFails(Result(test, Verdict(verdict), "did that"))

    return task


def test_a_control_that_fails_on_a_server_is_taken_for_damage_once():
    server = Server()
    assert server.each("a", task=failing("killed")) == ["a!"]
    server.careful_task = failing("killed")
    with pytest.raises(BaselineError, match="after mutant a"):
        server.each("a", task=failing("killed"))


@pytest.mark.parametrize(
    ("task", "error", "phrase"),
    [
        (failing("killed"), BaselineError, "^t is flaky, .* after mutant a: did that$"),
        (failing("blocked", None), UsageError, "^in the suite the unmutated code did that, which"),
        (failing("hung"), IncompleteError, "^after mutant a the unmutated code did that too, in t, "),
    ],
)
def test_where_the_original_fails_too_there_is_no_verdict(task, error, phrase):
    with pytest.raises(error, match=phrase):
        Server().each("a", spoilable=(), task=task)
