"""A check from start to end: search for a failing lattice, shrink it, and diagnose."""

import shlex

from harness.check import evidence
from harness.check.answer import FIELDS, Crash, Reply
from harness.check.caller import Caller
from harness.check.cases import large_families, small_families
from harness.check.diagnosis import diagnose
from harness.check.narrowing import narrow
from harness.check.outcome import Check, Counterexample
from harness.check.search import Search
from harness.check.stabilizer import Stabilizer
from harness.check.terms import Terms
from harness.check.trial import Examiner, Trial
from harness.progress import Progress, unwatched
from harness.properties.drawing import scratch_storage


def _counterexample(search: Search, found: Trial, among_small: bool, progress: Progress) -> Counterexample:
    terms = search.examiner.terms
    progress("shrinking", 0, 2)
    trial, notes = narrow(search, found)
    progress("diagnosing", 1, 2)
    diagnoses = diagnose(search, trial, among_small=among_small)
    answer, start, right = trial.answer, terms.outward(trial.start), terms.outward(trial.truth.heights)
    wrong = answer.values.get("heights") if isinstance(answer, Reply) else None
    expected = {**trial.truth._asdict(), "heights": right}
    return Counterexample(
        start=start,
        right=right,
        wrong=terms.outward(wrong) if wrong else None,
        problem=evidence.problem(trial),
        witness=evidence.witness(trial, terms, notes),
        trace=answer.trace if isinstance(answer, Crash) else "",
        test=search.examiner.caller.stabilizer.test(start, expected, search.examiner.access, terms),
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


def _promise(terms: Terms) -> str:
    limits = {
        "squares only": terms.square,
        f"sides from {terms.min_side:,}": terms.min_side != Terms.min_side,
        f"sides up to {terms.max_side:,}": terms.max_side != Terms.max_side,
        f"heights up to {terms.max_height:,}": terms.max_height != Terms.max_height,
        "stable heights 1-4": terms.heights_from,
    }
    return ", ".join(limit for limit, holds in limits.items() if holds)


def check(stabilizer: Stabilizer, terms: Terms, progress: Progress = unwatched) -> Check:
    terms.check()
    with scratch_storage(), Caller(stabilizer) as caller:
        search = Search(Examiner(caller, terms))
        small = small_families(terms)
        found = search.first_failure([*small, *large_families(terms)], progress)
        among_small = len(search.covered) <= len(small)
        counterexample = _counterexample(search, found, among_small, progress) if found else None
    words, not_checked = stabilizer.arguments, _not_checked(search)
    return Check(
        subject=stabilizer.name,
        command=f"python -m harness check {shlex.join([*words, *terms.options()])}" if words else None,
        promise=_promise(terms),
        covered=[covered for covered in search.covered if covered.lattices or covered.stopped],
        checked=[field for field in FIELDS if search.judged[field] and field not in not_checked],
        not_checked=not_checked,
        complete=not search.essentials_missed and search.examiner.has_seen_a_toppling,
        counterexample=counterexample,
    )
