from itertools import product

import numpy as np
import pytest

import harness
from harness.model import reference
from harness.model.presets import additions
from harness.properties.certificate import prove
from harness.sandpile.large.proven import compiled_burn

START = additions("center", 61, 80, 20_000) + 1


@pytest.fixture(scope="module")
def truth():
    return harness.stabilize(START)


@pytest.mark.parametrize(("shape", "levels"), [((1, 2), range(10)), ((3, 1), (0, 3, 4, 8)), ((2, 2), (2, 5))])
def test_of_all_stable_heights_only_the_true_ones_pass(shape, levels):
    claims = np.array(list(product(range(4), repeat=shape[0] * shape[1]))).reshape(-1, *shape)
    for cells in product(levels, repeat=shape[0] * shape[1]):
        start = np.reshape(cells, shape)
        [passed] = [claim for claim in claims if prove(start, claim)]
        assert np.array_equal(passed, reference.stabilize(start).heights)


def test_the_counts_are_recovered_from_heights_in_any_memory_order(truth):
    certificate = harness.certify(np.asfortranarray(START), np.asfortranarray(truth.heights))
    assert np.array_equal(certificate.odometer, truth.odometer)
    assert (certificate.topplings, certificate.sink_loss) == (truth.topplings, truth.sink_loss)


def test_near_misses(truth):
    low, high = (tuple(np.argwhere(truth.heights == height)[40]) for height in (0, 3))
    for changes, fault in (({low: 1}, "odometer"), ({low: 1, high: -1}, "odometer"), ({high: 1}, "stability")):
        heights = truth.heights.copy()
        for cell, change in changes.items():
            heights[cell] += change
        certificate = harness.certify(START, heights)
        assert (bool(certificate), certificate.fault, certificate.topplings) == (False, fault, None)


def test_a_stable_result_that_toppled_too_much():
    # One more toppling of every cell only takes grains off the boundary.
    brimming = np.full((50, 70), 3)
    claim = brimming.copy()
    claim[[0, -1]] -= 1
    claim[:, [0, -1]] -= 1
    assert harness.certify(brimming, claim).fault == "least-action"
    assert prove(brimming, claim, burner=compiled_burn()).fault == "least-action"


def test_negative_counts_are_no_explanation():
    assert "negative count" in harness.certify([[0, 0]], [[3, 3]]).reason


def test_counts_that_wrap_around_are_no_explanation():
    assert prove(np.array([[0]]), np.array([[0]]), np.array([[2**62]])).fault == "odometer"
