"""The wrapper to offer: one that finds the heights, and keeps every count that can be checked."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.sandpile.check.answer import Reply
from harness.sandpile.check.bare_number import BareNumber
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.trial import Trial
from harness.sandpile.check.wrappers import Wrapper


class Offer(NamedTuple):
    """`remark` says in whole sentences how the wrapper did."""

    wrapper: Wrapper
    remark: str


def _is_right(trial: Trial, field: str) -> bool:
    return isinstance(trial.answer, Reply) and field in trial.answer.values and field not in trial.wrong_fields


def _counts_sweeps(trials: Sequence[Trial], field: str) -> bool:
    number = BareNumber()
    for trial in trials:
        number.note(
            trial.answer.values.get(field) if isinstance(trial.answer, Reply) else None, trial.start, trial.truth
        )
    return number.meaning == "sweeps"


def _fit(probing: Probing, wrapper: Wrapper, field: str, *, is_guess: bool) -> int | None:
    """Return on how many probes the field is right, or None if its value is no such count, right or wrong."""
    trials = probing.trials(wrapper=wrapper)
    still = [trial for trial in trials if not trial.truth.topplings]
    is_count = still and all(_is_right(trial, field) for trial in still)
    if not is_count or (is_guess and _counts_sweeps(trials, field)):
        return None
    return sum(_is_right(trial, field) for trial in trials)


def _with_flag(wrapper: Wrapper) -> Wrapper:
    """Without its `complete`, a capped result would seem wrong."""
    flags = [place for place, fields in wrapper.extras if fields == ("complete",)]
    return wrapper.keeping({"complete": flags[0]}) if flags else wrapper


def _with_counts(probing: Probing, wrapper: Wrapper) -> tuple[dict[str, str], list[str]]:
    """Return the expression for each field, and those that are no count."""
    fits = []
    for place, fields in wrapper.extras:
        for field in fields:
            # A flag is no count, and is kept by its name alone.
            if field == "complete":
                fits.append((1, field, place))
            elif (fit := _fit(probing, wrapper.keeping({field: place}), field, is_guess=len(fields) > 1)) is not None:
                fits.append((fit, field, place))
    kept: dict[str, str] = {}
    for _, field, place in sorted(fits, key=lambda each: -each[0]):
        if field not in kept and place not in kept.values():
            kept[field] = place
    return kept, [place for place, _ in wrapper.extras if place not in kept.values()]


def _offer(probing: Probing, bare: Wrapper, *, has_right_heights: bool) -> Offer:
    kept, dropped = _with_counts(probing, bare)
    wrapper = bare.keeping(kept)
    if passed := probing.passes(wrapper=wrapper):
        remark = f"This wrapper passes all {passed} small lattices that were tried."
    elif has_right_heights:
        remark = (
            "With this wrapper the heights are right, but a count is not. Leave it out only if it is misnamed here."
        )
    else:
        remark = "This wrapper fits best, though some results are then wrong."
    if dropped:
        remark += f" It leaves out {' and '.join(dropped)}, as that is no count that can be checked."
    return Offer(wrapper, remark)


def fitting(probing: Probing, wrappers: Sequence[Wrapper]) -> Offer | None:
    """Return the first whose heights are always right."""
    found = next((each for each in wrappers if probing.passes(wrapper=_with_flag(each))), None)
    return _offer(probing, found, has_right_heights=True) if found else None


def nearest(probing: Probing, wrappers: Sequence[Wrapper]) -> Offer | None:
    """Return the one that is right most often, if any ever is."""
    scores = {
        each: sum(trial.passed and trial.truth.topplings > 0 for trial in probing.trials(wrapper=each))
        for each in wrappers
    }
    return (
        _offer(probing, max(scores, key=scores.__getitem__), has_right_heights=False) if any(scores.values()) else None
    )
