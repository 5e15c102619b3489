"""A first failure may only mean that the answer was misread. Its values settle that, or the user must."""

from dataclasses import replace

from harness.errors import UsageError
from harness.properties.case import total
from harness.sandpile.check.answer import Reply, Unreadable
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Trial
from harness.sandpile.check.wrappers import CALLEE, Wrapper

_USE = "Add it to your file, and check that instead:\n\n"
IN_PLACE = Wrapper.of(f"{CALLEE}(lattice)", "return lattice")
_AS_COUNTS = Wrapper.of(
    "import numpy",
    f"result = {CALLEE}(lattice)",
    "counts = result[0] if isinstance(result, tuple) and numpy.ndim(result[0]) == 2 else result",
    "return {'heights': lattice, 'odometer': numpy.asarray(counts) * 1}",
)


def _offer(probing: Probing, wrappers: tuple[Wrapper, ...], callee: str) -> str | None:
    if fitting := probing.first_fitting(wrappers):
        wrapper, passed = fitting
        told = f"This wrapper passes all {passed} small lattices that were tried."
        return f"{told} {_USE}{wrapper.text(callee)}"
    scores = {}
    for wrapper in wrappers:
        trials = probing.trials(replace(probing.contract, wrapper=wrapper), until_failure=False) or []
        scores[wrapper] = sum(trial.passed and trial.truth.topplings > 0 for trial in trials)
    if not any(scores.values()):
        return None
    best = max(scores, key=scores.__getitem__)
    return f"This wrapper fits best, though some results are then wrong. {_USE}{best.text(callee)}"


def _with_odometer(probing: Probing, callee: str) -> Contract | None:
    """For a function that returns a lattice which is not the heights. Those may be in its argument."""
    trials = probing.trials(replace(probing.contract, wrapper=_AS_COUNTS), until_failure=False) or []
    still = [trial.answer for trial in trials if not trial.truth.topplings]
    # Counts of any kind are zero where nothing topples. Heights are not.
    if not still or not all(
        isinstance(each, Reply) and not total(each.values.get("odometer", ((1,),))) for each in still
    ):
        return None
    wrong = {field for trial in trials for field in trial.wrong_fields}
    if wrong == {"odometer"} and probing.passes(wrapper=IN_PLACE):
        raise UsageError(
            f"{callee} leaves the right heights in the lattice that it is given, but what it returns is neither those "
            f"nor the odometer.\n{_offer(probing, (IN_PLACE,), callee)}"
        )
    is_ever_right = any(trial.passed and trial.truth.topplings for trial in trials)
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
    if isinstance(answer, Unreadable):
        offer = _offer(probing, answer.wrappers, callee) if callee else None
        raise UsageError(
            f"{examiner.caller.stabilizer.name} {answer.detail}.\n{offer or answer.mend.replace(CALLEE, callee or '')}"
        )
    is_unnamed = isinstance(answer, Reply) and answer.access.get("heights") in ("result", "result[0]")
    if callee and is_unnamed and "heights" in failed.wrong_fields:
        return _with_odometer(probing, callee)
    return None
