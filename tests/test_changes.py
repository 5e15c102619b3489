"""Which lines count as changed."""

import pytest

from harness.mutants.mutant import Source
from harness.project.changes import hunks_between

CODE = "def f(x):\n    y = x * 2\n\n    return y + 1\n"


def with_pragma(words):
    return CODE.replace(":", f":  # pragma: {words}")


@pytest.mark.parametrize(
    ("before", "after", "hunks"),
    [
        (CODE, CODE.replace("+ 1", "+ 3"), [(4, 1)]),
        (CODE.replace("\n", "\r\n"), CODE.replace("+ 1", "+ 3"), [(4, 1)]),
        (CODE.replace("\n", "\r"), CODE.replace("+ 1", "+ 3"), [(4, 1)]),
        (CODE, CODE.replace("    y = x * 2\n", ""), [(1, 0)]),
        (CODE, CODE.replace(":", ":  # A comment."), []),
        (CODE, with_pragma("no cover"), []),
        (with_pragma("no cover"), CODE, [(1, 1), (2, 1), (3, 1), (4, 1)]),
        (with_pragma("no mutate block"), CODE, [(1, 1), (2, 1), (3, 1), (4, 1)]),
        (with_pragma("no mutate"), CODE, [(1, 1)]),
        (
            "# pragma: no mutate start\nA = 1\n# pragma: no mutate end\nB = 2\n",
            "A = 1\nB = 2\n",
            [(0, 0), (1, 1), (1, 0)],
        ),
        ("print 1\n", CODE, [(1, 4)]),
        ("", CODE, [(1, 4)]),
    ],
)
def test_the_hunks_between_two_versions(before, after, hunks):
    assert hunks_between(before.encode(), Source("a.py", after)) == hunks
