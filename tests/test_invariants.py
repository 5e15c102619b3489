from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.model.lattice import as_rows
from harness.model.reference import stabilize
from harness.model.result import Event
from harness.model.stabilizer import Run
from harness.properties import state, strategies
from harness.properties.case import Role
from harness.properties.drafts import plain
from harness.properties.finding import State
from harness.properties.invariants import INVARIANTS, judge
from harness.sandpile.reference.baseline import FIELDS

NEED_COMPLETE = {"stability", "least-action", "schedule-agreement", "symmetry", "additivity"}
CASE = replace(plain([[4, 3, 0], [5, 9, 1]]).case, is_followed=True)
RUNS = CASE.run(Run)
FIRST = RUNS[Role.QUEUE].first_events


def in_state(findings, wanted):
    return {name for name, finding in findings.items() if finding.state is wanted}


def tampered(role, **changes):
    return {**RUNS, role: replace(RUNS[role], **changes)}


@given(strategies.dense(strategies.shapes(max_side=4)), st.integers(0, 60))
def test_the_reference_breaks_none_under_any_cap(start, cap):
    case = replace(plain(start).case, cap=cap)
    assert not in_state(judge(case, case.run(Run)), State.MISMATCH)


def test_all_twelve_pass_on_a_complete_case():
    assert len(in_state(judge(CASE, RUNS), State.PASS)) == 12


def test_five_are_unresolved_when_the_cap_bites():
    case = replace(CASE, cap=1)
    findings = judge(case, case.run(Run))
    assert in_state(findings, State.UNRESOLVED) == NEED_COMPLETE
    assert in_state(findings, State.PASS) == set(INVARIANTS) - NEED_COMPLETE


def first_event(**changes):
    return {"first_events": (FIRST[0]._replace(**changes), *FIRST[1:])}


@pytest.mark.parametrize(
    ("name", "role", "changes", "evidence"),
    [
        ("stability", Role.STACK, {"heights": ((0, 0, 4), (0, 0, 0))}, "stack: cell (0, 2) ends with 4"),
        ("stability", Role.QUEUE, {"odometer": ((0, -1, 0), (0, 0, 0))}, "negative count"),
        ("stability", Role.QUEUE, {"heights": ((0, 0, 1.0), (0, 0, 0))}, "should be 2x3 integers"),
        ("legality", Role.QUEUE, first_event(height=3), "held only 3"),
        ("legality", Role.QUEUE, {"heights": ((0, 0, -1), (0, 0, 0))}, "negative height"),
        ("legality", Role.QUEUE, {"last_events": (Event(1, (2, 0), 4, ()),)}, "cells in the lattice"),
        ("conservation", Role.QUEUE, {"sink_loss": 0}, "22 initial + 0 added = 22, but"),
        ("conservation", Role.QUEUE, {"sink_loss": None}, "should be an integer"),
        ("odometer", Role.QUEUE, {"sink_loss": 0}, "the boundary's counts give"),
        ("odometer", Role.QUEUE, {"odometer": ((0, 0, 0), (0, 0, 0))}, "cell (0, 0)"),
        ("least-action", Role.QUEUE, {"heights": ((0, 0, 0), (3, 3, 3))}, "(0,0) (0,1)"),
        ("schedule-agreement", Role.STACK, {"topplings": 99}, "against 99"),
        ("schedule-order", Role.STACK, {"first_events": FIRST}, "newest waiting was (1, 1)"),
        ("schedule-order", Role.QUEUE, first_event(pushed=((0, 0), (0, 1))), "not in the order"),
        ("schedule-order", Role.QUEUE, first_event(pushed=((1, 0),)), "already waiting"),
        ("seed-independence", Role.RESEEDED, {"peak": 1}, "peak"),
        ("seed-independence", Role.RESEEDED, {"seed": 0}, "recorded as 0 and 0"),
        ("ledger", Role.QUEUE, {"topplings": 99}, "odometer sums to"),
        ("ledger", Role.QUEUE, {"pops": 0}, "0 pops"),
        ("ledger", Role.QUEUE, {"pushes": 99}, "99 pushes"),
        ("ledger", Role.QUEUE, {"peak": 6}, "peak worklist is 6"),
        ("ledger", Role.QUEUE, {"last_events": FIRST[1:]}, "last sample holds"),
        ("ledger", Role.QUEUE, first_event(number=0), "in the place of toppling 1"),
        ("ledger", Role.QUEUE, first_event(height=9), "differently"),
        ("cap", Role.QUEUE, {"topplings": 999}, "999 topplings under a cap of"),
        ("cap", Role.QUEUE, {"complete": False}, "incomplete after"),
        ("symmetry", Role.TURNED, {"odometer": ((0, 0),) * 3}, "odometer at"),
        ("symmetry", Role.TURNED, {"sink_loss": 0}, "sink loss"),
        ("additivity", Role.SECOND_STAGE, {"heights": ((9, 9, 9),) * 2}, "heights at (0, 0)"),
    ],
)
def test_each_way_to_fail_gives_its_evidence(name, role, changes, evidence):
    finding = judge(CASE, tampered(role, **changes))[name]
    assert finding.state is State.MISMATCH
    assert evidence in finding.evidence


@pytest.mark.parametrize("junk", [None, -1, 2.0, (), ((None,),), ((1, 1, 1), (1, 1, 1))])
def test_judging_only_what_changed_misses_nothing_and_junk_never_raises(junk):
    for role, field in product(Role, FIELDS):
        runs = tampered(role, **{field: junk})
        partial = judge(CASE, runs, changed=frozenset({(role, field)}))
        assert in_state(partial, State.MISMATCH) == in_state(judge(CASE, runs), State.MISMATCH)


def stable_claims(start, most):
    """Every stable result, with counts up to `most`, that satisfies the odometer equation."""
    counts = np.array(list(product(range(most + 1), repeat=start.size))).reshape(-1, *start.shape)
    padded = np.pad(counts, ((0, 0), (1, 1), (1, 1)))
    gained = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    heights = start - 4 * counts + gained
    stable = ((heights >= 0) & (heights <= 3)).all(axis=(1, 2))
    return zip(heights[stable], counts[stable], strict=True)


@pytest.mark.parametrize(
    ("shape", "levels"),
    [((1, 1), range(13)), ((1, 2), range(9)), ((3, 1), range(8)), ((2, 2), range(6)), ((2, 3), (0, 3, 4))],
)
def test_the_certificate_accepts_the_true_result_and_no_other(shape, levels):
    wrong = 0
    for cells in product(levels, repeat=shape[0] * shape[1]):
        start = np.array(cells).reshape(shape)
        case, truth = plain(start.tolist()).case, stabilize(start)
        accepted = []
        for heights, counts in stable_claims(start, most=3 if start.size > 4 else 4):
            lost = int(start.sum() - heights.sum())
            claim = replace(truth, heights=as_rows(heights), odometer=as_rows(counts), sink_loss=lost)
            for blind in (state.stability, state.conservation, state.odometer):
                assert blind(case, claim).state is State.PASS
            if state.least_action(case, claim).state is State.PASS:
                accepted.append(claim)
            else:
                wrong += 1
        assert accepted == [truth]
    assert wrong > 0 or shape == (1, 1)
