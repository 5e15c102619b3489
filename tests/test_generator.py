import ast
import subprocess
import sys

import libcst
import pytest
from mutmut.mutation.file_mutation import create_mutations

from harness.mutants.generator import generate
from harness.mutants.mutant import EditError, Source
from harness.mutants.registry import reference_source

AWKWARD = '''\
"""Text that is hard to splice: parentheses, continuations, statements that span lines, and 🏖."""
LIMIT = (4); NAME = "🏖é" + "x"


class Pile:
\tdef grow(self, by=1):
\t\tself.height = min(
\t\t\t( self.height + by ),
\t\t\tLIMIT,  # the most
\t\t)
\t\tif not (by is  not None) and \\
\t\t\t\tby > 2:
\t\t\treturn (not by) or (lambda: by)
\t\tmatch by:
\t\t\tcase 1:
\t\t\t\treturn f"{by + 1}"
\t\t\tcase _:
\t\t\t\treturn 1 if by in NAME else -2
'''


def texts(code):
    return [mutant.text for mutant in generate(Source("pile.py", code)).mutants]


def ids(code):
    return {mutant.id for mutant in generate(Source("pile.py", code)).mutants}


@pytest.mark.parametrize("code", [reference_source().text, AWKWARD], ids=["reference", "awkward"])
def test_contract_our_mutants_are_exactly_mutmuts(code):
    ours = texts(code)
    module, mutations, *_ = create_mutations("pile.py", code)
    theirs = [module.deep_replace(each.original_node, each.mutated_node).code for each in mutations]
    assert isinstance(module, libcst.Module)
    assert ours == theirs
    assert len(ours) > 30
    for text in ours:
        ast.parse(text)


def test_constants_and_decorated_functions_are_mutated_but_not_decorators():
    code = "LIMIT = 4\n@cache(2)\ndef f(x):\n    return x + 7\n"
    expected = [("= 4", "= None"), ("= 4", "= 5"), ("x + 7", "x - 7"), ("x + 7", "x + 8")]
    assert texts(code) == [code.replace(old, new) for old, new in expected]


def test_pragmas_leave_code_out():
    assert texts("A = 1  # pragma: no mutate\n@cache\ndef f():  # pragma: no mutate block\n    return 1\n") == []


def test_ids_last_through_edits_elsewhere():
    code = "def f(x):\n    return x + 1\n"
    assert ids(code) < ids("B = 2\n\n\ndef f(x):\n    # why\n    y = 3\n    if y:\n        return x + 1\n")


def test_twins_get_different_ids_and_a_new_twin_takes_over_none():
    one, two = (ids("def f(x):\n" + "    x += 1\n" * count) for count in (1, 2))
    assert (len(one), len(two)) == (3, 6)
    assert not one & two


def test_functions_without_mutants_are_named():
    code = "class A:\n    def same(self, x):\n        return x\n    def more(self, x):\n        return x + 1\n"
    assert generate(Source("a.py", code)).unmutated == ("a.py:A.same",)


def test_a_syntax_error_is_named():
    with pytest.raises(EditError, match=r"cannot mutate a\.py"):
        generate(Source("a.py", "def f(:\n"))


def test_the_folders_own_mutmut_settings_do_not_thin_the_mutants(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths=["x"]\ndisable_mutation_types=["number"]')
    script = "from harness.mutants.generator import *; print(len(generate(Source('a.py', 'A = 1')).mutants))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "2\n"
