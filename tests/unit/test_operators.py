import ast

import libcst
import pytest
from mutmut.mutation.file_mutation import create_mutations

from harness.mutants import mutmut_adapter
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
IDS = """
f-f1a3b8de68 f-1135edc671 f-63538dd8ef f-a8f01b9b20 f-89963c155f f-2a7ad6559e f-9f5a2e4b72 f-08daa96ba9
f-0292eabc45 f-d59280a8ab f-d8f843b203 init-e4447f1f54 init-2f3e0c9ea4
""".split()  # noqa: SIM905


def texts(code):
    return [mutant.text for mutant in generate(Source("pile.py", code)).mutants]


def ids(code):
    return {mutant.id for mutant in generate(Source("pile.py", code)).mutants}


@pytest.mark.parametrize(
    "code", [pytest.param(reference_source().text, marks=pytest.mark.long), AWKWARD], ids=["reference", "awkward"]
)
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


def test_a_mutant_says_where_it_is_from():
    [mutant] = generate(Source("a.py", "def f():\n    def _inner_():\n        if A:\n            return 1\n")).mutants
    assert (mutant.id.partition("-")[0], mutant.origin, mutant.description) == ("inner", "generated", "number")


def test_a_syntax_error_is_named():
    with pytest.raises(EditError, match=r"cannot mutate a\.py"):
        generate(Source("a.py", "def f(:\n"))


def test_the_folders_own_mutmut_settings_do_not_thin_the_mutants(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths=["x"]\ndisable_mutation_types=["number"]')
    monkeypatch.chdir(tmp_path)
    mutmut_adapter._configure.cache_clear()
    assert len(texts("A = 1")) == 2


def test_ids_are_those_that_0_1_0_gave():
    code = "class A:\n    def _f(self, x):\n        x -=  1\n        x -= 1\n        return g(x,\n   2)\nB = 3"
    assert [mutant.id for mutant in generate(Source("pkg/__init__.py", code)).mutants] == IDS


def test_an_edit_that_does_not_compile_is_no_mutant():
    assert texts("for x in y:\n    break\n") == []
    assert texts("class A:\n    for x in y:\n        break\n") == []
    assert texts("def f():\n    for x in y:\n        break\n") == ["def f():\n    for x in y:\n        return\n"]
