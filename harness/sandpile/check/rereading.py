"""A first failure may only mean that the answer was misread. Its values settle that, or the user must."""

from dataclasses import replace

from harness.errors import UsageError
from harness.properties.case import total
from harness.sandpile.check.answer import Reply, Unreadable
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.offering import Offer, fitting, nearest
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Trial
from harness.sandpile.check.wrappers import CALLEE, Wrapper

_USE = "Add it to your file, and check that instead:\n\n"
IN_PLACE = Wrapper.of(f"{CALLEE}(lattice)", "return lattice")
_AS_AREA = Wrapper(
    ("import numpy", f"result = {CALLEE}(lattice)", "return lattice"), (("numpy.count_nonzero(result)", ("area",)),)
)
_AS_COUNTS = Wrapper.of(
    "import numpy",
    f"result = {CALLEE}(lattice)",
    "counts = result[0] if isinstance(result, tuple) and numpy.ndim(result[0]) == 2 else result",
    "return {'heights': lattice, 'odometer': numpy.asarray(counts) * 1}",
)


def _refusal(problem: str, offer: Offer, callee: str) -> UsageError:
    return UsageError(f"{problem}.\n{offer.remark} {_USE}{offer.wrapper.text(callee)}")


def _marks_toppled_cells(trial: Trial) -> bool:
    toppled = tuple(tuple(min(count, 1) for count in row) for row in trial.truth.odometer)
    return isinstance(trial.answer, Reply) and trial.answer.values.get("odometer") == toppled


def _with_odometer(probing: Probing, callee: str) -> Contract | None:
    """For a function that returns a lattice which is not the heights. Those may be in its argument."""
    trials = probing.trials(wrapper=_AS_COUNTS)
    still = [trial.answer for trial in trials if not trial.truth.topplings]
    # Counts of any kind are zero where nothing topples. Heights are not.
    if not still or not all(
        isinstance(each, Reply) and not total(each.values.get("odometer", ((1,),))) for each in still
    ):
        return None
    if all(map(_marks_toppled_cells, trials)) and (offer := fitting(probing, [_AS_AREA])):
        raise _refusal(f"{callee} changes the lattice that it is given, and returns which cells toppled", offer, callee)
    is_ever_right = any(trial.truth.topplings and "heights" not in trial.wrong_fields for trial in trials)
    return replace(probing.contract, returns_odometer=True) if is_ever_right else None


def _prints_count(search: Search) -> bool:
    """After a single column, a count looks like one more row."""
    contract = search.examiner.contract
    side = max(contract.min_side, 2)
    start = ((4,) + (0,) * (side - 1), *((0,) * side,) * (side - 1))
    answer = search.examiner.try_on(start, search.pace.budget("", 0)).answer if contract.allow(start) else None
    return isinstance(answer, Reply) and answer.unjudged_number is not None


def reread(search: Search, failed: Trial) -> Contract | None:
    """The contract to start again with, if there is a better one. Raises UsageError if only a wrapper can tell."""
    examiner, answer, probing = search.examiner, failed.answer, Probing(search, failed)
    contract, callee = examiner.contract, examiner.caller.stabilizer.callee
    if examiner.has_seen_a_toppling:
        return None
    if not callee and not (contract.count or contract.prints_count or failed.hit_limit) and _prints_count(search):
        return replace(contract, prints_count=True)
    name = examiner.caller.stabilizer.name
    if isinstance(answer, Unreadable):
        if callee and (offer := fitting(probing, answer.wrappers) or nearest(probing, answer.wrappers)):
            raise _refusal(f"{name} {answer.detail}", offer, callee)
        raise UsageError(f"{name} {answer.detail}.\n{answer.fix.replace(CALLEE, callee or '')}")
    if callee and isinstance(answer, Reply) and answer.otherwise:
        is_other_pair = "heights" in failed.wrong_fields or answer.values.get("odometer") == failed.start
        if is_other_pair and (offer := fitting(probing, answer.otherwise)):
            raise _refusal(f"{name} returned two lattices that are not (heights, odometer)", offer, callee)
        return None
    is_unnamed = isinstance(answer, Reply) and answer.access.get("heights") in ("result", "result[0]")
    if callee and is_unnamed and "heights" in failed.wrong_fields:
        return _with_odometer(probing, callee)
    return None
