"""What is wrong with a stabilizer, as far as its outputs bear out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from harness.model.limits import MAX_GRAINS
from harness.sandpile.check.answer import COUNTS, GRIDS, Crash, Reply
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.large_causes import causes
from harness.sandpile.check.likeness import likenesses
from harness.sandpile.check.offering import fitting
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.probing import Probing
from harness.sandpile.check.rereading import IN_PLACE
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Trial
from harness.sandpile.check.wrappers import CALLEE, Wrapper, for_one_sweep

# The probes are no larger, and so say nothing of a fault that needs more.
_MOST_SMALL_SIDE, _MOST_SMALL_HEIGHT = 6, 24
_MEANINGS = {"topplings": "the number of topplings", "area": "the area, which is how many cells toppled at all"}


def _other_reading(probing: Probing, *, is_python: bool, try_squares: bool) -> tuple[Sequence[str], int] | None:
    """The fewest changes to the contract under which every probe passes, and how many probes that is."""
    contract = probing.contract
    changes: dict[str, Any] = {"heights_from": 1 - contract.heights_from}
    if is_python:
        changes["lists"] = not contract.lists
    if contract.max_side > 2:
        changes["ring"] = True
    if try_squares and not contract.square:
        changes["square"] = True
    for count in range(1, len(changes) + 1):
        for names in combinations(changes, count):
            chosen = {name: changes[name] for name in names}
            if replace(contract, **chosen).tallest > 3 and (passed := probing.passes(**chosen)):
                return names, passed
    return None


def _conventions(
    names: Sequence[str], passed: int, contract: Contract, access: Mapping[str, str], callee: str | None
) -> Diagnosis:
    readings = {
        "heights_from": ("with heights counted 0-3", "drop --heights-from")
        if contract.heights_from
        else ("under the physicists' convention of heights 1-4", "add --heights-from 1"),
        "lists": ("when it is given an array", "drop --lists")
        if contract.lists
        else ("when it is given lists of lists", "add --lists"),
        "ring": (
            "once the outer ring is read as the sink",
            "check this wrapper" if callee else "have it add that ring itself, and print only what is inside",
        ),
        "square": ("on squares only", "add --square"),
    }
    whens, fixes = zip(*(readings[name] for name in names), strict=True)
    text = (
        f"It is right {' and '.join(whens)}: read so, it passes all {passed} small lattices that were tried. "
        f"If that is what it promises, {' and '.join(fixes)}."
    )
    code = ""
    if "ring" in names and callee:
        lists, low = contract.lists != ("lists" in names), contract.heights_from != ("heights_from" in names)
        padded = "np.pad(lattice, 1, constant_values=1)" if low else "np.pad(lattice, 1)"
        if lists:
            padded += ".tolist()"
        # What lies in the ring has not left the lattice, so a sink loss would be of no use.
        kept = {
            field: f"np.array({at})[1:-1, 1:-1]" if field in GRIDS else at
            for field, at in access.items()
            if field != "sink_loss"
        }
        inside, number = kept.pop("heights", "np.array(result)[1:-1, 1:-1]"), kept.pop("number", None)
        if number:
            inside, kept = ", ".join([inside, *kept.values(), number]), {}
        lines = ("import numpy as np", f"lattice = {padded}", f"result = {CALLEE}(lattice)", f"return {inside}")
        code = Wrapper(lines).keeping(kept).text(callee)
    return Diagnosis("+".join(name.replace("_", "-") for name in names), text, code)


def _causes(failed: Trial) -> list[Diagnosis]:
    if not failed.heights or failed.is_capped or "heights" not in failed.wrong_fields:
        return []
    fits_an_array = max(abs(each) for row in failed.heights for each in row) <= MAX_GRAINS
    return causes(np.array(failed.start), np.array(failed.heights)) if fits_an_array else []


def _beyond_the_passed(search: Search, failed: Trial) -> Iterator[Diagnosis]:
    if isinstance(failed.answer, Crash) and failed.answer.raised is RecursionError:
        text = "It is right on small lattices, but a long avalanche takes it past Python's recursion limit."
        yield Diagnosis("recursion", f"{text} Keep the waiting cells in a list, and loop until it is empty.")
        return
    yield from _causes(failed)
    start, covered = search.examiner.contract.outward(failed.start), search.covered.values()
    for kind, what, reached, passed in (
        ("max-side", "side", max(len(start), len(start[0])), max(each.longest_side for each in covered)),
        ("max-height", "height", max(map(max, start)), max(each.tallest for each in covered)),
    ):
        if reached > passed:
            text = f"No lattice failed until a {what} went past {passed:,}. If it promises no more, add"
            yield Diagnosis(kind, f"{text} --{kind} {passed}.")


def _wrong_counts(probing: Probing, wrong: set[str], compared: int) -> Iterator[Diagnosis]:
    text = f"Its heights are right on all {compared} lattices that were compared. Only this is wrong: "
    yield Diagnosis("counts-only", text + ", ".join(sorted(wrong)) + ".")
    for other in set(COUNTS) - wrong if wrong == {probing.contract.count} else ():
        if passed := probing.passes(count=other):
            text = f"On all {passed} small lattices that were tried, its number is {_MEANINGS[other]}."
            yield Diagnosis("count", f"{text} If that is what it promises, give --count {other}.")


def _other_use(probing: Probing, reply: Reply, callee: str) -> Iterator[Diagnosis]:
    if not reply.in_place and probing.passes(wrapper=IN_PLACE):
        yield Diagnosis("returned", "It leaves the right heights in the lattice that it is given, but returns others.")
    elif probing.failed.is_unstable and (
        offer := fitting(probing, for_one_sweep(reply.access, 3 + probing.contract.heights_from))
    ):
        text = "It stops before the lattice is stable. Remove any limit on its sweeps, or wrap it in a loop."
        yield Diagnosis("one-sweep", f"{text} {offer.remark}", offer.wrapper.text(callee))


def _is_small(failed: Trial, contract: Contract) -> bool:
    side = max(_MOST_SMALL_SIDE, contract.min_side + 1)
    return max(len(failed.start), len(failed.start[0])) <= side and max(map(max, failed.start)) <= _MOST_SMALL_HEIGHT


def diagnose(search: Search, failed: Trial) -> list[Diagnosis]:
    contract, probing, diagnoses = search.examiner.contract, Probing(search, failed), list[Diagnosis]()
    is_too_deep = (
        isinstance(failed.answer, Crash) and failed.answer.raised is RecursionError and failed.truth.topplings > 50
    )
    if is_too_deep or not _is_small(failed, contract):
        return list(_beyond_the_passed(search, failed))
    reply, callee = failed.answer, search.examiner.caller.stabilizer.callee
    if probing.trial(failed.start).passed:
        # What fails only now and then would seem to be fixed by anything.
        return []
    diagnoses += likenesses(probing)
    if trials := probing.trials():
        wrong = {field for trial in trials for field in trial.wrong_fields}
        if "heights" not in wrong:
            return [*diagnoses, *_wrong_counts(probing, wrong, len(trials))]
    if callee and isinstance(reply, Reply) and not diagnoses:
        diagnoses += _other_use(probing, reply, callee)
    oblongs = [trial.passed for trial in trials if len(trial.start) != len(trial.start[0])]
    # One that is right on nearly every rectangle has some other fault, even if no square shows it.
    nearly_always_right = sum(oblongs) > 0.9 * len(oblongs)
    if reading := _other_reading(probing, is_python=bool(callee), try_squares=not nearly_always_right):
        diagnoses.append(_conventions(*reading, contract, search.examiner.access, callee))
    # On a lattice of a few cells, many a mistake would look like a window.
    return diagnoses or (_causes(failed) if max(np.shape(failed.start)) > 3 else [])
