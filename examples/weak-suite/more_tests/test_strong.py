from hypothesis import given
from sandpile import is_stable, stabilize

from harness import certify, lattices


@given(lattices(max_side=3, max_height=8))
def test_result_is_certified(start):
    given_rows = [list(row) for row in start]
    final = stabilize(given_rows)
    assert given_rows == start
    certificate = certify(start, final)
    assert certificate, certificate.reason
    assert is_stable(final)
    assert is_stable(start) == (start == final)
