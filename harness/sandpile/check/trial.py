"""One lattice given to the stabilizer, and its answer set against the truth."""

from dataclasses import dataclass, replace
from functools import cached_property

from harness.model.result import Rows
from harness.runtime.budget import Budget
from harness.sandpile.check.answer import Answer, Crash, Ending, Reply, Unreadable
from harness.sandpile.check.caller import Caller, Timing
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.truth import Truth, truth_of, truth_with


@dataclass(frozen=True)
class Trial:
    start: Rows
    answer: Answer
    timing: Timing | None

    @cached_property
    def _truth_if_right(self) -> Truth | None:
        heights = self.answer.values.get("heights") if isinstance(self.answer, Reply) else None
        return truth_with(self.start, heights) if heights else None

    @cached_property
    def truth(self) -> Truth:
        """For wrong heights on a large lattice, this takes as long as stabilizing it does."""
        return self._truth_if_right or truth_of(self.start)

    @property
    def wrong_fields(self) -> list[str]:
        if not isinstance(self.answer, Reply):
            return ["heights"]
        differing = [field for field, value in self.answer.values.items() if value != getattr(self.truth, field)]
        return [*self.answer.flaws, *differing]

    @cached_property
    def passed(self) -> bool:
        return self._truth_if_right is not None and not self.wrong_fields

    @property
    def hit_limit(self) -> bool:
        return isinstance(self.answer, Crash) and self.answer.is_limit

    @property
    def lacked_memory(self) -> bool:
        return isinstance(self.answer, Crash) and self.answer.ending is Ending.OUT_OF_MEMORY

    @property
    def has_stalled(self) -> bool:
        return isinstance(self.answer, Crash) and self.answer.ending is Ending.STALLED


def _in_our_contract(reply: Reply, contract: Contract) -> Reply:
    values = dict(reply.values)
    if "heights" in values:
        values["heights"] = contract.inward(values["heights"])
    if "odometer" in values:
        values["odometer"] = contract.inside(values["odometer"])
    if contract.ring:
        # Grains that lie in the ring have not left the lattice that the stabilizer sees.
        values.pop("sink_loss", None)
    return replace(reply, values=values)


class Examiner:
    """Tries lattices under one contract. `access` tells how the stabilizer has given its results so far."""

    def __init__(self, caller: Caller, contract: Contract) -> None:
        self.caller = caller
        self.contract = contract
        self.access: dict[str, str] = {}
        self._returns_heights: bool | None = None

    @property
    def has_seen_a_toppling(self) -> bool:
        return self._returns_heights is not None

    def try_on(self, start: Rows, budget: Budget) -> Trial:
        answer, timing = self.caller.call(self.contract.outward(start), self.contract, budget)
        if isinstance(answer, Reply):
            answer = _in_our_contract(answer, self.contract)
            # Otherwise a forgotten `return` on a stable lattice would pass as work in place.
            if answer.in_place and self._returns_heights:
                answer = Unreadable("returned no heights, though for other lattices it does")
            else:
                self.access = {field: answer.access[field] for field in answer.access if _given(answer, field)}
        trial = Trial(start, answer, timing)
        if isinstance(answer, Reply) and trial.passed and trial.truth.topplings and not self.has_seen_a_toppling:
            self._returns_heights = not answer.in_place
        return trial


def _given(reply: Reply, field: str) -> bool:
    return field in reply.values or field in reply.flaws
