import hashlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
import published
from harness.errors import IncompleteError
from harness.model import reference
from harness.model.engine import guess, pile, solve
from harness.model.presets import additions
from harness.properties import strategies

SHAPES = strategies.shapes(max_side=9) | strategies.strips(40)


def assert_equals_reference(start):
    fast, slow = harness.stabilize(start), reference.stabilize(start, cap=10**8)
    assert np.array_equal(fast.heights, slow.heights)
    assert np.array_equal(fast.odometer, slow.odometer)
    assert (fast.topplings, fast.sink_loss) == (slow.topplings, slow.sink_loss)


@given(strategies.near_thresholds(SHAPES) | strategies.dense(SHAPES) | strategies.boundary_piles(SHAPES))
def test_it_equals_the_reference(start):
    assert_equals_reference(start)


@given(SHAPES.flatmap(lambda shape: strategies.grids(shape, st.sampled_from((0, 3, 4, 9, 70, 300)))))
def test_it_equals_the_reference_when_even_tiny_lattices_are_halved(start):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solve, "_NARROW", 1)
        patch.setattr(solve, "_WORTH_A_GUESS", 0)
        assert_equals_reference(start)


@given(strategies.dense(SHAPES), st.integers(0, 2**32), st.sampled_from((0, 1, 40, 5000)))
def test_any_guess_gives_the_true_result(start, seed, error):
    def wild(lattice, on_round):
        return guess.counts_that_remove(np.random.default_rng(seed).random(lattice.shape) * error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solve, "_first_guess", wild)
        assert_equals_reference(start)


def test_many_bands_give_what_one_gives(monkeypatch):
    start = np.random.default_rng(1).integers(0, 8, (400, 401)) + additions("ring", 400, 401, 100_000)
    monkeypatch.setattr(pile.os, "cpu_count", lambda: 1)
    alone = harness.stabilize(start)
    monkeypatch.setattr(pile.os, "cpu_count", lambda: 4)
    monkeypatch.setattr(pile, "_LEAST_BAND_CELLS", 1)
    assert np.array_equal(harness.stabilize(start).odometer, alone.odometer)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (70, 40), (130, 130)])
def test_the_most_grains_allowed_are_counted_exactly(shape):
    start = additions("center", *shape, 10**12, most=10**12)
    result = harness.stabilize(start)
    assert int(result.heights.sum()) + result.sink_loss == start.sum() == 10**12
    assert result.topplings == sum(map(int, result.odometer.flat))
    assert harness.certify(start, result.heights).topplings == result.topplings


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (6, 1), (33, 70), (250, 301)])
def test_the_counts_that_remove_what_some_counts_remove_are_those(shape):
    counts = np.random.default_rng(0).integers(0, 10**6, shape)
    around = np.pad(counts, 1)
    removed = 4.0 * counts - around[2:, 1:-1] - around[:-2, 1:-1] - around[1:-1, 2:] - around[1:-1, :-2]
    assert np.array_equal(guess.counts_that_remove(removed), counts)


def test_a_wrong_engine_returns_nothing(monkeypatch):
    monkeypatch.setattr(solve, "solve", lambda start, _: (start * 0, start * 0 + 1))
    with pytest.raises(IncompleteError, match="toppled too often"):
        harness.stabilize([[3, 3]])


@pytest.mark.parametrize(("grains", "side", "topplings", "counts", "sha256"), published.CENTER_PILES)
def test_published_centre_piles(grains, side, topplings, counts, sha256):
    result = harness.stabilize(additions("center", side, side, grains, most=grains))
    assert (result.topplings, result.sink_loss) == (topplings, 0)
    assert np.bincount(result.heights.ravel()).tolist() == counts
    assert hashlib.sha256(result.heights.astype(np.uint8).tobytes()).hexdigest() == sha256


def test_the_other_published_figures():
    for side, level, topplings in published.TOPPLING_TOTALS:
        assert harness.stabilize(np.full((side, side), level)).topplings == topplings
    for start, stable in published.SMALL_CASES:
        assert harness.stabilize(start).heights.tolist() == stable
    for index, grains in enumerate(published.FIRST_SPILLS):
        side = 2 * index + 1
        lost = [harness.stabilize(additions("center", side, side, n)).sink_loss for n in (grains - 1, grains)]
        assert lost[0] == 0 < lost[1]
    for side, total in enumerate(published.IDENTITY_TOTALS, 2):
        sixes = np.full((side, side), 6)
        identity = harness.stabilize(sixes - harness.stabilize(sixes).heights).heights.tolist()
        assert (np.sum(identity), identity) == (total, published.IDENTITIES.get(side, identity))


def test_it_leaves_no_pool_of_threads_on_which_a_later_fork_could_deadlock():
    # The deadlock takes thousands of forks to show. A pool like SciPy's shows at once, by starting again in each fork.
    program = (
        "import os, numpy, psutil, harness\n"
        "harness.stabilize(numpy.full((300, 300), 6))\n"
        "if not os.fork(): os._exit(psutil.Process().num_threads())\n"
        "print(os.waitstatus_to_exitcode(os.wait()[1]))\n"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120) == "1\n"
