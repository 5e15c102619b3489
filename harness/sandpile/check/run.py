"""A check from start to end: search for a failing lattice, shrink it, and diagnose."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial

from harness.errors import ExitCode, HarnessError, describe
from harness.progress import Progress, unwatched
from harness.properties.drawing import scratch_storage
from harness.runtime.cores import available_cores
from harness.runtime.installation import own_command
from harness.runtime.pool import in_parallel
from harness.sandpile.check import evidence
from harness.sandpile.check.caller import Caller, Stabilizer
from harness.sandpile.check.cases import families
from harness.sandpile.check.contract import COUNTS, FIELDS, IGNORED, Contract, Crash, Ending, Reply
from harness.sandpile.check.diagnosis import diagnose
from harness.sandpile.check.function import Function
from harness.sandpile.check.outcome import Check, Checks, Counterexample, Unchecked
from harness.sandpile.check.probing import reread
from harness.sandpile.check.search import Narrowed, Search, Suspect, narrow
from harness.sandpile.check.trial import Examiner, Trial

_AS_ODOMETER = "It leaves the heights in the lattice that it is given, and what it returns is read as the odometer."
_FORK_DOUBT = (
    "it stalled or died in a fork of your process, which has none of your threads, and could not be sent to a new "
    "Python; check it before it has started any, or with the `check` command"
)


def _counterexample(search: Search, narrowed: Narrowed) -> Counterexample:
    contract, (trial, notes) = search.examiner.contract, narrowed
    diagnoses = diagnose(search, trial)
    answer, start, right = trial.answer, contract.outward(trial.start), contract.outward(trial.truth.heights)
    wrong = answer.values.get("heights") if isinstance(answer, Reply) else None
    expected = {
        **trial.truth._asdict(),
        "heights": right,
        "complete": not (trial.is_capped and "heights" in trial.wrong_fields),
    }
    access = {field: expression for field, expression in search.examiner.access.items() if field != "number"}
    return Counterexample(
        start=start,
        right=right,
        wrong=contract.outward(wrong) if wrong else None,
        problem=evidence.problem(trial),
        witness=evidence.witness(trial, contract, notes),
        trace=answer.trace if isinstance(answer, Crash) else "",
        test=search.examiner.caller.stabilizer.test(start, expected, access, contract),
        diagnoses=diagnoses,
    )


def _not_checked(search: Search) -> dict[str, str]:
    lattices, reasons = search.judged["heights"], {}
    for field in FIELDS[1:]:
        if not search.judged[field]:
            reasons[field] = "not returned" if search.examiner.caller.stabilizer.callee else "not printed"
        elif search.judged[field] < lattices:
            reasons[field] = f"returned for only {search.judged[field]} of {lattices} lattices"
    if search.examiner.contract.count == IGNORED and "topplings" in reasons:
        reasons["topplings"] = "any number that it gives is ignored, as --count says"
    elif search.meanings:
        meaning = search.meanings[0].replace("_", " ")
        advice = f"; --count {meaning} has it judged" if meaning in COUNTS else ""
        reasons["topplings"] = f"the number that it gives fitted the {meaning} every time{advice}"
    elif search.meanings is not None:
        reasons["topplings"] = "its number fits no meaning"
    return reasons


def _promise(contract: Contract) -> str:
    limits = {
        "squares only": contract.square,
        f"sides from {contract.min_side:,}": contract.min_side != Contract.min_side,
        f"sides up to {contract.max_side:,}": contract.max_side != Contract.max_side,
        f"heights up to {contract.max_height:,}": contract.max_height != Contract.max_height,
        "stable heights 1-4": contract.heights_from,
    }
    return ", ".join(limit for limit, holds in limits.items() if holds)


def _may_lack_threads(trial: Trial) -> bool:
    crash = trial.answer
    return isinstance(crash, Crash) and (crash.ending in (Ending.STALLED, Ending.DIED) or "fork" in crash.detail)


def _first_fault(search: Search, progress: Progress, *, lacks_threads: bool) -> Counterexample | Contract | None:
    """Return the first fault that holds up, or a better contract under which to start again."""
    for first in search.suspects():
        if lacks_threads and _may_lack_threads(first.trial):
            search.shortfall = _FORK_DOUBT
            return None
        if contract := reread(search, first.trial):
            return contract
        suspect: Suspect | None = first
        while suspect:
            progress("shrinking", 0, 2)
            if narrowed := narrow(search, suspect):
                progress("diagnosing", 1, 2)
                return _counterexample(search, narrowed)
            suspect = search.retry(suspect)
    return None


def check(
    stabilizer: Stabilizer, contract: Contract, progress: Progress = unwatched, *, lacks_threads: bool = False
) -> Check:
    """`lacks_threads` says that this process is a fork of one that had several."""
    contract.check()
    found: Counterexample | Contract | None = contract
    with scratch_storage(), Caller(stabilizer, expects_deadlock=lacks_threads) as caller:
        while isinstance(found, Contract):
            contract = found
            search = Search(Examiner(caller, contract), families(contract), progress)
            found = _first_fault(search, progress, lacks_threads=lacks_threads)
    words, not_checked = stabilizer.arguments, _not_checked(search)
    return Check(
        subject=stabilizer.name,
        command=f"{own_command()} check {shlex.join([*words, *contract.options()])}" if words else None,
        promise=_promise(contract),
        covered=[covered for covered in search.covered.values() if covered.lattices or covered.stopped],
        checked=[field for field in (*FIELDS, "area") if search.judged[field] and field not in not_checked],
        not_checked=not_checked,
        reading=_AS_ODOMETER if contract.returns_odometer else None,
        shortfall=search.shortfall,
        counterexample=found,
        cap=search.cap,
        doubts_fork=search.shortfall == _FORK_DOUBT,
    )


def _checked(contract: Contract, target: str) -> Check | Unchecked:
    """What goes wrong with one of several must not stop the others."""
    try:
        return check(Function.named(target), contract)
    except HarnessError as error:
        return Unchecked(target, error.exit_code, str(error))
    except Exception as error:
        return Unchecked(target, ExitCode.INCOMPLETE, f"Topple by Proof itself failed with {describe(error)}")


def check_several(targets: Sequence[str], contract: Contract, on_done: Callable[[Check | Unchecked], None]) -> Checks:
    """Check them side by side. `on_done` gets each result as it comes, and they are returned in the targets' order."""
    contract.check()
    return Checks(in_parallel(partial(_checked, contract), targets, available_cores(), on_done))
