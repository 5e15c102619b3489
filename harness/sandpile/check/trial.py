"""One lattice given to the stabilizer, and its answer set against the truth.

The toppling here only proposes the true result: the certificate is the proof.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from harness.errors import IncompleteError
from harness.model.lattice import Lattice, as_rows
from harness.model.result import Rows
from harness.properties.certificate import Certificate, prove, prove_so_far
from harness.runtime.budget import Budget
from harness.sandpile.check.caller import Caller, Timing
from harness.sandpile.check.contract import Answer, Contract, Crash, Ending, Reply, Unreadable
from harness.sandpile.extras import has_full
from harness.sandpile.large.proven import stabilize

# Recovering an odometer from heights costs about as much as this many sweeps do.
_FEW_SWEEPS = 30
_WORTH_THE_ENGINE = 5 * 10**9


class Truth(NamedTuple):
    heights: Rows
    odometer: Rows
    sink_loss: int
    topplings: int
    area: int


def _proved(heights: Lattice, proof: Certificate) -> Truth | None:
    if proof.odometer is None or proof.sink_loss is None or proof.topplings is None:
        return None
    area = int(np.count_nonzero(proof.odometer))
    return Truth(as_rows(heights), as_rows(proof.odometer), proof.sink_loss, proof.topplings, area)


def sweep(heights: Lattice, *, in_bulk: bool = True) -> Lattice:
    """Topple every unstable cell in place, once or `in_bulk` as often as it can. Return how often each did."""
    topplings = heights >> 2 if in_bulk else (heights > 3).astype(np.int64)
    heights -= topplings << 2
    heights[1:] += topplings[:-1]
    heights[:-1] += topplings[1:]
    heights[:, 1:] += topplings[:, :-1]
    heights[:, :-1] += topplings[:, 1:]
    return topplings


def _toppled(start: Lattice, most_sweeps: int | None = None) -> tuple[Lattice, Lattice] | None:
    """In bulk, because the reference would take longer than most of the code that is checked."""
    heights, odometer = start.copy(), np.zeros_like(start)
    for _ in islice(count(), most_sweeps):
        if not (topplings := sweep(heights)).any():
            return heights, odometer
        odometer += topplings
    return None


def truth_of(start: Rows) -> Truth:
    lattice = np.array(start, dtype=np.int64)
    if lattice.size * int(lattice.sum()) > _WORTH_THE_ENGINE and has_full():
        result = stabilize(lattice)
        proposal: tuple[Lattice, Lattice] | None = result.heights, result.odometer
    else:
        proposal = _toppled(lattice)
    if not (truth := proposal and _proved(proposal[0], prove(lattice, *proposal))):
        raise IncompleteError("the expected result failed its certificate, which is a bug")
    return truth


def truth_with(start: Rows, heights: Rows) -> Truth | None:
    """The truth, if these are its heights. That is quick to tell, however long they took to find."""
    if min(map(min, heights)) < 0 or max(map(max, heights)) > 3:
        return None
    lattice, claimed = np.array(start, dtype=np.int64), np.array(heights, dtype=np.int64)
    own = _toppled(lattice, _FEW_SWEEPS)
    return _proved(claimed, prove(lattice, claimed, own[1] if own else None))


def proof_so_far(start: Rows, heights: Rows) -> Certificate | None:
    """Return None for heights that no lattice can have."""
    if min(map(min, heights)) < 0 or max(map(max, heights)) > sum(map(sum, start)):
        return None
    return prove_so_far(np.array(start, dtype=np.int64), np.array(heights, dtype=np.int64))


def truth_so_far(start: Rows, heights: Rows) -> Truth | None:
    """Return the counts of an unfinished run, if a right one can have come to these heights."""
    proof = proof_so_far(start, heights)
    return _proved(np.array(heights), proof) if proof else None


@dataclass(frozen=True)
class Trial:
    start: Rows
    answer: Answer
    timing: Timing | None

    @property
    def heights(self) -> Rows | None:
        return self.answer.values.get("heights") if isinstance(self.answer, Reply) else None

    @property
    def odometer(self) -> Rows | None:
        return self.answer.values.get("odometer") if isinstance(self.answer, Reply) else None

    @property
    def is_unstable(self) -> bool:
        return self.heights is not None and max(map(max, self.heights)) > 3

    @cached_property
    def is_capped(self) -> bool:
        """Whether it stopped before the end, and said so."""
        if isinstance(self.answer, Reply):
            return self.answer.says_incomplete and self.is_unstable
        return isinstance(self.answer, Crash) and self.answer.says_incomplete

    @cached_property
    def _truth_if_right(self) -> Truth | None:
        return (truth_so_far if self.is_capped else truth_with)(self.start, self.heights) if self.heights else None

    @cached_property
    def truth(self) -> Truth:
        """For wrong heights on a large lattice, this takes as long as stabilizing it does.

        For a capped run that was right so far, it is the truth at the point where that stopped.
        """
        return self._truth_if_right or truth_of(self.start)

    @property
    def wrong_fields(self) -> list[str]:
        if not isinstance(self.answer, Reply):
            return ["heights"]
        if self.is_capped and not self._truth_if_right:
            return ["heights"]
        differing = [field for field, value in self.answer.values.items() if value != getattr(self.truth, field)]
        return [*self.answer.flaws, *differing]

    @cached_property
    def passed(self) -> bool:
        return not self.is_capped and self._truth_if_right is not None and not self.wrong_fields

    @property
    def failed(self) -> bool:
        """A capped run that was right so far has neither passed nor failed."""
        if self.is_capped:
            return isinstance(self.answer, Reply) and bool(self.wrong_fields)
        return not self.passed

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
    return field in reply.values or field in reply.flaws or field == "number"
