"""What is wrong with a stabilizer, as far as its outputs bear out."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import Any

from harness.errors import UsageError
from harness.model.result import Rows
from harness.sandpile.check.answer import Crash, Reply
from harness.sandpile.check.cases import small_families
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.likeness import likenesses
from harness.sandpile.check.outcome import Diagnosis
from harness.sandpile.check.reading import mend, wrapper
from harness.sandpile.check.search import Search
from harness.sandpile.check.trial import Examiner, Trial
from harness.sandpile.check.truth import truth_of

_ONE_IN = 10
# Some slips, such as a stale toppling, run away on anything larger, and leave no output to compare.
_MOST_COMPARED_TOPPLINGS = 12
_MOST_RUNAWAYS = 3
_SECONDS = 30


def _probes(contract: Contract) -> list[Rows]:
    samples = (
        islice(family.starts, 0, None, 1 if family.essential else _ONE_IN) for family in small_families(contract)
    )
    return list(chain.from_iterable(samples))


class _Inquiry:
    def __init__(self, search: Search, failed: Trial) -> None:
        self._caller, self._contract = search.examiner.caller, search.examiner.contract
        self._budget, self._failed = search.pace.short_budget, failed
        self._deadline = time.monotonic() + _SECONDS

    def trials(self, contract: Contract, *, until_failure: bool) -> list[Trial] | None:
        """The probes tried under this contract, or None where that could not be finished."""
        examiner = Examiner(self._caller, contract)
        trials: list[Trial] = []
        # The counterexample goes first, since a reading that does not mend it explains nothing.
        for start in dict.fromkeys([*filter(contract.allow, [self._failed.start]), *_probes(contract)]):
            if time.monotonic() > self._deadline:
                return None
            truth = truth_of(start)
            if trials and not until_failure and truth.topplings > _MOST_COMPARED_TOPPLINGS:
                continue
            trials.append(trial := examiner.try_on(start, self._budget, truth))
            if (until_failure and not trial.passed) or sum(each.hit_limit for each in trials) > _MOST_RUNAWAYS:
                return None
        return trials

    def other_reading(self, *, is_python: bool, try_squares: bool) -> tuple[Sequence[str], int] | None:
        """The fewest changes to the contract under which every probe passes, and how many probes that is."""
        contract = self._contract
        changes: dict[str, Any] = {"heights_from": 1 - contract.heights_from}
        if is_python:
            changes["lists"] = not contract.lists
        if contract.max_side > 2:
            changes["ring"] = True
        if try_squares and not contract.square:
            changes["square"] = True
        for count in range(1, len(changes) + 1):
            for names in combinations(changes, count):
                other = replace(contract, **{name: changes[name] for name in names})
                if other.tallest > 3 and (trials := self.trials(other, until_failure=True)):
                    return names, len(trials)
        return None


def _conventions(names: Sequence[str], passed: int, contract: Contract, access: str, callee: str | None) -> Diagnosis:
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
    whens, mends = zip(*(readings[name] for name in names), strict=True)
    text = (
        f"It is right {' and '.join(whens)}: read so, it passes all {passed} small lattices that were tried. "
        f"If that is what it promises, {' and '.join(mends)}."
    )
    code = ""
    if "ring" in names and callee:
        lists, low = contract.lists != ("lists" in names), contract.heights_from != ("heights_from" in names)
        padded = "np.pad(lattice, 1, constant_values=1)" if low else "np.pad(lattice, 1)"
        if lists:
            padded += ".tolist()"
        code = wrapper(f"lattice = {padded}", f"result = {callee}(lattice)", f"return np.array({access})[1:-1, 1:-1]")
    return Diagnosis("+".join(name.replace("_", "-") for name in names), text, code)


def _beyond_the_passed(search: Search, failed: Trial) -> Iterator[Diagnosis]:
    if isinstance(failed.answer, Crash) and failed.answer.raised is RecursionError:
        text = "It is right on small lattices, but a long avalanche takes it past Python's recursion limit."
        yield Diagnosis("recursion", f"{text} Keep the waiting cells in a list, and loop until it is empty.")
        return
    start = search.examiner.contract.outward(failed.start)
    for kind, what, reached, passed in (
        ("max-side", "side", max(len(start), len(start[0])), max(each.longest_side for each in search.covered)),
        ("max-height", "height", max(map(max, start)), max(each.tallest for each in search.covered)),
    ):
        if reached > passed:
            text = f"No lattice failed until a {what} went past {passed:,}. If it promises no more, add"
            yield Diagnosis(kind, f"{text} --{kind} {passed}.")


def diagnose(search: Search, failed: Trial, *, among_small: bool) -> list[Diagnosis]:
    """Raises UsageError if the work is right and only the return value is in doubt."""
    if not among_small:
        # It passed every small lattice, so every probe would pass and prove nothing.
        return list(_beyond_the_passed(search, failed))
    contract, inquiry, diagnoses = search.examiner.contract, _Inquiry(search, failed), []
    reply, callee = failed.answer, search.examiner.caller.stabilizer.callee
    returned_wrong_heights = isinstance(reply, Reply) and "heights" in failed.wrong_fields and not reply.in_place
    if callee and returned_wrong_heights and inquiry.trials(replace(contract, in_place=True), until_failure=True):
        raise UsageError(
            f"{callee} leaves the right heights in the lattice that it is given, but returns other ones, so what "
            "it returns could be a wrong result or something else, such as the odometer.\n"
            + mend(f"result = {callee}(lattice)", 'return {"heights": lattice, "odometer": result}')
        )
    trials = inquiry.trials(contract, until_failure=False) or []
    if trials:
        if trials[0].passed:
            # What fails only now and then would seem to be mended by anything.
            return []
        diagnoses += likenesses(trials)
        wrong = {field for trial in trials for field in trial.wrong_fields}
        if "heights" not in wrong:
            text = f"Its heights are right on all {len(trials)} lattices that were compared. Only this is wrong: "
            return [*diagnoses, Diagnosis("counts-only", text + ", ".join(sorted(wrong)) + ".")]
    oblongs = [trial.passed for trial in trials if len(trial.start) != len(trial.start[0])]
    # One that is right on nearly every rectangle has some other fault, even if no square shows it.
    nearly_always_right = sum(oblongs) > 0.9 * len(oblongs)
    if reading := inquiry.other_reading(is_python=bool(callee), try_squares=not nearly_always_right):
        diagnoses.append(_conventions(*reading, contract, search.examiner.access.get("heights", "result"), callee))
    return diagnoses
