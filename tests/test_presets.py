import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.model.errors import ModelError
from harness.model.presets import Preset, additions, filled, splitmix


@given(st.sampled_from(Preset), st.integers(1, 20), st.integers(1, 20), st.integers(0, 100_000))
def test_every_grain_lands(preset, rows, columns, grains):
    added = additions(preset, rows, columns, grains)
    assert (added.shape, added.sum(), added.min() >= 0) == ((rows, columns), grains, True)


def test_the_centre_of_an_even_side_is_the_later_cell():
    assert additions("center", 2, 3, 5).tolist() == [[0, 0, 0], [0, 5, 0]]


def test_the_ring_is_dealt_by_rows():
    assert additions("ring", 5, 5, 11)[1:4, 1:4].tolist() == [[2, 2, 2], [1, 0, 1], [1, 1, 1]]


def test_seeded_follows_its_written_definition():
    def output(seed, number):
        z = (seed + number * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    grains = 70_000  # More than one batch.
    expected = np.bincount([output(7, number) % 15 for number in range(1, grains + 1)])
    assert additions("seeded", 3, 5, grains, seed=7).ravel().tolist() == expected.tolist()
    assert splitmix(0, np.array([1], dtype=np.uint64)).tolist() == [0xE220A8397B1DCDAF]


@pytest.mark.parametrize("grains", [-1, 100_001, 0.5])
def test_grains_out_of_range_are_rejected(grains):
    with pytest.raises(ModelError, match="grains"):
        additions("center", 9, 9, grains)


def test_the_fill_must_be_stable():
    assert filled(1, 2, 3).tolist() == [[3, 3]]
    with pytest.raises(ModelError, match="fill must be from 0 to 3"):
        filled(1, 2, 4)
