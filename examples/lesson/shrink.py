"""Watch Hypothesis shrink a lattice from your strategy: `python shrink.py`."""

from contextlib import suppress

from hypothesis import given, seed, settings
from mine import rectangles

failing = []


@seed(0)
@settings(database=None)
@given(rectangles())
def no_two_start_unstable_side_by_side(start):
    """A false claim, so that there is a failure to shrink."""
    if any(min(row[column : column + 2]) > 3 for row in start for column in range(len(row) - 1)):
        if start not in failing:
            print("fails on", start)
        failing.append(start)
        raise AssertionError


with suppress(AssertionError):
    no_two_start_unstable_side_by_side()
print("smallest:", failing[-1])
