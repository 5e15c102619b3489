"""With `--since`, passing over the functions that have not changed leaves the others' mutants as they are."""

import pytest

from harness.mutants.generator import generate
from harness.mutants.mutant import Source

SOURCE = Source(
    "a.py",
    """\
LIMIT = 5
def twice(a=1):
    return a + 1
class Box:
    size = 2
    @property
    def weight(self):
        return self.size + 1
    @weight.setter
    def weight(self, value):
        self.size = value + 1
    def fill(self):
        def inner(b):
            return b + 1
        return inner(1)
def hidden():  # pragma: no mutate
    return 1
def twice(a=1):
    return a + 1
""",
)
WHOLE = generate(SOURCE).mutants


@pytest.mark.parametrize("line", range(1, 20))
def test_a_changed_line_has_the_mutants_and_ids_of_a_whole_audit(line):
    narrowed = generate(SOURCE, lines={line}).mutants
    assert [each for each in narrowed if each.line == line] == [each for each in WHOLE if each.line == line]
    assert set(narrowed) < set(WHOLE)
