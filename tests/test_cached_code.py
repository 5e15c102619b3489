"""Which edits change a function's digest, and which the outline that every result depends on."""

import ast

import pytest

from harness.project.cache.code import Code

FILES = {
    "m.py": """
import os
import doctest
from math import floor
from hints import Hint
__version__ = "1"
LIMIT = 5
def used(n):
    def inner(): return 1
    return floor(n).helper("cases.json")
def helper(n=1): return n
@register
def first(): return 2
@register
def second(): return 3
class Box:
    ">>> 1"
    field: Hint
    size = 1
    def __len__(self): return 0
""",
    "test_it.py": """
import m
ROWS = [1]
SPARE = [2]
class TestIt:
    flag = 1
    def test_it(self): assert m.used(ROWS)
""",
}


def digests(files, data):
    trees = {path: ast.parse(text) for path, text in files.items()}
    code = Code(trees, {"test_it.py"}, {"m.py"}, lambda name: data.get(name, ""), may_compile=False)
    return {
        "outline": code.outline,
        "used": code.of_function("m.py:used"),
        "test": (code.of_function("test_it.py:TestIt.test_it"), code.of_names("test_it.py", ["TestIt"])),
        "import": code.names_at_import,
    }


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("def used(n):\n", 'def used(n):  # A note.\n    "Doc."\n\n', ""),
        ('"1"', '"2"', ""),
        ("import os\n", "import os, sys\n", ""),
        ("return 1", "return 9", ""),
        ("return n\n", "return -n\ndef new(): pass\n", ""),
        ("return 2", "return 9", ""),
        ("return 0", "return 9", ""),
        ("SPARE = [2]", "@pytest.mark.parametrize('n', [3])\ndef test_new(n): pass\nclass TestNew: pass", ""),
        ("    flag = 1\n", "    flag = 1\n    def test_new(self): pass\n", ""),
        ("floor(n)", "floor(-n)", "used"),
        ("from math", "from cmath", "used"),
        ("n=1", "n=2", "used"),
        ("    size = 1\n", "    size = 1\n    def helper(self): pass\n", "used"),
        ("ROWS = [1]", "ROWS = [2]", "test"),
        ("flag = 1", "flag = 2", "test"),
        ("SPARE = [2]", "SPARE = [m.LIMIT]", "import"),
        ("SPARE = [2]", "m.LIMIT = 2", "outline"),
        ("LIMIT = 5", "LIMIT = 6", "outline"),
        ("import Hint", "import Other as Hint", "outline"),
        (">>> 1", ">>> 2", "outline"),
        ("size = 1", "size = 2", "outline"),
        ("__len__", "__bool__", "outline"),
        ("first(): return 2\n@register\ndef second", "second(): return 2\n@register\ndef first", "outline"),
    ],
)
def test_an_edit_changes_only_what_it_can_affect(old, new, changed):
    before = digests(FILES, {})
    after = digests({path: text.replace(old, new) for path, text in FILES.items()}, {})
    assert any(old in text for text in FILES.values())
    assert [key for key in before if before[key] != after[key]] == changed.split()


def test_all_but_bodies_tests_and_the_version_are_surroundings():
    def surroundings(old, new):
        trees = {path: ast.parse(text.replace(old, new)) for path, text in FILES.items()}
        return Code(trees, {"test_it.py"}, {"m.py"}, str, may_compile=False).surroundings

    same = [("", ""), ("return 1", "return 9"), ('"1"', '"2"'), ("flag = 1", "flag = 1\n    def test_new(self): pass")]
    other = [("SPARE = [2]", "SPARE = [3]"), ("size = 1", "size = 1\n    def new(self): pass")]
    assert [len({surroundings(*edit) for edit in edits}) for edits in (same, same + other)] == [1, 3]


def test_a_string_stands_for_a_data_file_and_a_variable_does_not():
    assert digests(FILES, {}) == digests(FILES, {"floor": "new"}) != digests(FILES, {"cases.json": "new"})
