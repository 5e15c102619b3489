"""A check from start to end: search for a failing lattice, shrink it, and diagnose."""

import shlex

from harness.progress import Progress, unwatched
from harness.properties.drawing import scratch_storage
from harness.sandpile.check import evidence
from harness.sandpile.check.answer import FIELDS, Crash, Reply
from harness.sandpile.check.caller import Caller
from harness.sandpile.check.cases import large_families, small_families
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.diagnosis import diagnose
from harness.sandpile.check.narrowing import narrow
from harness.sandpile.check.outcome import Check, Counterexample
from harness.sandpile.check.search import Search
from harness.sandpile.check.stabilizer import Stabilizer
from harness.sandpile.check.trial import Examiner, Trial


def _counterexample(search: Search, found: Trial, among_small: bool, progress: Progress) -> Counterexample:
    contract = search.examiner.contract
    progress("shrinking", 0, 2)
    trial, notes = narrow(search, found)
    progress("diagnosing", 1, 2)
    diagnoses = diagnose(search, trial, among_small=among_small)
    answer, start, right = trial.answer, contract.outward(trial.start), contract.outward(trial.truth.heights)
    wrong = answer.values.get("heights") if isinstance(answer, Reply) else None
    expected = {**trial.truth._asdict(), "heights": right}
    return Counterexample(
        start=start,
        right=right,
        wrong=contract.outward(wrong) if wrong else None,
        problem=evidence.problem(trial),
        witness=evidence.witness(trial, contract, notes),
        trace=answer.trace if isinstance(answer, Crash) else "",
        test=search.examiner.caller.stabilizer.test(start, expected, search.examiner.access, contract),
        diagnoses=diagnoses,
    )


def _not_checked(search: Search) -> dict[str, str]:
    lattices, reasons = search.judged["heights"], {}
    for field in FIELDS[1:]:
        if not search.judged[field]:
            reasons[field] = "not returned" if search.examiner.caller.stabilizer.callee else "not printed"
        elif search.judged[field] < lattices:
            reasons[field] = f"returned for only {search.judged[field]} of {lattices} lattices"
    if search.saw_bare_number:
        reasons["topplings"] = "the number returned may mean sweeps or area; --count topplings has it judged"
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


def check(stabilizer: Stabilizer, contract: Contract, progress: Progress = unwatched) -> Check:
    contract.check()
    with scratch_storage(), Caller(stabilizer) as caller:
        search = Search(Examiner(caller, contract))
        small = small_families(contract)
        found = search.first_failure([*small, *large_families(contract)], progress)
        among_small = len(search.covered) <= len(small)
        counterexample = _counterexample(search, found, among_small, progress) if found else None
    words, not_checked = stabilizer.arguments, _not_checked(search)
    return Check(
        subject=stabilizer.name,
        command=f"python -m harness check {shlex.join([*words, *contract.options()])}" if words else None,
        promise=_promise(contract),
        covered=[covered for covered in search.covered if covered.lattices or covered.stopped],
        checked=[field for field in FIELDS if search.judged[field] and field not in not_checked],
        not_checked=not_checked,
        complete=not search.essentials_missed and search.examiner.has_seen_a_toppling,
        counterexample=counterexample,
    )
